package revision

import (
	"encoding/json"
	"slices"

	"github.com/mcpprep/mcpprep/internal/base/rawjson"
)

// Newest stands for a server's revision where server/discover should be tried first.
// Otherwise initialize is, since some older programs exit or fall silent on any other opening.
const Newest = "newest"

const unknownClient = `{"name":"mcpprep","version":"1"}`

// identity is what a client says of itself.
type identity struct{ info, capabilities json.RawMessage }

func identify(m message) identity {
	if m.method == methodInitialize {
		hello := fields(m.params)
		return identity{or(hello["clientInfo"], unknownClient), orEmpty(hello["capabilities"])}
	}
	return identity{or(Meta(m.params, keyClient), unknownClient), orEmpty(Meta(m.params, keyCapabilities))}
}

// speaksOlder reports whether the client declares something that only the revisions with sessions have.
// Nothing else in server/discover says whether it can fall back.
func (i identity) speaksOlder() bool {
	declared := fields(i.capabilities)
	return declared["tasks"] != nil || string(rawjson.Member(declared["roots"], "listChanged")) == "true"
}

// introduce adds what every stateless request carries.
func (i identity) introduce(params object) object {
	return params.withMeta(object{keyVersion: encode(Stateless), keyClient: i.info, keyCapabilities: i.capabilities})
}

// opening finds out what the server speaks, at the client's first request.
type opening struct {
	*Translator
	first message
	who   identity
	// newer says that the client is stateless.
	newer bool
	// untried holds the ways to open that are left.
	untried []func()
	// refused is the server's answer to initialize, which explains a failure best.
	refused message
}

func (t *Translator) open(first message) {
	o := &opening{Translator: t, first: first, who: identify(first), newer: first.method != methodInitialize && Of(first.params) >= Stateless}
	known, stateless := t.speaks != "" && t.speaks != Newest, t.speaks >= Stateless
	switch {
	case known && stateless == o.newer, t.speaks == "" && !o.newer && first.method != methodInitialize:
		t.agreed = true
		t.server.add(first.raw)
		return
	case stateless:
		o.untried = []func(){o.discover, o.initialize}
	case known:
		o.untried = []func(){o.initialize}
	default:
		o.untried = []func(){o.initialize, o.discover}
	}
	t.opening, t.held = true, []message{first}
	o.next()
}

func (o *opening) next() {
	if len(o.untried) > 0 {
		try := o.untried[0]
		o.untried = o.untried[1:]
		try()
		return
	}
	// The client's next request starts afresh.
	for _, m := range o.held {
		if m.isRequest() {
			o.client.add(refusal(m.id, o.refused.failure))
		}
	}
	o.opening, o.held = false, nil
}

// try sends the client's own first request if it has that method, and otherwise one with params.
func (o *opening) try(method string, params object, then func(reply message, own bool)) {
	if o.first.method != method {
		o.ask(nil, method, params.raw(), func(reply message) { then(reply, false) })
		return
	}
	if o.first.id[0] != '"' && len(o.first.id) > 15 { // a server in JavaScript would answer with another id
		o.ask(nil, method, o.first.params, func(reply message) {
			reply.raw = envelope(object{"id": o.first.id, "result": reply.result, "error": reply.failure})
			then(reply, true)
		})
		return
	}
	o.awaited[Key(o.first.id)] = func(reply message) {
		o.stepAside = nil
		then(reply, true)
	}
	if o.speaks == "" {
		o.stepAside = func() {
			delete(o.awaited, Key(o.first.id))
			o.stepAside, o.held = nil, o.held[1:]
			o.agree(message{}, false)
		}
	}
	o.server.add(o.first.raw)
}

func (o *opening) discover() {
	o.try(methodDiscover, o.who.introduce(object{}), func(reply message, own bool) {
		var versions []string
		_ = json.Unmarshal(rawjson.Member(reply.result, "supportedVersions"), &versions)
		if o.newer && reply.code() == codeUnsupported { // the client will choose again
			_ = json.Unmarshal(rawjson.Member(rawjson.Member(reply.failure, "data"), "supported"), &versions)
		}
		switch {
		case !slices.Contains(versions, Stateless):
			o.next()
		case o.newer:
			o.agree(reply, own)
		default:
			o.settle(newOlderClient(o.Translator, o.who, reply.result))
		}
	})
}

func (o *opening) initialize() {
	if !o.newer && o.first.method != methodInitialize {
		o.agree(message{}, false) // a client without a handshake is the server's to judge
		return
	}
	if o.prefersFallback && o.first.method == methodDiscover && o.who.speaksOlder() {
		o.untried, o.refused.failure = nil, failure(codeNoMethod, "this server takes initialize; to have mcpprep translate "+Stateless+
			", declare neither roots.listChanged nor tasks, which that revision lacks")
		o.next()
		return
	}
	hello := object{"protocolVersion": encode(LastStateful), "clientInfo": o.who.info, "capabilities": o.who.capabilities}
	o.try(methodInitialize, hello, func(reply message, own bool) {
		switch {
		case reply.failed():
			if reply.code() == codeUnsupported && o.speaks == Newest {
				o.untried = []func(){o.discover} // it may only have been slow to wake
			}
			o.refused = reply
			o.next()
		case o.newer:
			o.server.add(request(nil, methodInitialized, nil))
			o.settle(newNewerClient(o.Translator, o.who, reply.result))
		default:
			o.agree(reply, own)
		}
	})
}

// agree lets everything pass. If own is set, reply answers the client's first request.
func (o *opening) agree(reply message, own bool) {
	if own {
		o.client.add(reply.raw)
		o.held = o.held[1:]
	}
	o.agreed = true
	o.settle(nil)
}

func (o *opening) settle(chosen side) {
	held := o.held
	o.side, o.opening, o.held = chosen, false, nil
	for _, m := range held {
		o.fromClient(m)
	}
}
