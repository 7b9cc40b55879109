package tool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/base/secret"
)

const maxAnswer = 32 << 20

// Tool is an installer program, ready to be run with arguments.
type Tool struct {
	Path string
	// Before and after surround each run's own arguments.
	Before, After []string
	Env           []string
	Dir           string
	Stdin         string
	Log           io.Writer
	// Chatter marks lines that an error should not quote.
	Chatter []string

	box *Box
}

// Nowhere is a working directory in which no project's settings are found.
const Nowhere = "/"

// Deadline ends ctx after limit, with an error that says what was being done.
func Deadline(ctx context.Context, limit time.Duration, doing string) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit,
		fault.New(fault.Failed, "install-timeout", "%s took longer than %s", doing, limit).WithRetry().
			WithHint("Check the network and the job's log, or allow the step more time."))
}

// Find locates an installer that is not itself the runtime, trying dirs before PATH.
func Find(name, howToGet string, dirs ...string) (string, error) {
	path, err := process.LookPath(name, process.PrependPath(os.Environ(), dirs...), "")
	if err != nil {
		return "", fault.New(fault.Failed, "missing-runtime", "installing this server needs %s, which is not on PATH", name).WithHint("%s.", howToGet)
	}
	return path, nil
}

// Without drops variables, in any letter case.
func (t Tool) Without(names ...string) Tool {
	t.Env = slices.DeleteFunc(slices.Clone(t.Env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.ContainsFunc(names, func(dropped string) bool { return strings.EqualFold(name, dropped) })
	})
	return t
}

// With sets NAME=VALUE pairs.
func (t Tool) With(pairs ...string) Tool {
	for _, pair := range pairs {
		name, _, _ := strings.Cut(pair, "=")
		t = t.Without(name)
		t.Env = append(t.Env, pair)
	}
	return t
}

// Run logs all that the tool prints.
func (t Tool) Run(ctx context.Context, args ...string) error {
	return t.start(args, func(command process.Command) error {
		command.Stdout = command.Stderr
		return process.Run(ctx, command)
	})
}

// Ask returns the tool's stdout, and logs the rest.
func (t Tool) Ask(ctx context.Context, args ...string) (answer []byte, err error) {
	err = t.start(args, func(command process.Command) (err error) {
		answer, err = process.Output(ctx, command, maxAnswer)
		return err
	})
	return answer, err
}

func (t Tool) start(args []string, run func(process.Command) error) error {
	failure := &refusal{chatter: t.Chatter, boxed: t.box != nil}
	args = slices.Concat(t.Before, args, t.After)
	secrets := secret.InEnvironment(t.Env)
	fmt.Fprintln(t.Log, secret.RedactURLs(secret.Mask("$ "+filepath.Base(t.Path)+" "+strings.Join(args, " "), secrets)))

	lines := &redactingWriter{out: io.MultiWriter(&failure.output, t.Log)}
	masked := secret.NewWriter(lines, secrets)
	command := process.Command{Path: t.Path, Args: args, Env: t.Env, Dir: t.Dir, Stderr: masked}
	if t.Stdin != "" {
		command.Stdin = strings.NewReader(t.Stdin)
	}
	if t.box != nil {
		command, failure.cause = t.box.Policy.Wrap(command)
	}
	if failure.cause == nil {
		failure.cause = run(command)
	}
	_ = masked.Flush()
	lines.flush(len(lines.pending))
	_, exited := errors.AsType[*process.ExitError](failure.cause)
	if exited || errors.Is(failure.cause, fs.ErrNotExist) {
		return failure
	}
	return failure.cause
}

// redactingWriter hides the credentials in URLs, a line at a time. They come
// from settings files too, so their values can't be known beforehand.
type redactingWriter struct {
	out     io.Writer
	pending []byte
}

func (w *redactingWriter) Write(data []byte) (int, error) {
	w.pending = append(w.pending, data...)
	if len(w.pending) > 64<<10 {
		w.flush(len(w.pending))
	}
	w.flush(bytes.LastIndexByte(w.pending, '\n') + 1)
	return len(data), nil
}

func (w *redactingWriter) flush(end int) {
	if end > 0 {
		// A log that can't be written must not fail the install.
		_, _ = io.WriteString(w.out, secret.RedactURLs(string(w.pending[:end])))
		w.pending = append(w.pending[:0], w.pending[end:]...)
	}
}
