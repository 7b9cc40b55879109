package gateway

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/fault"
)

const maxSubscriptions = 10_000

// subscription outlives the server's restarts and reloads, and keeps it from being stopped as idle.
type subscription struct {
	client *client
	ownName
}

func (g *Gateway) subscribe(ctx context.Context, from *client, uri string) (json.RawMessage, error) {
	return g.atOwner(ctx, from, uri, func(own ownName) (json.RawMessage, error) {
		key := subscription{from, own}
		g.mu.Lock()
		_, repeated := g.subscriptions[key]
		full := !repeated && len(g.subscriptions) >= maxSubscriptions
		if !full {
			g.subscriptions[key] = uri // first, since an update may precede the answer
		}
		g.mu.Unlock()
		if full {
			return nil, fault.New(fault.Busy, "too-many-subscriptions", "the gateway has reached the limit of 10,000 subscriptions").
				WithHint("Unsubscribe from some.")
		}
		result, err := g.forward(ctx, from, request{server: own.server, method: "resources/subscribe", params: uriParams(own.name)})
		if err != nil && !repeated {
			g.mu.Lock()
			delete(g.subscriptions, key)
			g.mu.Unlock()
		}
		return result, err
	})
}

func (g *Gateway) unsubscribe(ctx context.Context, from *client, uri string) (json.RawMessage, error) {
	g.mu.Lock()
	var ended ownName
	for key, written := range g.subscriptions {
		if key.client == from && written == uri {
			ended = key.ownName
			delete(g.subscriptions, key)
		}
	}
	s, err := g.served(ended.server)
	last := err == nil && s.instanceFor(from).current != nil && !s.instanceFor(from).subscribedURIs()[ended.name]
	g.mu.Unlock()
	if !last {
		return emptyObject(), nil
	}
	return g.forward(ctx, from, request{server: ended.server, method: "resources/unsubscribe", params: uriParams(ended.name)})
}

func (i *instance) holds(key subscription) bool {
	return key.server == i.server.name && i.serves(key.client)
}

func (i *instance) subscribedURIs() map[string]bool {
	uris := map[string]bool{}
	for key := range i.server.g.subscriptions {
		if i.holds(key) {
			uris[key.name] = true
		}
	}
	return uris
}

func (i *instance) subscribed() bool { return len(i.subscribedURIs()) > 0 }

// wakeForSubscribers starts a server that clients are waiting to hear from.
func (i *instance) wakeForSubscribers() {
	if i.current == nil && i.server.served() && i.subscribed() {
		if _, err := i.connect(); err != nil {
			i.server.note("subscriptions", "its subscriptions rest until it is next used: "+err.Error())
		}
	}
}

func (c *connection) renewSubscriptions(ctx context.Context) {
	g := c.server.g
	g.mu.Lock()
	session, uris := c.session, c.instance.subscribedURIs()
	c.server.note("subscriptions", "")
	g.mu.Unlock()
	for uri := range uris {
		_, _ = session.Call(ctx, "resources/subscribe", encode(uriParams(uri)))
	}
}

// relayUpdate tells the subscribers to a resource, or to one that it is part of, and reports whether there was room.
func (i *instance) relayUpdate(method string, members object) bool {
	uri, room := members.text("uri"), true
	for key, written := range i.server.g.subscriptions {
		if i.holds(key) && (uri == key.name || strings.HasPrefix(uri, strings.TrimSuffix(key.name, "/")+"/")) {
			members["uri"] = encode(written + strings.TrimPrefix(uri, key.name))
			room = key.client.post(context.Background(), &key.client.news, method, encode(members)) && room
		}
	}
	return room
}
