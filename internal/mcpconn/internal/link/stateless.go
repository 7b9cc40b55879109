package link

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/revision"
	"github.com/mcpprep/mcpprep/internal/base/wait"
)

// From revision 2026-07-28 on, headers repeat parts of a request, and closing its stream cancels it.

const (
	// An older server may never answer server/discover.
	discoveryPatience = 10 * time.Second
	// A stream that ends soon after its answer leaves its connection for the next request.
	streamGrace = time.Second
	maxPages    = 10_000
)

func (s *streamable) startStateless(call *jsonrpc.Request) {
	ctx, cancel := context.WithCancel(s.life)
	s.open.Store(call.ID, cancel)
	go func() {
		reply := s.carryOut(ctx, call)
		s.open.Delete(call.ID)
		if ctx.Err() == nil {
			s.deliver(reply)
		}
		time.AfterFunc(streamGrace, cancel)
	}()
}

// cancelStateless reports whether that is all there is to do for a cancellation.
func (s *streamable) cancelStateless(params json.RawMessage) bool {
	cancel, open := s.open.Load(ID(rawjson.Member(params, "requestId")))
	if open {
		cancel.(context.CancelFunc)()
	}
	return open || s.guard.protocol.Load() == nil
}

func (s *streamable) carryOut(ctx context.Context, call *jsonrpc.Request) *jsonrpc.Response {
	if call.Method == "server/discover" {
		bounded, stop := context.WithCancel(ctx)
		time.AfterFunc(discoveryPatience, stop)
		ctx = bounded
	}
	reply := s.exchange(ctx, call)
	if refusal, ok := errors.AsType[*jsonrpc.Error](reply.Error); ok && refusal.Code == mcp.CodeHeaderMismatch && call.Method == "tools/call" {
		// It was turned away unread, since we have not seen the tool as it is now.
		s.learnTools(ctx, rawjson.Member(call.Params, "_meta"))
		return s.exchange(ctx, call)
	}
	// A subscription outlasts a lost network, or its client would never hear that the tools have changed.
	for delay := defaultRetry; call.Method == "subscriptions/listen" && mayPass(reply.Error) && wait.For(ctx, delay); {
		if reply = s.exchange(ctx, call); fault.HasReason(reply.Error, "remote-disconnected") {
			delay = defaultRetry
		} else {
			delay = min(2*delay, maxBackOff)
		}
	}
	return reply
}

func (s *streamable) exchange(ctx context.Context, call *jsonrpc.Request) *jsonrpc.Response {
	headers := revision.Headers(call.Method, call.Params)
	if params := rawjson.Members(call.Params, "name", "arguments"); call.Method == "tools/call" {
		if schema, known := s.schemas.Load(rawjson.String(params["name"])); known {
			maps.Copy(headers, revision.ArgumentHeaders(schema.([]byte), params["arguments"]))
		}
	}
	response, err := s.post(ctx, call, headers) //nolint:bodyclose // collect closes it
	if err != nil {
		return &jsonrpc.Response{ID: call.ID, Error: err}
	}
	first := make(chan *jsonrpc.Response, 1)
	answer := func(reply *jsonrpc.Response) {
		select {
		case first <- reply:
		default:
		}
	}
	go func() {
		s.collect(&events{}, response, call.ID, answer)
		answer(&jsonrpc.Response{ID: call.ID, Error: classify(io.EOF)})
	}()
	reply := <-first
	if call.Method == "tools/list" {
		s.noteSchemas(rawjson.Member(reply.Result, "tools"))
	}
	return reply
}

func (s *streamable) noteSchemas(tools json.RawMessage) {
	for tool := range rawjson.Elements(tools) {
		members := rawjson.Members(tool, "name", "inputSchema")
		if name, schema := rawjson.String(members["name"]), members["inputSchema"]; bytes.Contains(schema, []byte("x-mcp-header")) {
			s.schemas.Store(name, bytes.Clone([]byte(schema)))
		} else {
			s.schemas.Delete(name)
		}
	}
}

func (s *streamable) learnTools(ctx context.Context, meta json.RawMessage) {
	params, seen := map[string]json.RawMessage{"_meta": meta}, map[string]bool{}
	for len(seen) < maxPages {
		id, _ := jsonrpc.MakeID("mcpprep-" + rand.Text())
		raw, _ := json.Marshal(params)
		cursor := rawjson.Member(s.exchange(ctx, &jsonrpc.Request{ID: id, Method: "tools/list", Params: raw}).Result, "nextCursor")
		if !bytes.HasPrefix(cursor, []byte(`"`)) || seen[string(cursor)] {
			return
		}
		params["cursor"], seen[string(cursor)] = cursor, true
	}
}
