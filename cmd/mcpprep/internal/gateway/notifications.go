package gateway

import (
	"context"
	"encoding/json"

	"github.com/mcpprep/mcpprep/internal/base/rawjson"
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
	switch method {
	case "notifications/progress":
		id := rawjson.Decode[int64](members[progressTokenKey])
		if call := c.calls[id]; call != nil && call.progressToken != nil {
			members[progressTokenKey] = encode(call.progressToken)
			return call.client.post(call.ctx, &call.outbox, method, encode(members))
		}
	case "notifications/message":
		level := members.text("level")
		return c.publish(method, params, func(to *client) bool { return to.wantsLog(level) })
	case "notifications/elicitation/complete":
		return c.publish(method, params, func(to *client) bool { return to.supports("elicitation/create") })
	case "notifications/resources/updated":
		return c.instance.relayUpdate(method, members)
	case promptsChanged, resourcesChanged:
		// What a server announces while it starts is in the list that it is about to be asked for.
		if c.live != nil {
			c.instance.announceChange(method)
		}
	}
	return true
}

// publish sends a notification to the client that owns it, along with its call if it has one.
func (c *connection) publish(method string, params json.RawMessage, wants func(*client) bool) bool {
	to := c.logOwner()
	if to == nil || !wants(to) {
		return true
	}
	if call := c.latestCall(); call != nil {
		return to.post(call.ctx, &call.outbox, method, params)
	}
	return to.post(context.Background(), &to.news, method, params)
}
