package revision

import (
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/rawjson"
)

// An older server asks in mid-call and waits. A stateless client must be asked in a
// result, and comes back with the answer as a new request, which here rejoins the first.

// maxWaiting bounds the calls that a client may never come back for, and the questions that wait for one.
const maxWaiting = 64

func (r *resumable) carriesQuestions() bool {
	return r.method == "tools/call" || r.method == "prompts/get" || r.method == "resources/read"
}

// question finds a call to carry a request of the server. Nothing says which call it is for,
// but any will do, since all are one client's.
func (c *newerClient) question(m message) {
	var carrier *resumable
	for _, call := range c.calls {
		if call.carriesQuestions() && (carrier == nil || call.id != nil) {
			carrier = call
		}
	}
	who := c.who
	if carrier != nil {
		who = identify(carrier.message)
	}
	switch capability, _, _ := strings.Cut(m.method, "/"); {
	case m.method == "ping":
		c.server.add(answer(m.id, nil))
	case rawjson.Member(who.capabilities, capability) == nil:
		c.server.add(refusal(m.id, failure(codeNoMethod, "the client doesn't support "+m.method)))
	case len(c.unasked) == maxWaiting, carrier == nil && capability != "roots": // servers ask for those as they start
		c.server.add(refusal(m.id, failure(codeInternal, "this client can be asked only during a call")))
	default:
		if c.unasked = append(c.unasked, m); carrier != nil {
			c.advance(carrier)
		}
	}
}

func (c *newerClient) suspend(call *resumable) {
	call.state, call.asked, c.unasked = rand.Text(), c.unasked, nil
	questions := object{}
	for _, question := range call.asked {
		questions[inputKey(question)] = object{"method": encode(question.method), "params": orEmpty(question.params)}.raw()
	}
	c.client.add(answer(call.id, object{"resultType": encode("input_required"), "inputRequests": questions.raw(), "requestState": encode(call.state)}.raw()))
	call.id = nil
	if away := slices.DeleteFunc(slices.Clone(c.calls), func(other *resumable) bool { return other.id != nil }); len(away) > maxWaiting {
		c.drop(away[0])
	}
}

func inputKey(question message) string {
	return "question-" + strings.TrimPrefix(Key(question.id), `"`)
}

func (c *newerClient) resume(retry message) {
	params := fields(retry.params)
	i := slices.IndexFunc(c.calls, func(call *resumable) bool {
		return call.id == nil && call.method == retry.method && call.state == rawjson.String(params["requestState"])
	})
	if i < 0 {
		c.client.add(refusal(retry.id, failure(codeInvalidParams, "the requestState is not of a call that waits; make the call anew")))
		return
	}
	call, answers := c.calls[i], fields(params["inputResponses"])
	for _, question := range call.asked {
		if given := answers[inputKey(question)]; given != nil {
			c.server.add(answer(question.id, given))
		} else {
			c.unasked = append(c.unasked, question)
		}
	}
	call.message, call.asked = retry, nil
	c.advance(call)
}

// withdraw forgets a question that the server no longer waits for.
func (c *newerClient) withdraw(id json.RawMessage) {
	withdrawn := func(question message) bool {
		found := Key(question.id) == Key(id)
		c.missedRoots = c.missedRoots || (found && question.method == "roots/list")
		return found
	}
	c.unasked = slices.DeleteFunc(c.unasked, withdrawn)
	for _, call := range c.calls {
		call.asked = slices.DeleteFunc(call.asked, withdrawn)
	}
}
