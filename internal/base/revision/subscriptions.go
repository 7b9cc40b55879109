package revision

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/rawjson"
)

// subscription is a stateless client's choice among what an older server sends unasked.
type subscription struct {
	id        json.RawMessage
	methods   []string
	resources []string
}

func (c *newerClient) subscribe(m message) {
	s, granted := subscription{id: m.id}, object{}
	wanted, capabilities := fields(rawjson.Member(m.params, "notifications")), c.greeting["capabilities"]
	for _, list := range lists {
		if name := list + "ListChanged"; string(wanted[name]) == "true" && offers(capabilities, list, "listChanged") {
			granted[name], s.methods = wanted[name], append(s.methods, "notifications/"+list+"/list_changed")
		}
	}
	if uris := wanted["resourceSubscriptions"]; offers(capabilities, "resources", "subscribe") && json.Unmarshal(uris, &s.resources) == nil {
		granted["resourceSubscriptions"] = uris
	}
	c.tellOfUnwatched("resources/subscribe", s.resources)
	c.subscriptions = append(c.subscriptions, s)
	c.client.add(request(nil, methodAcknowledged, object{"notifications": granted.raw()}.withMeta(object{keySubscription: s.id}).raw()))
}

func (c *newerClient) unsubscribe(id json.RawMessage) {
	if i := slices.IndexFunc(c.subscriptions, func(s subscription) bool { return Key(s.id) == Key(id) }); i >= 0 {
		resources := c.subscriptions[i].resources
		c.subscriptions = slices.Delete(c.subscriptions, i, i+1)
		c.tellOfUnwatched("resources/unsubscribe", resources)
	}
}

// tellOfUnwatched sends a request for each resource that no subscription names.
func (c *newerClient) tellOfUnwatched(method string, resources []string) {
	for _, uri := range resources {
		if !slices.ContainsFunc(c.subscriptions, func(s subscription) bool { return slices.Contains(s.resources, uri) }) {
			c.ask(nil, method, object{"uri": encode(uri)}.raw(), func(message) {})
		}
	}
}

func (c *newerClient) publish(m message) {
	uri := rawjson.String(rawjson.Member(m.params, "uri"))
	covers := func(watched string) bool {
		return uri == watched || strings.HasPrefix(uri, strings.TrimSuffix(watched, "/")+"/")
	}
	for _, s := range c.subscriptions {
		if slices.Contains(s.methods, m.method) || (m.method == methodUpdated && slices.ContainsFunc(s.resources, covers)) {
			c.client.add(request(nil, m.method, fields(m.params).withMeta(object{keySubscription: s.id}).raw()))
		}
	}
}
