package gateway

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/wait"
)

const (
	// A call sits out a back-off up to maxPatience, and is refused during a longer one.
	maxPatience = 2 * time.Second
	// recheckPause keeps a server that never stops announcing changes from taking a core.
	recheckPause = 20 * time.Millisecond
	// A crash after steadyAfter is no sequel to the last one.
	steadyAfter = 5 * time.Minute
	pingTimeout = 5 * time.Second
)

// connection is one run of a server: starting, serving, draining, stopping, gone.
type connection struct {
	server   *server
	instance *instance
	began    time.Time
	ctx      context.Context
	stop     context.CancelFunc
	gone     chan struct{}
	// toolsChanged asks for the tools to be held to their pins again.
	toolsChanged chan struct{}

	// The gateway's mu guards the rest.

	session *mcpprep.Connection // nil until the handshake is done
	live    map[string]string
	// settled is open while the server starts or its tools are checked. Calls wait for it.
	settled chan struct{}
	// err is why calls that haven't been sent yet won't be.
	err error
	// unreached is why the last request didn't get through to a remote server, whose connection outlives that.
	unreached error

	calls map[int64]*call
	// firstCaller is nil until the server has done more than list. manyCallers says that another client followed.
	firstCaller   *client
	manyCallers   bool
	lastUsed      time.Time
	idle          *time.Timer
	askedForRoots chan struct{} // nil if it never did; closed once it has its first answer
	notifications allowance
}

// connect returns the connection that takes the server's calls, starting one if need be.
func (i *instance) connect() (*connection, error) {
	if i.current != nil {
		return i.current, nil
	}
	s := i.server
	if err := s.g.life.Err(); err != nil {
		return nil, err
	}
	wait := time.Until(i.retryAt)
	if wait > maxPatience {
		return nil, fault.New(fault.Busy, "server-backing-off", "%s keeps failing, and is next started in %.0fs. Its last failure:\n%s",
			s.name, wait.Seconds(), describe(i.failure)).WithRetry()
	}
	predecessors, err := s.g.makeRoom(i)
	if err != nil {
		return nil, err
	}
	c := &connection{
		server:       s,
		instance:     i,
		began:        time.Now(),
		gone:         make(chan struct{}),
		toolsChanged: make(chan struct{}, 1),
		settled:      make(chan struct{}),
		calls:        map[int64]*call{},
	}
	c.ctx, c.stop = context.WithCancel(s.g.life)
	i.current, s.g.connections[c] = c, true
	go c.run(s.offered, wait, predecessors)
	return c, nil
}

func (c *connection) run(offered *mcpprep.Offered, backOff time.Duration, predecessors []*connection) {
	g := c.server.g
	for _, predecessor := range predecessors {
		<-predecessor.gone
	}
	wait.For(c.ctx, backOff)
	session, err := c.open(offered)
	if err == nil {
		err = c.serve(session, offered.Entry().Definition.StartupTimeout())
	}
	c.end(err)
	if session != nil {
		select {
		case <-c.ctx.Done():
		case <-session.Done():
		}
		session.Close()
	}
	c.stop()
	g.mu.Lock()
	delete(g.connections, c)
	g.mu.Unlock()
	close(c.gone)
}

func (c *connection) open(offered *mcpprep.Offered) (*mcpprep.Connection, error) {
	g := c.server.g
	ctx, cancel := context.WithTimeout(c.ctx, offered.Entry().Definition.StartupTimeout())
	defer cancel()
	options := mcpprep.SessionOptions{OnRequest: c.onRequest, OnNotification: c.onNotification}
	g.mu.Lock()
	sole := c.instance.soleClient()
	g.mu.Unlock()
	if sole != nil { // a shared server waits for nobody
		options.Pace = sole.budget.pace
	}
	session, err := offered.Connect(ctx, &serverLog{log: g.log, name: c.server.name}, options)
	if err != nil {
		return nil, err
	}
	if sole != nil {
		if greeting := sole.session.InitializeParams(); greeting != nil && greeting.ClientInfo != nil {
			session.Client(greeting.ClientInfo.Name, greeting.ClientInfo.Version)
		}
	}
	g.mu.Lock()
	c.session = session
	g.mu.Unlock()
	c.sendLogLevel(ctx)
	c.renewSubscriptions(ctx)
	return session, nil
}

// serve holds the tools to their pins, at the start and whenever they change, until the connection ends.
func (c *connection) serve(session *mcpprep.Connection, timeout time.Duration) error {
	for first := true; ; first = false {
		ctx, cancel := context.WithTimeout(c.ctx, timeout)
		live, err := session.ToolDigests(ctx)
		cancel()
		if err != nil {
			return err
		}
		if first {
			c.awaitRoots()
		}
		if !c.settle(live) {
			wait.For(c.ctx, recheckPause)
		}
		select {
		case <-c.toolsChanged:
		case <-session.Done():
			return session.Err()
		case <-c.ctx.Done():
			return c.ctx.Err()
		}
	}
}

// settle lets the waiting calls go, unless the tools have changed again already.
func (c *connection) settle(live map[string]string) bool {
	s := c.server
	s.g.mu.Lock()
	defer s.g.mu.Unlock()
	if len(c.toolsChanged) > 0 {
		return false
	}
	c.live = live
	if c.instance.current == c {
		c.instance.failure = nil
		if s.live == nil || !maps.Equal(s.live, live) {
			s.live = live
			s.g.retabulate()
		}
	}
	if !isClosed(c.settled) {
		close(c.settled)
	}
	c.rest()
	return true
}

func (c *connection) unsettle() {
	if c.err != nil {
		return
	}
	if isClosed(c.settled) {
		c.settled = make(chan struct{})
	}
	select {
	case c.toolsChanged <- struct{}{}:
	default:
	}
}

// end refuses the calls that are still waiting. Those in flight run on.
func (c *connection) end(err error) {
	s := c.server
	s.g.mu.Lock()
	defer s.g.mu.Unlock()
	c.err = s.blame(err)
	if !isClosed(c.settled) {
		close(c.settled)
	}
	if c.instance.current == c && c.ctx.Err() == nil {
		if c.live != nil && time.Since(c.began) > steadyAfter {
			c.instance.forgive()
		}
		c.instance.fail(c.err)
		if !s.offered.Entry().Definition.IsRemote() { // which outlives its connection
			c.noteLoss("exited or hung since the last call")
		}
	}
	c.drain()
}

// drain sends new calls elsewhere, and stops the server once the last has finished.
func (c *connection) drain() {
	if c.instance.current == c {
		c.instance.current = nil
	}
	c.rest()
}

// checkPulse tells a slow tool from a hung server, which would make every later call time out too.
func (c *connection) checkPulse(session *mcpprep.Connection) {
	ctx, cancel := context.WithTimeout(c.ctx, pingTimeout)
	defer cancel()
	if _, err := session.Call(ctx, "ping", nil); !answered(err) && c.ctx.Err() == nil {
		c.end(err)
	}
}

// noteReach keeps a remote server that is down, or refuses us, from showing as connected.
func (c *connection) noteReach(err error) {
	c.server.g.mu.Lock()
	defer c.server.g.mu.Unlock()
	if answered(err) {
		c.unreached = nil
	} else if reason := fault.From(err).Reason; strings.HasPrefix(reason, "remote-") || reason == "login-required" {
		c.unreached = err
	}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
