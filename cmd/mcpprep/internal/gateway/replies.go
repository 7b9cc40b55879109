package gateway

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/revision"
)

// replies are the open HTTP responses of one client of revision 2026-07-28.
type replies struct {
	transport *translated

	mu sync.Mutex
	// byID is keyed by ids of our own, since a client's need be unique only within one HTTP request.
	byID map[string]*reply
}

// exchange passes a request on, and returns when it is answered or either side has gone.
func (r *replies) exchange(request, client context.Context, body []byte, to *reply) {
	id := rand.Text()
	r.mu.Lock()
	r.byID[id] = to
	r.mu.Unlock()
	r.transport.translator.FromClient(rawjson.Replace(body, "id", encode(id)))
	select {
	case <-to.done:
	case <-client.Done():
		to.refuse(jsonrpc.CodeInternalError, "the gateway has ended this client's calls")
	case <-request.Done():
		to.close()
		r.transport.translator.FromClient(encode(object{
			"jsonrpc": encode("2.0"), "method": encode("notifications/cancelled"), "params": encode(mcp.CancelledParams{RequestID: id}),
		}))
	}
	r.mu.Lock()
	delete(r.byID, id)
	r.mu.Unlock()
}

// route writes a message to the response that it belongs to.
func (r *replies) route(message []byte) {
	members := rawjson.Members(message, "id", "params")
	if members["id"] != nil {
		if to := r.find(members["id"], nil); to != nil {
			to.answer(rawjson.Replace(message, "id", to.id))
		}
		return
	}
	params := members["params"]
	if to := r.find(revision.Meta(params, mcp.MetaKeySubscriptionID), params); to != nil {
		to.notify(rawjson.Replace(message, "params", to.relabel(params)))
	}
}

// find goes by id if there is one. Otherwise it takes a response that wants the progress or the log line.
func (r *replies) find(id, params json.RawMessage) *reply {
	r.mu.Lock()
	defer r.mu.Unlock()
	if id != nil {
		return r.byID[rawjson.String(id)]
	}
	token := rawjson.Member(params, progressTokenKey)
	for _, to := range r.byID {
		if token == nil && to.wantsLog || token != nil && bytes.Equal(token, to.progressToken) {
			return to
		}
	}
	return nil
}

// reply is one HTTP response: plain JSON, or a stream of events if notifications come first.
type reply struct {
	id, progressToken json.RawMessage
	wantsLog          bool

	mu        sync.Mutex
	w         http.ResponseWriter
	streaming bool
	// done is closed once w may no longer be written. requestState is that of an answer that asks for input.
	done         chan struct{}
	requestState string
}

func newReply(w http.ResponseWriter, id, params json.RawMessage) *reply {
	r := &reply{w: w, id: id, wantsLog: revision.WantsLog(params), done: make(chan struct{})}
	var token any
	if json.Unmarshal(revision.Meta(params, progressTokenKey), &token) == nil {
		r.progressToken = encode(token) // as it will come back
	}
	return r
}

// relabel gives params or a result the subscription's id as the client knows it.
func (r *reply) relabel(raw json.RawMessage) json.RawMessage {
	if revision.Meta(raw, mcp.MetaKeySubscriptionID) == nil {
		return raw
	}
	return rawjson.Replace(raw, "_meta", rawjson.Replace(rawjson.Member(raw, "_meta"), mcp.MetaKeySubscriptionID, r.id))
}

func (r *reply) notify(message []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if isClosed(r.done) {
		return
	}
	if !r.streaming {
		r.streaming = true
		r.w.Header().Set("Content-Type", "text/event-stream")
		r.w.Header().Set("Cache-Control", "no-cache, no-transform")
	}
	r.event(message)
}

func (r *reply) event(message []byte) {
	_, _ = io.WriteString(r.w, "event: message\ndata: ")
	_, _ = r.w.Write(message)
	_, _ = io.WriteString(r.w, "\n\n")
	_ = http.NewResponseController(r.w).Flush()
}

func (r *reply) answer(message []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if isClosed(r.done) {
		return
	}
	defer close(r.done)
	members := rawjson.Members(message, "result", "error")
	r.requestState = rawjson.String(rawjson.Member(members["result"], "requestState"))
	if r.streaming {
		r.event(rawjson.Replace(message, "result", r.relabel(members["result"])))
		return
	}
	r.w.Header().Set("Content-Type", "application/json")
	r.w.WriteHeader(statusOf(members["error"]))
	_, _ = r.w.Write(message)
}

func (r *reply) refuse(code int64, why string) { r.fail(jsonrpc.Error{Code: code, Message: why}) }

func (r *reply) fail(failure jsonrpc.Error) {
	r.answer(encode(object{"jsonrpc": encode("2.0"), "id": r.id, "error": encode(failure)}))
}

func (r *reply) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !isClosed(r.done) {
		close(r.done)
	}
}

func statusOf(failure json.RawMessage) int {
	switch rawjson.Decode[int64](rawjson.Member(failure, "code")) {
	case jsonrpc.CodeMethodNotFound:
		return http.StatusNotFound
	case jsonrpc.CodeInvalidRequest, mcp.CodeHeaderMismatch, mcp.CodeUnsupportedProtocolVersion, mcp.CodeMissingRequiredClientCapabilities:
		return http.StatusBadRequest
	}
	return http.StatusOK
}
