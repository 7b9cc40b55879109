package relay

import (
	"bytes"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/frame"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/revision"
)

// translated is a server that speaks whatever its client does.
type translated struct {
	Server
	translator *revision.Translator
	// startup is how long the end of input may wait for the server to say what it speaks.
	startup time.Duration

	sent, heard wrapping

	// reading hands over the inner server's next line. It is nil while nobody waits for one.
	reading chan received
	// more is signalled when ready has grown.
	more chan struct{}

	mu    sync.Mutex
	ready [][]byte
}

type received struct {
	line []byte
	err  error
}

// Translate puts a translation between MCP 2026-07-28 and the older revisions in front of a server
// that speaks protocol, if that is known. Where the client speaks the same, it steps aside.
func Translate(inner Server, protocol string, startup time.Duration) Server {
	t := &translated{Server: inner, startup: startup, more: make(chan struct{}, 1)}
	t.translator = revision.Translate(protocol, func(message []byte) { inner.Send(t.sent.line(message)) }, func(message []byte) { t.queue(t.heard.line(message)) })
	t.translator.PreferFallback()
	return t
}

// wrapping takes messages out of the lines of one direction, and puts them back.
type wrapping struct {
	// odd is the latest line that had a mark or space before its message, or no end.
	odd atomic.Pointer[[]byte]
}

// message returns a line as the translator can read it, or nil for noise.
func (w *wrapping) message(line []byte) []byte {
	trimmed := frame.Trim(line)
	switch {
	case !bytes.HasPrefix(trimmed, []byte("{")) && !bytes.HasPrefix(trimmed, []byte("[")) || !rawjson.Valid(trimmed):
		return nil
	case line[0] == trimmed[0] && bytes.HasSuffix(line, []byte("\n")):
		return line
	}
	w.odd.Store(&line)
	return trimmed
}

// line leaves one that only passed through as it came.
func (w *wrapping) line(message []byte) []byte {
	if bytes.HasSuffix(message, []byte("\n")) {
		return message
	}
	if odd := w.odd.Load(); odd != nil && bytes.Equal(frame.Trim(*odd), message) && w.odd.CompareAndSwap(odd, nil) {
		return *odd
	}
	return append(slices.Clip(message), '\n')
}

func (t *translated) Send(line []byte) {
	if !t.translator.Passes() {
		if message := t.sent.message(line); message != nil {
			t.translator.FromClient(message)
			return
		}
	}
	t.Server.Send(line)
}

func (t *translated) EndInput() {
	overdue := time.AfterFunc(t.startup, t.Server.EndInput)
	t.translator.End(func() {
		if overdue.Stop() {
			t.Server.EndInput()
		}
	})
}

func (t *translated) queue(line []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ready = append(t.ready, line)
	select {
	case t.more <- struct{}{}:
	default:
	}
}

func (t *translated) next() (line []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.ready) > 0 {
		line = t.ready[0]
		t.ready = slices.Delete(t.ready, 0, 1)
	}
	return line
}

func (t *translated) Receive() ([]byte, error) {
	for {
		passes := t.translator.Passes()
		if line := t.next(); line != nil {
			return line, nil
		}
		if t.reading == nil {
			if passes {
				return t.Server.Receive()
			}
			// The translator answers some requests itself, while the server is silent.
			t.reading = make(chan received, 1)
			go func(into chan<- received) {
				line, err := t.Server.Receive()
				into <- received{line, err}
			}(t.reading)
		}
		select {
		case <-t.more:
		case got := <-t.reading:
			t.reading = nil
			if got.err == nil {
				t.take(got.line)
				continue
			}
			if line := t.next(); line != nil { // the end comes after all that is ready
				t.reading = make(chan received, 1)
				t.reading <- got
				return line, nil
			}
			return got.line, got.err
		}
	}
}

func (t *translated) take(line []byte) {
	if message := t.heard.message(line); message != nil && !t.translator.Passes() {
		t.translator.FromServer(message)
	} else {
		t.queue(line)
	}
}
