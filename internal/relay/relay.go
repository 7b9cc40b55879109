package relay

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/logs"
	"github.com/mcpprep/mcpprep/internal/mcpconn"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Config says what a relay stands between, and what it does there.
type Config struct {
	// In, Out and Stderr are the client's side.
	In          io.Reader
	Out, Stderr io.Writer

	// Target is the server. Unless it has a URL, Start starts it.
	Target mcpconn.Target
	Start  Starter
	// Startup is how long the server may take to wake, or to be reached.
	Startup time.Duration

	Filter server.ToolFilter
	// Approved returns the tools of the server's probe, and Unapproved names the listed ones that differ.
	Approved   func() []server.Tool
	Unapproved func(listed []json.RawMessage) []string
	// NewRecorder returns what logs one start.
	NewRecorder func() *logs.Recorder
	// Learned, if set, lets the server sleep until it is needed.
	Learned *Learned
}

type relay struct {
	Config
	client  output
	filter  filter
	pending pending
	// sleeper is nil for an eager start.
	sleeper *sleeper

	recorder atomic.Pointer[logs.Recorder]
	// running is the latest start.
	running atomic.Pointer[running]
	ended   chan error
	noting  sync.WaitGroup

	spokenTo, inputEnded, letGo atomic.Bool

	mu                        sync.Mutex
	clientName, clientVersion string
}

// running is one start of the server.
type running struct {
	Server
	// child is nil for a remote server.
	child *child
	tail  process.Tail
	// done is closed once all of its output is passed on, and err is set.
	done chan struct{}
	err  error
}

// Run relays until the server or ctx ends, and takes this process's signals meanwhile.
// It returns nil for a good end, a *process.ExitError, or why the server couldn't start.
func Run(ctx context.Context, config Config) error {
	r := &relay{
		Config: config, client: output{stream: config.Out}, pending: pending{byID: map[string]request{}},
		filter: filter{ToolFilter: config.Filter, approved: config.Approved, listed: map[string]bool{}},
		ended:  make(chan error, 1),
	}
	r.recorder.Store(config.NewRecorder())
	signals := takeSignals()
	defer signal.Stop(signals)

	if config.Learned != nil {
		r.sleeper = newSleeper(r)
		go r.readClient(r.sleeper.fromClient, r.sleeper.endInput)
	} else {
		started, err := r.start()
		if err != nil {
			return r.finish(err)
		}
		go r.readClient(func(p packet) { started.Send(p.line) }, started.EndInput)
		go r.endWith(started)
	}
	for {
		select {
		case err := <-r.ended:
			r.noting.Wait()
			return r.finish(err)
		case <-ctx.Done():
			return r.leave(nil)
		case received := <-signals:
			if number, _ := received.(syscall.Signal); !r.forward(number) {
				return r.leave(&process.ExitError{Signal: number})
			}
		}
	}
}

func takeSignals() chan os.Signal {
	signals := make(chan os.Signal, 8)
	for _, wanted := range append([]syscall.Signal{syscall.SIGPIPE}, forwarded...) {
		if !signal.Ignored(wanted) { // as under nohup, which the server then inherits
			signal.Notify(signals, wanted)
		}
	}
	return signals
}

// forward passes a signal on. It reports false if that means to stop, and there is no process to take it.
func (r *relay) forward(number syscall.Signal) bool {
	if number == syscall.SIGPIPE {
		return true // the write that failed says more
	}
	stops := number != syscall.SIGUSR1 && number != syscall.SIGUSR2
	if stops {
		r.letGo.Store(true)
	}
	started := r.running.Load()
	return started != nil && started.child != nil && started.child.pass(number) || !stops
}

func (r *relay) leave(err error) error {
	r.letGo.Store(true)
	if started := r.running.Load(); started != nil {
		started.Close()
	}
	return r.finish(err)
}

func (r *relay) finish(err error) error {
	wanted := !r.inputEnded.Load()
	for _, open := range r.pending.takeAll() {
		r.record(open, logs.Lost)
		wanted = wanted || open.method != methodListen
	}
	r.recorder.Load().Exit(err, r.letGo.Load() || !wanted)
	return err
}

func (r *relay) end(err error) {
	select {
	case r.ended <- err:
	default:
	}
}

func (r *relay) endWith(started *running) {
	<-started.done
	r.end(started.err)
}

// start starts or dials the server, and passes on all that it says.
func (r *relay) start() (*running, error) {
	recorder, started := r.recorder.Load(), &running{done: make(chan struct{})}
	recorder.Start()
	stderr := io.MultiWriter(recorder.Stderr(), &started.tail, heedless{r.Stderr})
	if target := r.Target; target.URL != "" {
		target.Log = stderr
		started.Server = Remote(target, r.Startup)
	} else {
		var err error
		if started.child, err = startChild(r.Start, stderr, r.spokenTo.Load); err != nil {
			return nil, err
		}
		started.Server = Translate(started.child, target.Protocol, r.Startup)
	}
	r.running.Store(started)
	go func() {
		defer close(started.done)
		if err := r.readServer(started); !errors.Is(err, io.EOF) {
			started.err = err
		}
	}()
	return started, nil
}

// recordAnew ends the record of a start that failed, and prepares that of the next.
func (r *relay) recordAnew(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	next := r.NewRecorder()
	next.Client(r.clientName, r.clientVersion)
	r.recorder.Swap(next).Exit(err, false)
}

func (r *relay) readClient(send func(packet), endInput func()) {
	noisy := false
	input := newLines(r.In, func() bool { return !noisy || r.spokenTo.Load() || !r.filter.IsZero() })
	for {
		line, err := input.next()
		if err != nil {
			r.inputEnded.Store(true)
			endInput()
			return
		}
		p := newPacket(line)
		noisy = noisy || len(p.messages) == 0 && !p.blank()
		if !r.filter.IsZero() {
			p = r.screen(p)
		}
		for _, m := range p.messages {
			r.noteClient(m)
		}
		if p.line != nil {
			send(p)
		}
	}
}

func (r *relay) readServer(started *running) error {
	for {
		line, err := started.Receive()
		if err != nil {
			return err
		}
		p := newPacket(line)
		if r.sleeper != nil {
			p = p.edit(r.sleeper.fromServer)
		}
		lists, delivered := r.toClient(p)
		for _, list := range lists {
			r.noteTools(list)
		}
		if !delivered {
			r.letGo.Store(true)
			started.Close()
		}
	}
}

// toClient passes on what the server says, or what is said for it. It returns the lists of tools in that.
func (r *relay) toClient(p packet) (lists []message, delivered bool) {
	p = p.edit(func(m message) json.RawMessage {
		if !m.isAnswer() {
			return m.raw
		}
		open := r.pending.take(m.id)
		r.noteAnswer(open, m)
		if open.method == "tools/list" {
			lists = append(lists, m)
		}
		// The answer to a list that was cancelled belongs to no open request.
		if !r.filter.IsZero() && (open.method == "tools/list" || open.method == "") {
			return r.filter.hide(m)
		}
		return m.raw
	})
	return lists, r.client.write(p.line)
}

// output writes whole lines to the client.
type output struct {
	mu     sync.Mutex
	stream io.Writer
}

func (o *output) write(line []byte) bool {
	if len(line) == 0 {
		return true
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	_, err := o.stream.Write(line)
	return err == nil
}

// heedless keeps a client that has closed our stderr from stopping the log.
type heedless struct{ stream io.Writer }

func (h heedless) Write(data []byte) (int, error) {
	_, _ = h.stream.Write(data)
	return len(data), nil
}
