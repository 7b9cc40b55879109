package mcpconn

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/mcpconn/internal/link"
)

// maxAnswering bounds the requests of a server that are open at once.
const maxAnswering = 256

// unattended answers a server's request where there is no person or model to ask.
func unattended(_ context.Context, method string, _ json.RawMessage) (json.RawMessage, error) {
	switch method {
	case "roots/list":
		return json.RawMessage(`{"roots":[]}`), nil
	case "elicitation/create":
		return json.RawMessage(`{"action":"cancel"}`), nil
	}
	return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "no client is attached that could answer " + method}
}

// askedAs is the key of a request's id in the context that it is answered under.
type askedAs struct{}

func (s *Session) dispatch(message jsonrpc.Message) {
	switch message := message.(type) {
	case *jsonrpc.Response:
		s.settle(message)
	case *jsonrpc.Request:
		s.receive(message)
	}
}

func (s *Session) receive(request *jsonrpc.Request) {
	switch {
	case request.IsCall():
		s.answer(request)
	case request.Method == methodCancelled:
		s.stopAnswering(link.ID(rawjson.Decode[cancellation](request.Params).RequestID))
	case s.options.OnNotification != nil:
		s.options.OnNotification(request.Method, request.Params)
	}
}

func (s *Session) answer(request *jsonrpc.Request) {
	ctx, ok := s.startAnswering(request.ID)
	if !ok {
		busy := &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: "too many open requests, or one with this id"}
		_ = s.write(s.life, &jsonrpc.Response{ID: request.ID, Error: busy})
		return
	}
	s.replying.Go(func() {
		defer s.stopAnswering(request.ID)
		response := &jsonrpc.Response{ID: request.ID, Result: json.RawMessage("{}")}
		if request.Method != "ping" {
			var err error
			if response.Result, err = s.options.OnRequest(context.WithValue(ctx, askedAs{}, request.ID), request.Method, request.Params); err != nil {
				response.Result, response.Error = nil, wireError(err)
			}
		}
		if ctx.Err() == nil {
			_ = s.write(ctx, response)
		}
	})
}

// startAnswering returns the context of the call that a question is for, where the server tells.
func (s *Session) startAnswering(id jsonrpc.ID) (ctx context.Context, ok bool) {
	var call jsonrpc.ID
	if s.translation.active() {
		call = link.ID(s.translation.CallOf(link.RawID(id)))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.answering) >= maxAnswering || s.answering[id] != nil {
		return nil, false
	}
	ctx, s.answering[id] = context.WithCancel(cmp.Or(s.calls[call].ctx, s.life))
	return ctx, true
}

func (s *Session) stopAnswering(id jsonrpc.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.answering[id]; cancel != nil {
		cancel()
		delete(s.answering, id)
	}
}
