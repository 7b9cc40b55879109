package gateway

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpprep/mcpprep/internal/base/fault"
)

const (
	toolsChanged     = "notifications/tools/list_changed"
	promptsChanged   = "notifications/prompts/list_changed"
	resourcesChanged = "notifications/resources/list_changed"
)

var logLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

// stdioClient is the id of the one client on stdio.
const stdioClient = ""

// client is one MCP session with the gateway.
type client struct {
	g       *Gateway
	id      string
	session *mcp.ServerSession
	// life ends when the client leaves, and its calls and questions end with it.
	life   context.Context
	end    context.CancelFunc
	budget *budget
	// replies is set for a client of revision 2026-07-28 over HTTP.
	replies *replies
	// unnamed says that such a client is one request, with its retries.
	unnamed bool
	// news carries what servers send outside a call. changes carries
	// list-changed notifications apart from that, so that no flood displaces one.
	news, changes outbox

	// The gateway's mu guards the rest.

	logLevel string
	// unannounced holds the methods that wait in changes.
	unannounced map[string]bool
	// viewed holds the servers of which it has read a view.
	viewed map[string]bool
	// called holds, by server, the gone channel of the run that it last called.
	called map[string]chan struct{}
	// requests counts its open HTTP requests and streams. expiry runs while there is none.
	requests int
	expiry   *time.Timer
	// requestState is all that ties an unnamed request to its retry.
	requestState string
}

func (g *Gateway) clientOf(session *mcp.ServerSession) *client {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.register(session)
}

// register expects mu to be held.
func (g *Gateway) register(session *mcp.ServerSession) *client {
	id := session.ID()
	if c := g.clients[id]; c != nil {
		return c
	}
	c := &client{g: g, id: id, session: session, budget: &budget{}, unannounced: map[string]bool{}, viewed: map[string]bool{}, called: map[string]chan struct{}{}}
	c.life, c.end = context.WithCancel(g.life)
	if id != stdioClient {
		c.expiry = time.AfterFunc(g.web.SessionTimeout, c.leave)
	}
	g.clients[id] = c
	go g.forgetWhenGone(c)
	return c
}

func (g *Gateway) forgetWhenGone(c *client) {
	_ = c.session.Wait()
	c.end()
	g.mu.Lock()
	defer g.mu.Unlock()
	if c.expiry != nil {
		c.expiry.Stop()
	}
	maps.DeleteFunc(g.subscriptions, func(s subscription, _ string) bool { return s.client == c })
	for _, s := range g.servers {
		if own := s.instances[c]; own != nil {
			if own.current != nil {
				own.current.noteLoss("was stopped when this client had been idle too long (--session-timeout)")
			}
			own.stop()
			delete(s.instances, c)
		}
		if shared := s.instances[nil]; shared != nil && shared.current != nil {
			shared.current.rest() // it may have been kept only for this client's subscriptions
		}
	}
	delete(g.clients, c.id)
	if c.replies == nil || c.unnamed {
		c.forgetLosses()
	}
}

// tell sends a request or a notification as it stands.
func (c *client) tell(ctx context.Context, method string, params json.RawMessage) (mcp.Result, error) {
	return c.g.send(ctx, method, &mcp.ServerRequest[*rawParams]{Session: c.session, Params: &rawParams{raw: params}})
}

// post queues a notification, and reports whether there was room.
func (c *client) post(ctx context.Context, in *outbox, method string, params json.RawMessage) bool {
	return in.post(len(params), func() { _, _ = c.tell(ctx, method, params) })
}

// announceChange tells every client that a list has changed. It expects mu to be held.
func (g *Gateway) announceChange(method string) {
	for _, c := range g.clients {
		c.announceChange(method)
	}
}

func (i *instance) announceChange(method string) {
	for _, c := range i.server.g.clients {
		if i.serves(c) {
			c.announceChange(method)
		}
	}
}

func (c *client) announceChange(method string) {
	if c.unannounced[method] || c.session.InitializeParams() == nil {
		return
	}
	c.unannounced[method] = true
	c.changes.post(0, func() {
		c.g.mu.Lock()
		delete(c.unannounced, method)
		c.g.mu.Unlock()
		_, _ = c.tell(context.Background(), method, nil)
	})
}

// supports reports whether the client declared that it answers a method.
func (c *client) supports(method string) bool {
	greeting := c.session.InitializeParams()
	if greeting == nil || greeting.Capabilities == nil {
		return false
	}
	switch declared := greeting.Capabilities; method {
	case listRoots:
		return declared.RootsV2 != nil //nolint:staticcheck // current in the revisions that the gateway speaks
	case "sampling/createMessage":
		return declared.Sampling != nil //nolint:staticcheck // likewise
	case "elicitation/create":
		return declared.Elicitation != nil
	}
	return false
}

func (c *client) wantsLog(level string) bool {
	return slices.Index(logLevels, level) >= slices.Index(logLevels, c.logLevel)
}

func (g *Gateway) setLogLevel(from *client, level string) (json.RawMessage, error) {
	if !slices.Contains(logLevels, level) {
		return nil, fault.New(fault.Invalid, "invalid-level", "the log level must be one of %q", logLevels)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	from.logLevel = level
	from.tellRunning((*connection).sendLogLevel)
	return emptyObject(), nil
}

// sendLogLevel asks the server for the most that any of its clients wants.
func (c *connection) sendLogLevel(ctx context.Context) {
	g := c.server.g
	g.mu.Lock()
	session, lowest := c.session, len(logLevels)
	for _, client := range g.clients {
		if rank := slices.Index(logLevels, client.logLevel); rank >= 0 && c.instance.serves(client) {
			lowest = min(lowest, rank)
		}
	}
	g.mu.Unlock()
	if lowest < len(logLevels) && session.Info().Offers("logging") {
		ctx, cancel := context.WithTimeout(ctx, pingTimeout)
		defer cancel()
		_, _ = session.Call(ctx, "logging/setLevel", encode(object{"level": encode(logLevels[lowest])}))
	}
}

func (c *client) passOnRootsChanged() {
	c.g.mu.Lock()
	defer c.g.mu.Unlock()
	c.tellRunning(func(to *connection, ctx context.Context) {
		_ = to.session.Notify(ctx, "notifications/roots/list_changed", nil)
	})
}

// tellRunning does something with each of the client's running servers, and waits for none. It expects mu to be held.
func (c *client) tellRunning(tell func(*connection, context.Context)) {
	for to := range c.g.connections {
		if to.session != nil && to.instance.serves(c) {
			go func() {
				ctx, cancel := context.WithTimeout(to.ctx, pingTimeout)
				defer cancel()
				tell(to, ctx)
			}()
		}
	}
}
