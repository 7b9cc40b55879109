package link

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/revision"
	"github.com/mcpprep/mcpprep/internal/base/wait"
)

// maxResumes bounds the attempts in a row to resume a call's stream that bring nothing new.
const maxResumes = 3

// streamable is Streamable HTTP. The SDK's transport rounds ids, and sends an
// argument's header and listens only for the SDK's own client.
type streamable struct {
	*remote
	session atomic.Pointer[string]
	// open holds how to cancel each stateless request, by id, and schemas the tools' input schemas, by name.
	open, schemas sync.Map
}

// Write returns once the server has taken the message, or at once for a stateless request.
// What goes wrong later is the request's answer.
func (s *streamable) Write(ctx context.Context, message jsonrpc.Message) error {
	request, _ := message.(*jsonrpc.Request)
	switch {
	case request == nil:
	case request.IsCall() && revision.Of(request.Params) != "":
		s.startStateless(request)
		return nil
	case request.Method == "notifications/cancelled" && s.cancelStateless(request.Params):
		return nil
	case request.Method == "notifications/initialized":
		s.listen(ctx)
	}
	response, err := s.post(ctx, message, nil)
	if err != nil {
		return err
	}
	if id := response.Header.Get(sessionHeader); id != "" {
		s.session.CompareAndSwap(nil, &id)
	}
	if request == nil || !request.IsCall() {
		defer response.Body.Close()
		if response.StatusCode >= http.StatusBadRequest {
			return s.whole(response, jsonrpc.ID{}).Error
		}
		return nil
	}
	go s.await(ctx, request, response)
	return nil
}

// await delivers a call's stream, which is resumed if it breaks off after an event with an id.
func (s *streamable) await(ctx context.Context, call *jsonrpc.Request, response *http.Response) {
	answered := false
	answer := func(reply *jsonrpc.Response) {
		if call.Method == "initialize" && reply.Error == nil {
			agreed := rawjson.String(rawjson.Member(reply.Result, "protocolVersion"))
			s.guard.protocol.CompareAndSwap(nil, &agreed)
		}
		answered = true
		s.deliver(reply)
	}
	stream := events{retry: defaultRetry}
	s.collect(&stream, response, call.ID, answer)
	for tries := 0; !answered && stream.lastID != "" && tries < maxResumes && wait.For(ctx, stream.retry); tries++ {
		from := stream.lastID
		if response, err := s.openStream(ctx, from); err == nil {
			s.collect(&stream, response, call.ID, answer)
		}
		if stream.lastID != from {
			tries = -1
		}
	}
	if !answered && ctx.Err() == nil {
		s.deliver(&jsonrpc.Response{ID: call.ID, Error: classify(io.EOF)})
	}
}

// collect reads a response to its end. The answer to id goes to answer, and all else is delivered.
func (s *streamable) collect(stream *events, response *http.Response, id jsonrpc.ID, answer func(*jsonrpc.Response)) {
	defer response.Body.Close()
	defer context.AfterFunc(s.life, func() { _ = response.Body.Close() })()
	if response.StatusCode != http.StatusOK || mediaType(response) != eventStream {
		answer(s.whole(response, id))
		return
	}
	stream.read(response.Body, func(message jsonrpc.Message) {
		if reply, ok := message.(*jsonrpc.Response); ok && reply.ID == id {
			answer(reply)
		} else {
			s.deliver(message)
		}
	})
}

// whole reads an answer that is no stream. It is for id, whatever it says: a refusal often has none.
func (*streamable) whole(response *http.Response, id jsonrpc.ID) *jsonrpc.Response {
	body, _ := io.ReadAll(response.Body) // the guard holds it in memory
	members := rawjson.Members(body, "result", "error")
	var failure *jsonrpc.Error
	switch {
	case json.Unmarshal(members["error"], &failure) == nil && failure != nil:
		return &jsonrpc.Response{ID: id, Error: failure}
	case members["result"] != nil:
		return &jsonrpc.Response{ID: id, Result: members["result"]}
	}
	return &jsonrpc.Response{ID: id, Error: classify(fmt.Errorf("HTTP %d, %s", response.StatusCode, cmp.Or(mediaType(response), "no content type")))}
}

func (s *streamable) post(ctx context.Context, message jsonrpc.Message, headers map[string]string) (*http.Response, error) {
	body, err := Encode(message)
	if err != nil {
		return nil, err
	}
	request, err := s.newRequest(ctx, http.MethodPost, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, "+eventStream)
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, classify(err)
	}
	return response, nil
}

func (s *streamable) newRequest(ctx context.Context, method string, body io.Reader) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.guard.endpoint.URL, body)
	if id := s.session.Load(); err == nil && id != nil {
		request.Header.Set(sessionHeader, *id)
	}
	return request, err
}

func (s *streamable) Close() {
	s.end(io.EOF)
	defer s.guard.next.CloseIdleConnections()
	if s.session.Load() == nil {
		return
	}
	if goodbye, err := s.newRequest(context.Background(), http.MethodDelete, nil); err == nil {
		if response, err := s.client.Do(goodbye); err == nil {
			_ = response.Body.Close()
		}
	}
}
