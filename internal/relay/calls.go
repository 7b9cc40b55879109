package relay

import (
	"encoding/json"
	"sync"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/revision"
	"github.com/mcpprep/mcpprep/internal/logs"
)

// maxPending bounds what is kept of requests that a server never answers.
const maxPending = 4096

// request is what is kept of a client's request until its answer.
type request struct {
	method, tool string
	began        time.Time
}

// pending holds the client's open requests.
type pending struct {
	mu   sync.Mutex
	byID map[string]request
}

func (p *pending) add(m message) {
	open := request{method: m.method, began: time.Now()}
	if m.method == "tools/call" {
		open.tool = toolOf(m)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.byID) < maxPending {
		p.byID[revision.Key(m.id)] = open
	}
}

// take returns the zero request for an id that isn't open.
func (p *pending) take(id json.RawMessage) request {
	key := revision.Key(id)
	p.mu.Lock()
	defer p.mu.Unlock()
	open := p.byID[key]
	delete(p.byID, key)
	return open
}

func (p *pending) takeAll() map[string]request {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := p.byID
	p.byID = map[string]request{}
	return all
}

func toolOf(call message) string { return rawjson.String(rawjson.Member(call.params, "name")) }

// noteClient keeps track of what the client says.
func (r *relay) noteClient(m message) {
	switch {
	case m.isRequest():
		if !r.spokenTo.Swap(true) || m.method == "initialize" {
			r.nameClient(m.params)
		}
		r.pending.add(m)
	case m.method == "notifications/cancelled":
		r.record(r.pending.take(rawjson.Member(m.params, "requestId")), logs.Cancelled)
	}
}

func (r *relay) nameClient(params json.RawMessage) {
	info := rawjson.Member(params, "clientInfo")
	if info == nil {
		info = rawjson.Member(rawjson.Member(params, "_meta"), "io.modelcontextprotocol/clientInfo")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clientName, r.clientVersion = rawjson.String(rawjson.Member(info, "name")), rawjson.String(rawjson.Member(info, "version"))
	r.recorder.Load().Client(r.clientName, r.clientVersion)
}

// noteAnswer records the end of a call. One that goes on with a question hasn't ended.
func (r *relay) noteAnswer(open request, answer message) {
	if open.method != "tools/call" {
		return
	}
	switch result := rawjson.Members(answer.result, "isError", "resultType"); {
	case result == nil:
		r.record(open, logs.Refused)
	case string(result["isError"]) == "true":
		r.record(open, logs.ToolError)
		r.recorder.Load().Explain(answer.result)
	case !asksForInput(result["resultType"]):
		r.record(open, logs.OK)
	}
}

func asksForInput(resultType json.RawMessage) bool { return string(resultType) == `"input_required"` }

func (r *relay) record(open request, outcome logs.Outcome) {
	if open.method == "tools/call" {
		r.recorder.Load().Call(open.tool, time.Since(open.began), outcome)
	}
}

// noteTools records the tools in a server's list that a client would see, and that nobody has approved.
func (r *relay) noteTools(list message) {
	if tools := r.filter.visible(rawjson.Member(list.result, "tools")); len(tools) > 0 {
		r.recorder.Load().OtherTools(r.Unapproved(tools))
	}
}
