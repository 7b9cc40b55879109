package worker

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/filelock"
	"github.com/mcpprep/mcpprep/jobs"
)

const followInterval = 100 * time.Millisecond

// Wait returns the job once it has finished. If ctx ends first, it returns the job as it then stands, and ctx's error.
func (r *Runner) Wait(ctx context.Context, key string) (jobs.Job, error) {
	return r.Follow(ctx, key, nil, nil)
}

// Follow is Wait that meanwhile copies the job's log, from its start, to log, and
// shows progress the job, with its new Events, about ten times a second. Either may be nil.
func (r *Runner) Follow(ctx context.Context, key string, log io.Writer, progress func(jobs.Job)) (jobs.Job, error) {
	var tick <-chan time.Time
	if log != nil || progress != nil {
		tick = time.Tick(followInterval)
	}
	var released <-chan struct{}
	var offset, told int64
	for {
		job, err := r.Job(context.WithoutCancel(ctx), key)
		if err == nil && log != nil {
			offset, err = jobs.CopyLog(log, job.Log, offset)
			err = disk.IgnoreMissing(err)
		}
		if err == nil && progress != nil {
			shown := job
			shown.Events, told = readEvents(eventsPath(r.ledger, job), told)
			progress(shown)
		}
		if err != nil || job.Status.Finished() {
			return job, err
		}
		if err := ctx.Err(); err != nil {
			return job, err
		}
		if released == nil {
			released = r.awaitRelease(ctx, job)
		}
		select {
		case <-released:
			released = nil
		case <-tick:
		}
	}
}

// awaitRelease returns a channel that closes when the job's worker is gone or ctx ends.
func (r *Runner) awaitRelease(ctx context.Context, job jobs.Job) <-chan struct{} {
	released := make(chan struct{})
	go func() {
		defer close(released)
		if lock, err := filelock.Wait(ctx, r.ledger.LockPath(job), filelock.Shared); err == nil {
			_ = lock.Close()
		}
	}()
	return released
}

// Log writes what the job's log holds so far.
func (r *Runner) Log(ctx context.Context, key string, w io.Writer) error {
	job, err := r.ledger.Job(ctx, key)
	if err != nil {
		return err
	}
	if _, err = jobs.CopyLog(w, job.Log, 0); errors.Is(err, fs.ErrNotExist) {
		return fault.New(fault.NotFound, "log-removed", "the log of job %q has been removed", key).
			WithHint("Its results are still on record: %s", jobs.Recovery(key))
	}
	return err
}

// Cancel stops a queued or running job, and returns it once its children are gone.
// A job that has finished is returned as it is.
func (r *Runner) Cancel(ctx context.Context, key string) (jobs.Job, error) {
	job, err := r.Job(ctx, key)
	if err != nil || job.Status.Finished() {
		return job, err
	}
	// A worker watches its lock file's length. This reaches it in any pid namespace, and takes no disk space.
	if err := os.Truncate(r.ledger.LockPath(job), 1); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return job, err
	}
	return r.Wait(ctx, key)
}
