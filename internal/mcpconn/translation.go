package mcpconn

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/revision"
	"github.com/mcpprep/mcpprep/internal/mcpconn/internal/link"
)

// translation makes every server look to a Session like one that takes initialize.
type translation struct {
	*revision.Translator
	session *Session
	// bypassed is set once the server has turned out to be one.
	bypassed atomic.Bool
	// ownFailure is the message of the errors that carry a failure of the link through the Translator.
	ownFailure string
	// written is closed once the latest message for the server has been written.
	written chan struct{}
}

func newTranslation(s *Session, speaks string) *translation {
	t := &translation{session: s, ownFailure: rand.Text(), written: make(chan struct{})}
	close(t.written)
	t.Translator = revision.Translate(speaks, t.toServer, t.toSession)
	return t
}

func (t *translation) active() bool { return t != nil && !t.bypassed.Load() }

// toServer keeps the order without waiting, since the goroutine that reads the server calls it too.
func (t *translation) toServer(raw []byte) {
	message, before, done := link.Decode(raw), t.written, make(chan struct{})
	if message == nil {
		return
	}
	t.written = done
	go func() {
		<-before
		err := t.session.link.Write(t.session.life, message)
		close(done)
		if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && err != nil && t.session.life.Err() == nil {
			t.fromServer(&jsonrpc.Response{ID: request.ID, Error: err})
		}
	}()
}

func (t *translation) fromServer(message jsonrpc.Message) {
	if response, ok := message.(*jsonrpc.Response); ok && response.Error != nil && !isAnswer(response.Error) {
		response.Error = &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: t.ownFailure, Data: rawjson.Must(fault.From(response.Error))}
	}
	if raw, err := link.Encode(message); err == nil {
		t.FromServer(raw)
	}
}

func (t *translation) toSession(raw []byte) {
	message := link.Decode(raw)
	if response, ok := message.(*jsonrpc.Response); ok {
		if carrier, ok := errors.AsType[*jsonrpc.Error](response.Error); ok && carrier.Message == t.ownFailure {
			failure := &fault.Error{}
			_ = json.Unmarshal(carrier.Data, failure)
			response.Error = failure
		}
	}
	t.session.dispatch(message)
}

// write sends a message, translated if need be.
func (s *Session) write(ctx context.Context, message jsonrpc.Message) error {
	if !s.translation.active() {
		return s.link.Write(ctx, message)
	}
	raw, err := link.Encode(message)
	if err == nil {
		s.translation.FromClient(raw)
	}
	return err
}

// isAnswer reports whether an error is the server's own.
func isAnswer(err error) bool {
	_, answered := err.(*jsonrpc.Error) //nolint:errorlint // never wrapped
	return answered
}
