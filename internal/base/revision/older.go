package revision

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpprep/mcpprep/internal/base/rawjson"
)

const maxRounds = 10

// olderClient gives a session to a client whose server is stateless.
type olderClient struct {
	*Translator
	who        identity
	discovered object
	logLevel   json.RawMessage
	shapes     shapes
	// calls are the client's open requests, and questions ours to it, both by their id's key.
	calls     map[string]*roundTrips
	questions map[string]func(message)

	// listens says that the client is ready for notifications, and the server not known to lack them.
	listens   bool
	listening json.RawMessage // the id of the subscription
	watched   map[string]bool
	// unconfirmed are the requests to subscribe that wait for the server's acknowledgement.
	unconfirmed []json.RawMessage
}

// roundTrips is a request of the client, which takes one request to the server for each round of questions.
type roundTrips struct {
	message
	rounds int
	sent   json.RawMessage
	asked  []json.RawMessage
}

func newOlderClient(t *Translator, who identity, discovered json.RawMessage) *olderClient {
	return &olderClient{
		Translator: t, who: who, discovered: fields(discovered), shapes: shapes{},
		calls: map[string]*roundTrips{}, questions: map[string]func(message){}, watched: map[string]bool{},
	}
}

func (c *olderClient) fromClient(m message) {
	switch {
	case m.isAnswer():
		if then := c.questions[Key(m.id)]; then != nil {
			delete(c.questions, Key(m.id))
			then(m)
		}
	case m.isRequest():
		c.serve(m)
	case m.method == methodInitialized:
		c.listens = true
		c.listen()
	case m.method == methodCancelled:
		if call := c.calls[Key(rawjson.Member(m.params, "requestId"))]; call != nil {
			c.finish(call)
		}
	case m.method != methodRootsChanged && m.method != "notifications/progress":
		c.server.add(m.raw)
	}
}

func (c *olderClient) serve(m message) {
	switch m.method {
	case methodInitialize:
		c.greet(m)
	case "logging/setLevel":
		c.logLevel = rawjson.Member(m.params, "level")
		c.client.add(answer(m.id, nil))
	case "resources/subscribe":
		c.watched[rawjson.String(rawjson.Member(m.params, "uri"))] = true
		c.unconfirmed = append(c.unconfirmed, m.id)
		c.listen()
	case "resources/unsubscribe":
		delete(c.watched, rawjson.String(rawjson.Member(m.params, "uri")))
		c.listen()
		c.client.add(answer(m.id, nil))
	default:
		if c.listens && c.listening == nil {
			c.listen()
		}
		call := &roundTrips{message: m}
		c.calls[Key(m.id)] = call
		c.send(call, nil)
	}
}

func (c *olderClient) greet(hello message) {
	c.who = identify(hello)
	version := rawjson.String(rawjson.Member(hello.params, "protocolVersion"))
	if !slices.Contains(stateful, version) {
		version = LastStateful
	}
	c.client.add(answer(hello.id, object{
		"protocolVersion": encode(version),
		"capabilities":    orEmpty(c.discovered["capabilities"]),
		"serverInfo":      or(rawjson.Member(c.discovered["_meta"], keyServer), `{"name":"","version":""}`),
		"instructions":    c.discovered["instructions"],
	}.raw()))
}

// send starts a round, with the answers to the one before.
func (c *olderClient) send(call *roundTrips, answers object) {
	method, params := call.method, c.who.introduce(fields(call.params))
	if c.logLevel != nil {
		params.withMeta(object{keyLogLevel: c.logLevel})
	}
	if rawjson.String(params["cursor"]) == emptyCursor {
		params["cursor"] = encode("")
	}
	if method == "ping" {
		method = methodDiscover // which shows as well that the server is alive
	}
	maps.Copy(params, answers)
	id := call.id
	if call.rounds++; call.rounds > 1 {
		id = nil
	}
	call.sent = c.ask(id, method, params.raw(), func(reply message) { c.receive(call, reply) })
}

func (c *olderClient) receive(call *roundTrips, reply message) {
	call.sent = nil
	result := fields(reply.result)
	switch {
	case reply.failed():
		c.fail(call, reply.failure)
	case call.method == "ping":
		c.finish(call)
		c.client.add(answer(call.id, nil))
	case rawjson.String(result["resultType"]) != "input_required":
		c.finish(call)
		c.client.add(answer(call.id, c.shapes.older(call.message, result)))
	case call.rounds == maxRounds:
		c.fail(call, failure(codeInternal, fmt.Sprintf("the server asked for more input %d times", maxRounds)))
	default:
		c.inquire(call, fields(result["inputRequests"]), result["requestState"])
	}
}

// inquire puts the server's questions to the client, and tries again once all are answered.
func (c *olderClient) inquire(call *roundTrips, questions object, state json.RawMessage) {
	if len(questions) == 0 {
		c.send(call, object{"requestState": state})
		return
	}
	answers := object{}
	for _, name := range slices.Sorted(maps.Keys(questions)) {
		id, question := c.newID(), parse(questions[name])
		params := fields(question.params)
		if rawjson.String(params["mode"]) == "url" {
			params["elicitationId"] = id
		}
		call.asked = append(call.asked, id)
		c.client.add(request(id, question.method, params.raw()))
		c.questions[Key(id)] = func(reply message) {
			if reply.failed() {
				c.fail(call, reply.failure)
			} else if answers[name] = orEmpty(reply.result); len(answers) == len(questions) {
				c.send(call, object{"inputResponses": answers.raw(), "requestState": state})
			}
		}
	}
}

func (c *olderClient) fail(call *roundTrips, why json.RawMessage) {
	c.finish(call)
	c.client.add(refusal(call.id, why))
}

// finish forgets a call, and withdraws what is still open for it.
func (c *olderClient) finish(call *roundTrips) {
	delete(c.calls, Key(call.id))
	c.abandon(call.sent)
	for _, id := range call.asked {
		if c.questions[Key(id)] != nil {
			delete(c.questions, Key(id))
			c.client.add(cancellation(id))
		}
	}
}

// listen subscribes anew to all that a session would be told.
func (c *olderClient) listen() {
	c.abandon(c.listening)
	c.listening = nil
	wanted := object{}
	for _, list := range lists {
		if offers(c.discovered["capabilities"], list, "listChanged") {
			wanted[list+"ListChanged"] = encode(true)
		}
	}
	if len(c.watched) > 0 {
		wanted["resourceSubscriptions"] = encode(slices.Sorted(maps.Keys(c.watched)))
	}
	if len(wanted) == 0 {
		c.confirm(message{})
		return
	}
	c.listening = c.ask(nil, methodListen, c.who.introduce(object{"notifications": wanted.raw()}).raw(), func(reply message) {
		c.listening, c.listens = nil, reply.code() != codeNoMethod
		c.confirm(reply)
	})
}

func (c *olderClient) confirm(reply message) {
	for _, id := range c.unconfirmed {
		if reply.failed() {
			c.client.add(refusal(id, reply.failure))
		} else {
			c.client.add(answer(id, nil))
		}
	}
	c.unconfirmed = nil
}

func (c *olderClient) fromServer(m message) {
	switch subscription := Meta(m.params, keySubscription); {
	case m.isRequest(): // against the revision, but the client can answer it
		c.questions[Key(m.id)] = func(reply message) { c.server.add(reply.raw) }
		c.client.add(m.raw)
	case m.method == methodCancelled: // it can name only our subscription
	case subscription == nil:
		c.client.add(m.raw)
	case m.method != methodAcknowledged:
		c.client.add(request(nil, m.method, fields(m.params).withMeta(object{keySubscription: nil}).raw()))
	case Key(subscription) == Key(c.listening):
		c.confirm(m)
	}
}
