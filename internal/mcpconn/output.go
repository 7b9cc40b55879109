package mcpconn

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/base/secret"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

const quoteWidth = 200

// output takes what a server prints besides messages, hides the secrets in it,
// logs it, and keeps enough to explain a failure.
type output struct {
	stderr, noise *secret.Writer
	// patience says how long the server had to answer.
	patience string
	secrets  []string
	tail     process.Tail

	mu        sync.Mutex
	log       io.Writer
	noiseHead []byte
}

type writerFunc func([]byte)

// Write never fails: a log that can't be written must not stop a server.
func (f writerFunc) Write(data []byte) (int, error) {
	f(data)
	return len(data), nil
}

func newOutput(target Target) *output {
	o := &output{patience: "in time", log: cmp.Or(target.Log, io.Discard), secrets: target.Secrets}
	o.stderr = secret.NewWriter(io.MultiWriter(&o.tail, writerFunc(o.record)), o.secrets)
	o.noise = secret.NewWriter(io.MultiWriter(writerFunc(o.keepNoise), writerFunc(o.record)), o.secrets)
	return o
}

func (o *output) record(data []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, _ = o.log.Write(data)
}

func (o *output) keepNoise(data []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.noiseHead = append(o.noiseHead, data[:min(len(data), 4*quoteWidth-len(o.noiseHead))]...)
}

func (o *output) firstNoise() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	first, _, _ := bytes.Cut(o.noiseHead, []byte("\n"))
	return text.Line(string(first), quoteWidth)
}

func (o *output) flush() { _, _ = o.stderr.Flush(), o.noise.Flush() }

// line makes a server's words fit to quote.
func (o *output) line(words string) string {
	return text.Line(secret.Mask(words, o.secrets), quoteWidth)
}

// quote is line for a message, of which only the head is ever shown.
func (o *output) quote(message []byte) string {
	return o.line(string(message[:min(len(message), 64<<10)]))
}

// explain adds to a failure when it happened and what the server printed.
func (o *output) explain(err error, when string) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	failure := fault.From(err)
	if errors.Is(err, context.DeadlineExceeded) {
		failure = fault.New(fault.Failed, "server-timeout", "the server did not answer %s%.0w", o.patience, context.DeadlineExceeded).WithRetry().
			WithHint("If it is only slow, raise its startup_timeout_sec or tool_timeout_sec.")
	}
	failure.Message = text.Printable(secret.Mask(strings.TrimSpace(failure.Message+" "+when), o.secrets))
	said := o.tail.Quote()
	if noise := o.firstNoise(); noise != "" {
		said = "\non stdout: " + noise + said
	}
	failure.Message, failure.Output = failure.Message+said, strings.TrimPrefix(said, "\n")
	return failure
}
