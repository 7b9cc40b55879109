package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/fault"
)

const (
	maxCallsPerServer = 1024
	progressTokenKey  = "progressToken"
	// reasonExpired means that a remote server had forgotten the session, and so never read the request.
	reasonExpired = "session-expired"
)

var errTimedOut = errors.New("the call timed out")

// request is what a client wants of one server.
type request struct {
	server string
	method string
	params object
	meta   mcp.Meta
	// tool is set for a tool call, which must match its pin.
	tool string
}

// call is a request in flight on one connection. It is sent once, whatever happens.
type call struct {
	id int64
	// ctx is the client's request's, and picks the HTTP stream for what belongs to it.
	ctx        context.Context
	client     *client
	connection *connection
	// progressToken is the client's. The server gets id, since two clients' tokens may be equal.
	progressToken any
	// works is false for lists and the like, which a server answers without asking anything.
	works  bool
	outbox outbox

	// The gateway's mu guards the rest.

	timeout time.Duration
	// clock is nil until the request is sent, and stands still while questions are open.
	clock     *time.Timer
	questions int
}

// forward passes a request to its server, and returns the answer as the server wrote it.
func (g *Gateway) forward(ctx context.Context, from *client, r request) (json.RawMessage, error) {
	result, err := g.attempt(ctx, from, r)
	if fault.HasReason(err, reasonExpired) {
		return g.attempt(ctx, from, r)
	}
	return result, err
}

func (g *Gateway) attempt(ctx context.Context, from *client, r request) (json.RawMessage, error) {
	call, err := g.begin(ctx, from, r)
	if err != nil {
		return nil, err
	}
	bounded, cancel := context.WithCancelCause(context.WithValue(context.WithoutCancel(ctx), callKey{}, call))
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { cancel(context.Canceled) })()
	var result json.RawMessage
	session, err := call.depart(r.tool, func() { cancel(errTimedOut) })
	if err == nil {
		result, err = session.Call(bounded, r.method, call.params(r))
		err = call.explain(err, context.Cause(bounded), session)
		call.connection.noteReach(err)
	}
	call.finish(err == nil && r.tool != "")
	call.outbox.drain(ctx) // progress comes before its result
	return result, err
}

func (g *Gateway) begin(ctx context.Context, from *client, r request) (*call, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	s, err := g.served(r.server)
	if err == nil && r.tool != "" && s.live == nil {
		err = s.admit(r.tool, nil) // a mistyped name starts nothing
	}
	if err == nil && r.tool != "" {
		err = s.checkState(from)
	}
	if err = cmp.Or(err, from.life.Err()); err != nil {
		return nil, err
	}
	call, err := s.instanceFor(from).enlist(ctx, from)
	if err == nil {
		call.progressToken = r.meta[progressTokenKey]
		call.works = r.tool != "" || r.method == "prompts/get" || r.method == "resources/read"
		call.introduce()
	}
	return call, err
}

// enlist counts a call in on the server's connection, which stays up for it from now on.
func (i *instance) enlist(ctx context.Context, from *client) (*call, error) {
	s := i.server
	c, err := i.connect()
	if err != nil {
		return nil, err
	}
	if len(c.calls) >= maxCallsPerServer {
		return nil, fault.New(fault.Busy, "too-many-calls", "%s has reached the limit of %d calls in flight", s.name, maxCallsPerServer).
			WithRetry().WithHint("Try again when some have finished.")
	}
	s.g.lastCallID++
	call := &call{id: s.g.lastCallID, ctx: ctx, client: from, connection: c, timeout: s.timeout()}
	c.calls[call.id] = call
	return call, nil
}

// depart waits until the server is up and its tools are checked, and then starts the clock.
func (c *call) depart(tool string, expire func()) (*mcpprep.Connection, error) {
	connection := c.connection
	g := connection.server.g
	g.mu.Lock()
	defer g.mu.Unlock()
	if settled := connection.settled; !isClosed(settled) {
		patience := connection.server.offered.Entry().Definition.StartupTimeout()
		g.mu.Unlock()
		err := c.await(settled, 2*patience) // one for the handshake, one for the list
		g.mu.Lock()
		if err != nil {
			return nil, err
		}
	}
	if connection.err != nil {
		return nil, connection.err
	}
	if tool != "" {
		if err := connection.server.admit(tool, connection.live); err != nil {
			return nil, err
		}
	}
	if c.clock = time.AfterFunc(c.timeout, expire); c.questions > 0 {
		c.clock.Stop()
	}
	return connection.session, nil
}

func (c *call) await(settled <-chan struct{}, patience time.Duration) error {
	select {
	case <-settled:
		return nil
	case <-c.ctx.Done():
		return c.ctx.Err()
	case <-time.After(patience + maxPatience):
		return fault.New(fault.Failed, "server-timeout", "%s's list of tools never stops changing", c.connection.server.name).
			WithHint("Try another version of the server.")
	}
}

func (c *call) params(r request) json.RawMessage {
	meta := maps.Clone(r.meta)
	// These describe the client's protocol revision, which need not be the server's.
	maps.DeleteFunc(meta, func(key string, _ any) bool { return strings.HasPrefix(key, "io.modelcontextprotocol/") })
	if c.progressToken != nil {
		meta[progressTokenKey] = c.id
	}
	params := object{}
	maps.Copy(params, r.params)
	if len(meta) > 0 {
		params["_meta"] = encode(meta)
	}
	return encode(params)
}

func (c *call) explain(err, cause error, session *mcpprep.Connection) error {
	s := c.connection.server
	if answered(err) {
		return err
	}
	if errors.Is(cause, errTimedOut) {
		go c.connection.checkPulse(session)
		return uncertain(fault.New(fault.Failed, "tool-timeout", "%s didn't answer within %gs, so the call was cancelled", s.name, c.timeout.Seconds()).
			WithHint("It may have taken effect. To allow more, raise the server's tool_timeout_sec, or --tool-timeout."))
	}
	if cause != nil {
		return cause
	}
	if session.Err() == nil {
		return s.blame(err)
	}
	// The very next call must find the server down, and start it again.
	c.connection.end(session.Err())
	s.g.mu.Lock()
	delete(s.g.losses, use{c.client.id, s.name}) // this error tells it
	s.g.mu.Unlock()
	return uncertain(fault.From(s.blame(err)).WithHint("The call may have taken effect, and was not repeated. The next one starts the server again."))
}

func uncertain(failure *fault.Error) error {
	failure.Uncertain = true
	return failure
}

func (c *call) finish(toolWorked bool) {
	s := c.connection.server
	s.g.mu.Lock()
	defer s.g.mu.Unlock()
	if c.clock != nil {
		c.clock.Stop()
		c.clock = nil
	}
	if toolWorked && c.connection.instance.current == c.connection {
		c.connection.instance.forgive()
	}
	delete(c.connection.calls, c.id)
	c.connection.rest()
}
