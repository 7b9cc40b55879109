package logs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/base/secret"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

const (
	maxLineBytes = 4 << 10
	maxNameWidth = 128
	maxToolNames = 10
	// clientWait is how long a start's event waits for the client to give its name.
	clientWait = time.Second
)

// Source is the server that a Recorder writes about.
type Source struct {
	// Dir is where its log is kept.
	Dir                        string
	Name, Version, Launch, Via string
	// Remote says that it runs elsewhere, so that a lost connection is no crash.
	Remote  bool
	Secrets []string
	// Explain, if set, returns advice on something that the server said, or "". It is logged as a line of ours.
	Explain func(said string) string
}

// Recorder writes the events of one start. It is safe for concurrent use, and never fails.
type Recorder struct {
	source Source
	run    string
	stderr *secret.Writer

	mu        sync.Mutex
	appenders map[stream]*appender
	client    string
	began     time.Time
	announced bool
	ended     bool
	differing []string
	advice    string
	line      []byte
}

// NewRecorder touches nothing on disk.
func NewRecorder(source Source) *Recorder {
	r := &Recorder{source: source, run: fmt.Sprintf("%08x", rand.Uint32()), appenders: map[stream]*appender{}}
	r.stderr = secret.NewWriter(lines{r}, source.Secrets)
	return r
}

// Client says who the client is, before Start or after it.
func (r *Recorder) Client(name, version string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.client = r.name(name + " " + version)
	r.announce()
}

// Start says that the server is being started or dialled.
func (r *Recorder) Start() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.began = time.Now(); r.client != "" {
		r.announce()
		return
	}
	time.AfterFunc(clientWait, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.announce()
	})
}

func (r *Recorder) announce() {
	if !r.announced && !r.began.IsZero() {
		r.announced = true
		r.write(Event{Time: r.began, Kind: KindStart, Via: r.source.Via})
	}
}

// Stderr takes what the server prints, in pieces of any size.
func (r *Recorder) Stderr() io.Writer { return r.stderr }

// Call records a tool call that has just ended.
func (r *Recorder) Call(tool string, took time.Duration, outcome Outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	ms := float64(max(1, took.Microseconds())) / 1000
	r.write(Event{Time: time.Now(), Kind: KindCall, Tool: r.name(tool), DurationMS: ms, Outcome: outcome})
}

// OtherTools records that the server listed these tools, which are new or not as approved. Repeats are dropped.
func (r *Recorder) OtherTools(tools []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var names []string
	for _, tool := range tools[:min(len(tools), maxToolNames)] {
		names = append(names, r.name(tool))
	}
	if len(names) > 0 && !slices.Equal(names, r.differing) {
		r.differing = names
		r.write(Event{Time: time.Now(), Kind: KindTools, Tools: names, Launch: r.source.Launch})
	}
}

// Exit records how the server ended, or why it never started, and closes the files. Only the first call counts.
// err is nil for status 0, a *process.ExitError, or any other failure. asked says that the client had let go.
func (r *Recorder) Exit(err error, asked bool) {
	_ = r.stderr.Flush()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended {
		return
	}
	r.ended = true
	for _, appender := range r.appenders {
		appender.close()
	}
	if r.began.IsZero() {
		return
	}
	r.announce()
	r.endLine()
	event := Event{Time: time.Now(), Kind: KindExit, Status: new(0)}
	exit, exited := errors.AsType[*process.ExitError](err)
	switch {
	case exited && exit.Signal != 0:
		event.Status, event.Signal = new(128+int(exit.Signal)), unix.SignalName(exit.Signal)
	case exited:
		event.Status = new(exit.Status)
	case err != nil:
		event.Status, event.Text = new(1), text.Line(secret.RedactURLs(r.stderr.Mask(err.Error())), 500)
	}
	if err != nil && !asked && !r.source.Remote {
		event.Crashed, event.Launch = true, r.source.Launch
	}
	r.write(event)
}

// name makes a client's or a server's word fit to keep.
func (r *Recorder) name(word string) string {
	return text.Line(r.stderr.Mask(word), maxNameWidth)
}

func (r *Recorder) write(event Event) {
	event.Name, event.Version, event.Client, event.Run = r.source.Name, r.source.Version, r.client, r.run
	event.Time = event.Time.UTC()
	to := streamOf(event)
	if r.appenders[to] == nil {
		r.appenders[to] = &appender{stream: to, dir: r.source.Dir}
	}
	encoded, _ := json.Marshal(event)
	// The line break in front parts it from a line that a full disk cut short.
	r.appenders[to].append(slices.Concat([]byte("\n"), encoded, []byte("\n")))
	if r.ended {
		r.appenders[to].close()
	}
}

// lines turns masked output into events.
type lines struct{ *Recorder }

func (l lines) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for piece := range bytes.Lines(data) {
		l.line = append(l.line, piece[:min(len(piece), maxLineBytes-len(l.line))]...)
		if piece[len(piece)-1] == '\n' {
			l.endLine()
		}
	}
	return len(data), nil
}

func (r *Recorder) endLine() {
	line := string(bytes.TrimRight(r.line, " \t\r\n"))
	if len(r.line) == maxLineBytes {
		line += "…"
	}
	if r.line = r.line[:0]; line != "" {
		r.write(Event{Time: time.Now(), Kind: KindStderr, Text: secret.RedactURLs(line)})
		r.explain(line)
	}
}

// Explain records the source's advice on a failed call's answer, if it has any. The answer itself is not kept.
func (r *Recorder) Explain(answer []byte) {
	said := strings.NewReplacer(`\n`, "\n", `\"`, `"`).Replace(string(answer[:min(len(answer), maxLineBytes)]))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.explain(r.stderr.Mask(said))
}

func (r *Recorder) explain(said string) {
	if r.source.Explain == nil {
		return
	}
	if advice := r.source.Explain(said); advice != "" && advice != r.advice {
		r.advice = advice
		r.write(Event{Time: time.Now(), Kind: KindStderr, Text: "mcpprep: " + advice})
	}
}
