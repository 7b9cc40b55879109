package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/filelock"
	"github.com/mcpprep/mcpprep/jobs"
)

const (
	cancelInterval = 50 * time.Millisecond
	// stopGrace is how long a handler may take to return once its context has ended.
	stopGrace = 10 * time.Second
)

// ErrCancelled makes a job cancelled rather than interrupted, if it is why its context ended.
var ErrCancelled = errors.New("the job was cancelled")

// attempt does the work of a queued job, records how it ended, and releases its lock.
func (r *Runner) attempt(ctx context.Context, job jobs.Job, lock *os.File, work Handler) error {
	defer lock.Close()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go watchForCancel(ctx, lock, stop)

	run, err := newRun(ctx, r.ledger, job)
	if err != nil {
		return errors.Join(err, r.ledger.Finish(context.WithoutCancel(ctx), job.ID, jobs.Ending{Status: jobs.Failed, Error: fault.From(err)}))
	}
	defer run.close()
	err = supervise(ctx, run, work)
	_ = os.Remove(eventsPath(r.ledger, job))
	if err := run.finish(err); err != nil {
		return err
	}
	return os.Remove(r.ledger.LockPath(job))
}

func watchForCancel(ctx context.Context, lock *os.File, stop context.CancelCauseFunc) {
	for tick := time.Tick(cancelInterval); ; {
		if info, err := lock.Stat(); err == nil && info.Size() > 0 {
			stop(ErrCancelled)
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}

// supervise returns work's error, and doesn't let a panic or a stuck handler keep the job from ending.
func supervise(ctx context.Context, run *Run, work Handler) error {
	done := make(chan error, 1)
	go func() {
		defer func() {
			if value := recover(); value != nil {
				fmt.Fprintf(run.Log(), "panic: %v\n%s", value, debug.Stack())
				done <- fault.New(fault.Failed, "internal-error", "mcpprep has a bug: %v", value).
					WithHint("Please report it, with the job's log.")
			}
		}()
		done <- work(ctx, run)
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(stopGrace):
		return ctx.Err()
	}
}

// judge says how an attempt ended, given its error and why its context ended, if it did.
// Work that got done in spite of being stopped has completed.
func judge(problem *fault.Error, stopped error) jobs.Ending {
	switch explained, isExplained := errors.AsType[*fault.Error](stopped); {
	case problem == nil:
		return jobs.Ending{Status: jobs.Completed}
	case errors.Is(stopped, ErrCancelled):
		return Cancelled()
	case isExplained:
		return jobs.Ending{Status: jobs.Interrupted, Error: explained}
	case stopped != nil:
		return jobs.Ending{Status: jobs.Interrupted, Error: fault.New(fault.Failed, "worker-stopped", "the job's worker was told to exit before it finished").
			WithRetry().WithHint("What worked before still works. Submit the request again with a new key.")}
	}
	return jobs.Ending{Status: jobs.Failed, Error: problem}
}

// Cancelled is how a cancelled job ends.
func Cancelled() jobs.Ending {
	return jobs.Ending{Status: jobs.Cancelled, Error: fault.New(fault.Failed, "cancelled", "%w", ErrCancelled).
		WithHint("To run it after all, submit the request again with a new key.")}
}

// Hosting describes a long-lived worker, which runs jobs in its own process.
type Hosting struct {
	// Owner is the host's name.
	Owner string
	// Attempts is how often one job may be started.
	Attempts int
	Handlers map[string]Handler
	// Idle, if set, returns the results of a request that has nothing to do.
	Idle func(context.Context, jobs.Request) ([]jobs.Result, bool)
	// Hold, if set, answers Run.Hold.
	Hold func() (release func())
}

// Execute runs the request in this process and returns its finished job. If the key has a
// job already, it returns that one, unless it was interrupted and has attempts left.
func (r *Runner) Execute(ctx context.Context, request jobs.Request, hosting Hosting) (jobs.Job, error) {
	if hosting.Idle != nil {
		if results, isIdle := hosting.Idle(ctx, request); isIdle {
			if job, err := r.ledger.Record(ctx, request, hosting.Owner, results); err != nil || job.Status == jobs.Completed {
				return job, err
			}
		}
	}
	var lock *os.File
	defer func() { _ = lock.Close() }()
	job, err := r.create(ctx, request, hosting.Owner, func(job jobs.Job) (pid int, err error) {
		lock, err = filelock.Try(r.ledger.LockPath(job), filelock.Exclusive)
		return os.Getpid(), err
	})
	if err != nil {
		return job, err
	}
	if lock == nil {
		job, err = r.Wait(ctx, job.ID)
		if err != nil || job.Status != jobs.Interrupted || job.Attempt >= hosting.Attempts {
			return job, err
		}
		if lock, err = filelock.Wait(ctx, r.ledger.LockPath(job), filelock.Exclusive); err != nil {
			return job, err
		}
		if err := r.retry(ctx, job); err != nil {
			return job, err
		}
		job.Attempt++
	}
	work := func(ctx context.Context, run *Run) error {
		run.hold = hosting.Hold
		return r.dispatch(request.Payload, hosting.Handlers)(ctx, run)
	}
	if err := r.attempt(ctx, job, lock, work); err != nil {
		return job, err
	}
	return r.Job(context.WithoutCancel(ctx), job.ID)
}

func (r *Runner) retry(ctx context.Context, job jobs.Job) error {
	// A worker that died has left its job unfinished on record.
	err := r.ledger.Finish(ctx, job.ID, jobs.Ending{Status: jobs.Interrupted, Error: job.Error})
	if err != nil && !fault.Is(err, fault.Conflict) {
		return err
	}
	return r.ledger.Retry(ctx, job.ID, os.Getpid())
}
