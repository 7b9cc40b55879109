package mcpconn

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/mcpconn/internal/link"
)

const notifyTimeout = 5 * time.Second

// Call sends any request and returns its result as the server wrote it. An
// error that the server answered with is a *jsonrpc.Error. If ctx ends first,
// the server is told so.
func (s *Session) Call(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	result, err := s.exchange(ctx, method, params)
	if err == nil || isAnswer(err) {
		return result, err
	}
	return nil, s.output.explain(err, "during "+method)
}

// Notify sends any notification.
func (s *Session) Notify(ctx context.Context, method string, params json.RawMessage) error {
	if err := s.write(ctx, &jsonrpc.Request{Method: method, Params: params}); err != nil {
		return s.output.explain(err, "during "+method)
	}
	return s.Err()
}

// exchange is one request and its answer.
func (s *Session) exchange(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	id, _ := jsonrpc.MakeID(float64(s.lastID.Add(1)))
	return s.exchangeAs(ctx, id, method, params)
}

// pending is a request that has no answer yet.
type pending struct {
	ctx    context.Context
	answer chan *jsonrpc.Response
}

func (s *Session) exchangeAs(ctx context.Context, id jsonrpc.ID, method string, params json.RawMessage) (json.RawMessage, error) {
	if err := cmp.Or(context.Cause(s.life), ctx.Err()); err != nil {
		return nil, err
	}
	// The request ends with the session, and its HTTP stream with the answer.
	bounded, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(s.life, stop)()
	answer := s.expect(bounded, id)
	defer s.forget(id)

	err := s.write(bounded, &jsonrpc.Request{ID: id, Method: method, Params: params})
	if fault.HasReason(err, "session-expired") {
		// Only this request is known to be unread; others in flight may have been carried out.
		s.end(fault.New(fault.Failed, "remote-disconnected", "the server ended the session").WithRetry().WithHint("Try again."))
		return nil, err
	}
	if err != nil && bounded.Err() == nil {
		return nil, err
	}
	select {
	case response := <-answer:
		return response.Result, response.Error
	case <-bounded.Done():
	}
	if len(answer) > 0 { // A server may answer and exit at once.
		response := <-answer
		return response.Result, response.Error
	}
	if s.life.Err() != nil {
		return nil, context.Cause(s.life)
	}
	if method != methodInitialize {
		go s.cancel(id, ctx.Err())
	}
	return nil, ctx.Err()
}

func (s *Session) expect(ctx context.Context, id jsonrpc.ID) <-chan *jsonrpc.Response {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls[id] = pending{ctx, make(chan *jsonrpc.Response, 1)}
	return s.calls[id].answer
}

func (s *Session) forget(id jsonrpc.ID) chan<- *jsonrpc.Response {
	s.mu.Lock()
	defer s.mu.Unlock()
	answer := s.calls[id].answer
	delete(s.calls, id)
	return answer
}

func (s *Session) settle(response *jsonrpc.Response) {
	if answer := s.forget(response.ID); answer != nil {
		answer <- response
	}
}

type cancellation struct {
	RequestID json.RawMessage `json:"requestId"`
	Reason    string          `json:"reason,omitempty"`
}

func (s *Session) cancel(id jsonrpc.ID, why error) {
	ctx, stop := context.WithTimeout(s.life, notifyTimeout)
	defer stop()
	_ = s.Notify(ctx, methodCancelled, rawjson.Must(cancellation{RequestID: link.RawID(id), Reason: why.Error()}))
}

type object = map[string]json.RawMessage

// wireError gives any error the form that can be sent.
func wireError(err error) error {
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return answer
	}
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()}
}
