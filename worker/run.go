package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/filelock"
	"github.com/mcpprep/mcpprep/jobs"
)

// reserveBytes is disk space set aside, so that a job that fills the disk can still record that it did.
const reserveBytes = 256 << 10

// Handler does one kind of job. It returns once ctx ends, with its children stopped.
// One server's failure is a Result; an error is for what fails the job as a whole.
type Handler func(ctx context.Context, run *Run) error

// Run is a handler's view of its job. It is safe for concurrent use. Its
// recording methods return no errors: a record that can't be kept fails the job.
type Run struct {
	Key     string
	Project string
	Payload json.RawMessage
	// Attempt is above 1 where a fleet tries the job again. An earlier attempt, some time since CreatedAt, may have had effects.
	Attempt   int
	CreatedAt time.Time

	kind    string
	ctx     context.Context // outlasts cancellation, so that the end is recorded
	stopped func() error    // why the work's context ended, if it has
	hold    func() (release func())
	ledger  *jobs.Ledger
	log     *jobs.Log
	events  events
	reserve *os.File

	mu      sync.Mutex
	results []jobs.Result
	output  json.RawMessage
	lost    error
}

func newRun(ctx context.Context, ledger *jobs.Ledger, job jobs.Job) (*Run, error) {
	log, err := jobs.OpenLog(job.Log)
	if err != nil {
		return nil, err
	}
	run := &Run{
		Key: job.ID, Project: job.Project, Attempt: job.Attempt, CreatedAt: job.CreatedAt, kind: job.Kind,
		ctx: context.WithoutCancel(ctx), stopped: func() error { return context.Cause(ctx) }, ledger: ledger, log: log,
		events: events{bursts: map[string][]string{}, said: map[string]int{}},
	}
	run.events.file, _ = os.OpenFile(eventsPath(ledger, job), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if run.reserve, err = os.CreateTemp(ledger.LockDir(), "reserve"); err == nil {
		_ = os.Remove(run.reserve.Name())
		_, _ = run.reserve.Write(zeros[:])
	}
	return run, nil
}

var zeros [reserveBytes]byte

// Log returns the job's log. Writes to it never fail; the caller masks secrets.
func (r *Run) Log() io.Writer { return r.log }

// Step records what the job is doing now.
func (r *Run) Step(step string) {
	// A step is only progress: it neither spends the reserve nor fails the job.
	_ = r.ledger.SetStep(r.ctx, r.Key, step)
}

// Hold keeps other hosts from taking the job over until release. If one has already, it stops the job.
func (r *Run) Hold() (release func()) {
	if r.hold == nil {
		return func() {}
	}
	return r.hold()
}

// Confirm returns an error if the job has been stopped. Call it just before a commit, and after Hold.
func (r *Run) Confirm() error { return r.stopped() }

// Result keeps one server's result at once. A failed one fails the job when it ends.
func (r *Run) Result(result jobs.Result) {
	if result.Error != nil && !result.Error.Uncertain {
		// Work that is cut short fails in words of its own, which hide the cause.
		result.Error = judge(result.Error, r.stopped()).Error
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.results = append(r.results, result)
	r.lost = cmp.Or(r.lost, r.keep(func() error { return r.ledger.AddResult(r.ctx, r.Key, result) }))
}

// Output sets what the job found, which is stored as JSON when it ends.
func (r *Run) Output(value any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	output, err := json.Marshal(value)
	r.output, r.lost = output, cmp.Or(r.lost, err)
}

// BindProject says that the work depends on the project, so that the key conflicts in any other.
func (r *Run) BindProject() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lost = cmp.Or(r.lost, r.keep(func() error { return r.ledger.BindProject(r.ctx, r.Key) }))
}

// dispatch returns the whole of a job's work: wait for a slot, start, and call the handler for its kind.
func (r *Runner) dispatch(payload json.RawMessage, handlers map[string]Handler) Handler {
	return func(ctx context.Context, run *Run) error {
		handler, known := handlers[run.kind]
		if !known {
			return fault.New(fault.Unsupported, "unknown-kind", "this worker can't do %q jobs", run.kind).
				WithHint("Upgrade the mcpprep that runs the job.")
		}
		slot, err := r.takeSlot(ctx)
		if err != nil {
			return err
		}
		defer slot.Close()
		if err := run.Confirm(); err != nil {
			return err
		}
		if err := run.keep(func() error { return r.ledger.Start(ctx, run.Key) }); err != nil {
			return err
		}
		run.Payload = payload
		return handler(ctx, run)
	}
}

func (r *Run) finish(handlerErr error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	ending := judge(cmp.Or(fault.From(handlerErr), jobs.Verdict(r.results), fault.From(r.lost)), r.stopped())
	ending.Output = r.output
	if ending.Error != nil {
		fmt.Fprintf(r.log, "%s: %s\n", ending.Status, ending.Error.Message)
	}
	return r.keep(func() error { return r.ledger.Finish(r.ctx, r.Key, ending) })
}

// keep writes a record, giving up the reserve if that is what it takes.
func (r *Run) keep(write func() error) error {
	err := write()
	if err != nil && r.reserve.Close() == nil {
		return write()
	}
	return err
}

func (r *Run) close() {
	_ = r.reserve.Close()
	_ = r.log.Close()
	_ = r.events.file.Close()
}

const slotInterval = 20 * time.Millisecond

// takeSlot waits until fewer than Slots jobs are at work. Closing the file frees the slot.
func (r *Runner) takeSlot(ctx context.Context) (*os.File, error) {
	dir := filepath.Join(r.config.Home, "locks", "slots")
	// Only the first in line polls; the others sleep in the kernel.
	first, err := filelock.Wait(ctx, filepath.Join(dir, "line"), filelock.Exclusive)
	if err != nil {
		return nil, err
	}
	defer first.Close()
	for tick := time.Tick(slotInterval); ; {
		for number := range r.config.Slots {
			slot, err := filelock.Try(filepath.Join(dir, strconv.Itoa(number)), filelock.Exclusive)
			if !errors.Is(err, filelock.ErrHeld) {
				return slot, err
			}
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
