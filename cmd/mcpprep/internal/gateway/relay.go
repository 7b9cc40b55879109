package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// This file passes on what a server sends unasked: notifications and questions.

const (
	listRoots = "roots/list"
	// rootsGrace is the time that a server gets to take in its roots.
	rootsGrace = 100 * time.Millisecond
)

func (c *connection) onNotification(method string, params json.RawMessage) {
	s := c.server
	s.g.mu.Lock()
	if method == toolsChanged {
		c.unsettle()
		s.g.mu.Unlock()
		return
	}
	granted, _ := c.notifications.take(1, notificationsPerSecond)
	s.g.mu.Unlock()
	var members object
	if granted {
		members = objectOf(params)
	}

	s.g.mu.Lock()
	defer s.g.mu.Unlock()
	if !granted || !c.relay(method, members, params) {
		s.note("flood", "notifications were dropped: it sent over 1,000 a second, or more than the client read")
	}
}

// relay reports whether there was room for a notification.
func (c *connection) relay(method string, members object, params json.RawMessage) bool {
	g := c.server.g
	switch method {
	case "notifications/progress":
		var id int64
		_ = json.Unmarshal(members[progressTokenKey], &id)
		if call := c.calls[id]; call != nil && call.progressToken != nil {
			members[progressTokenKey] = encode(call.progressToken)
			return call.client.post(call.ctx, &call.outbox, method, encode(members))
		}
	case "notifications/message":
		level := mcp.LoggingLevel(members.text("level"))
		return c.publish(method, params, func(to *client) bool { return to.wantsLog(level) })
	case "notifications/elicitation/complete":
		return c.publish(method, params, func(to *client) bool { return to.supports("elicitation/create") })
	case "notifications/resources/updated":
		return c.server.relayUpdate(method, members)
	case promptsChanged, resourcesChanged:
		// What a server announces while it starts is in the list that it is about to be asked for.
		if c.live != nil {
			g.announceChange(method)
		}
	}
	return true
}

// publish sends a notification along with the call that it belongs to, or else to every client.
func (c *connection) publish(method string, params json.RawMessage, wants func(*client) bool) bool {
	if call, alone := c.latestCall(); call != nil && alone {
		return !wants(call.client) || call.client.post(call.ctx, &call.outbox, method, params)
	}
	room := true
	for _, to := range c.server.g.clients {
		if wants(to) {
			room = to.post(context.Background(), &to.news, method, params) && room
		}
	}
	return room
}

// latestCall returns a client's newest call in flight, and whether no other client has one.
func (c *connection) latestCall() (latest *call, alone bool) {
	alone = true
	for _, call := range c.calls {
		if call.client == nil {
			continue
		}
		alone = alone && (latest == nil || latest.client == call.client)
		if latest == nil || call.id > latest.id {
			latest = call
		}
	}
	return latest, alone
}

// onRequest puts a server's question to the client that it is working for.
func (c *connection) onRequest(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	to, stream, answered, err := c.beginQuestion(method)
	defer answered()
	switch {
	case err != nil:
		return nil, err
	case method == listRoots && (to == nil || !to.supports(method)):
		return json.RawMessage(`{"roots":[]}`), nil
	case to == nil || !to.supports(method):
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "the client doesn't support " + method}
	}
	asking, cancel := context.WithCancel(stream)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	answer, err := to.tell(asking, method, params)
	if err != nil {
		return nil, err
	}
	return json.Marshal(answer)
}

// beginQuestion picks the client, and stops the clock of its call: a person may take their time.
func (c *connection) beginQuestion(method string) (to *client, stream context.Context, answered func(), err error) {
	g := c.server.g
	g.mu.Lock()
	defer g.mu.Unlock()
	call, alone := c.latestCall()
	to, stream = c.server.lastClient, context.Background()
	switch {
	case !alone && method != listRoots:
		// MCP doesn't say which call a question belongs to, and the wrong client must not answer it.
		return nil, nil, func() {}, errors.New("several clients are calling this server at once, so the gateway can't tell which to ask")
	case call != nil:
		to, stream = call.client, context.WithoutCancel(call.ctx)
	}
	if method == listRoots {
		if c.askedForRoots != nil {
			return to, stream, func() {}, nil
		}
		first := make(chan struct{})
		c.askedForRoots = first
		return to, stream, func() { close(first) }, nil
	}
	if call == nil {
		return to, stream, func() {}, nil
	}
	if call.questions++; call.clock != nil {
		call.clock.Stop()
	}
	return to, stream, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if call.questions--; call.questions == 0 && call.clock != nil {
			call.clock.Reset(call.timeout)
		}
	}, nil
}

// awaitRoots holds the first call back if the server asked for roots as it
// started. Started with its client, it would have had them long before any call.
func (c *connection) awaitRoots() {
	g := c.server.g
	g.mu.Lock()
	answered, to := c.askedForRoots, c.server.lastClient
	g.mu.Unlock()
	if answered == nil || to == nil || !to.supports(listRoots) {
		return
	}
	select {
	case <-answered:
		pause(c.ctx, rootsGrace)
	case <-time.After(maxPatience):
	case <-c.ctx.Done():
	}
}
