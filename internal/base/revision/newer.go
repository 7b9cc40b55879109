package revision

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/rawjson"
)

var logLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

// newerClient keeps a session with an older server for a stateless client.
type newerClient struct {
	*Translator
	who      identity
	greeting object
	// calls are the requests that the client has no result for, oldest first.
	calls []*resumable
	// unasked are the server's questions that wait for a call to carry them.
	unasked []message
	// missedRoots says that the server gave up waiting for the roots.
	missedRoots   bool
	subscriptions []subscription
	// logLevel is the rank that the server has been set to.
	logLevel int
	// setsLevel says that the client has set the level itself, and so wants all that the server logs.
	setsLevel bool
}

// resumable is one request to the server. The client repeats it for each round of questions.
type resumable struct {
	// message is the client's latest try. Its id is nil while the client is away finding answers.
	message
	// sent is the id that the server knows it by, and progress the token.
	sent, progress json.RawMessage
	// state is what the client names it by when it comes back with the answers to asked.
	state string
	asked []message
	reply *message
}

func newNewerClient(t *Translator, who identity, greeting json.RawMessage) *newerClient {
	return &newerClient{Translator: t, who: who, greeting: fields(greeting), logLevel: len(logLevels)}
}

func (c *newerClient) fromClient(m message) {
	switch version := Of(m.params); {
	case m.method == methodCancelled:
		id := rawjson.Member(m.params, "requestId")
		c.unsubscribe(id)
		if i := slices.IndexFunc(c.calls, func(call *resumable) bool { return call.id != nil && Key(call.id) == Key(id) }); i >= 0 {
			c.drop(c.calls[i])
		}
	case m.method == methodInitialize && len(c.calls) == 0:
		c.fallBack(m)
	case !m.isRequest():
		c.server.add(m.raw)
	case version == "" && (m.method == "ping" || m.method == "logging/setLevel"): // the Go SDK sends these in any revision
		c.setsLevel = c.setsLevel || m.method != "ping"
		c.ask(m.id, m.method, m.params, func(reply message) {
			c.client.add(envelope(object{"id": m.id, "result": reply.result, "error": reply.failure}))
		})
	case version != Stateless:
		data := object{"supported": encode([]string{Stateless}), "requested": encode(version)}
		c.client.add(refusal(m.id, object{"code": encode(codeUnsupported), "message": encode("Unsupported protocol version"), "data": data.raw()}.raw()))
	case m.method == methodDiscover:
		capabilities := fields(c.greeting["capabilities"])
		capabilities["tasks"] = nil // the older kind, which such a client can't use
		c.complete(m, object{"supportedVersions": encode([]string{Stateless}), "capabilities": capabilities.raw(), "instructions": c.greeting["instructions"]})
	case m.method == methodListen:
		c.subscribe(m)
	case rawjson.Member(m.params, "requestState") != nil:
		c.resume(m)
	default:
		call := &resumable{message: m}
		c.calls = append(c.calls, call)
		c.advance(call)
	}
}

// fallBack hands the session to a client that has tired of waiting for discovery.
func (c *newerClient) fallBack(hello message) {
	c.client.add(answer(hello.id, c.greeting.raw()))
	for _, question := range c.unasked {
		c.client.add(question.raw)
	}
	c.side, c.agreed = nil, true
}

func (c *newerClient) complete(asked message, result object) {
	c.client.add(answer(asked.id, newer(asked.method, result, c.greeting["serverInfo"])))
}

// advance takes a call as far as it can go now.
func (c *newerClient) advance(call *resumable) {
	switch {
	case call.id == nil:
	case call.reply != nil:
		c.drop(call)
		if why := fields(call.reply.failure); call.reply.failed() {
			if call.reply.code() == codeNoResource {
				why["code"] = encode(codeInvalidParams)
			}
			c.client.add(refusal(call.id, why.raw()))
		} else {
			c.complete(call.message, fields(call.reply.result))
		}
	case call.carriesQuestions() && len(c.unasked) > 0:
		c.suspend(call)
	case call.sent == nil:
		c.start(call)
	}
}

func (c *newerClient) start(call *resumable) {
	if level := call.logLevel(); level < c.logLevel && rawjson.Member(c.greeting["capabilities"], "logging") != nil {
		c.logLevel = level
		c.ask(nil, "logging/setLevel", object{"level": encode(logLevels[level])}.raw(), func(message) {})
	}
	if c.missedRoots && call.carriesQuestions() {
		c.missedRoots = false
		c.server.add(request(nil, methodRootsChanged, nil))
	}
	params := fields(call.params).withMeta(object{keyVersion: nil, keyClient: nil, keyCapabilities: nil, keyLogLevel: nil})
	params["inputResponses"], params["requestState"] = nil, nil
	call.progress = Meta(call.params, "progressToken")
	call.sent = c.ask(call.id, call.method, params.raw(), func(reply message) {
		call.reply = &reply
		c.advance(call)
	})
}

// drop forgets a call, and withdraws what is still open for it.
func (c *newerClient) drop(call *resumable) {
	c.calls = slices.DeleteFunc(c.calls, func(other *resumable) bool { return other == call })
	if call.reply == nil {
		c.abandon(call.sent)
	}
	for _, question := range call.asked {
		c.server.add(refusal(question.id, failure(codeInternal, "the client did not answer")))
	}
}

// logLevel is the rank from which the client wants log messages, past the last if it wants none.
func (r *resumable) logLevel() int {
	if rank := slices.Index(logLevels, rawjson.String(Meta(r.params, keyLogLevel))); rank >= 0 {
		return rank
	}
	return len(logLevels)
}

func (c *newerClient) fromServer(m message) {
	switch {
	case m.isRequest():
		c.question(m)
	case m.method == methodCancelled:
		c.withdraw(rawjson.Member(m.params, "requestId"))
	case m.method == "notifications/message":
		rank := slices.Index(logLevels, rawjson.String(rawjson.Member(m.params, "level")))
		if c.setsLevel || slices.ContainsFunc(c.calls, func(call *resumable) bool { return call.id != nil && call.logLevel() <= rank }) {
			c.client.add(m.raw)
		}
	case m.method == "notifications/progress":
		params := fields(m.params)
		for _, call := range c.calls {
			if call.id != nil && call.progress != nil && Key(call.progress) == Key(params["progressToken"]) {
				if params["progressToken"] = Meta(call.params, "progressToken"); params["progressToken"] != nil {
					c.client.add(request(nil, m.method, params.raw()))
				}
				return
			}
		}
	case m.method == methodUpdated || strings.HasSuffix(m.method, "/list_changed"):
		c.publish(m)
	case m.method != "notifications/elicitation/complete":
		c.client.add(m.raw)
	}
}
