package worker

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/filelock"
	"github.com/mcpprep/mcpprep/jobs"
)

// Job returns the job with this key.
func (r *Runner) Job(ctx context.Context, key string) (jobs.Job, error) {
	job, err := r.ledger.Job(ctx, key)
	if err != nil {
		return jobs.Job{}, err
	}
	return r.observe(ctx, job)
}

// Jobs returns the jobs that filter selects, newest first.
func (r *Runner) Jobs(ctx context.Context, filter jobs.Filter) ([]jobs.Job, error) {
	found, err := r.candidates(ctx, filter)
	if err != nil {
		return nil, err
	}
	if err := r.observeEach(ctx, found); err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(job jobs.Job) bool { return filter.Status != "" && job.Status != filter.Status })
	slices.SortFunc(found, jobs.NewestFirst)
	found = slices.CompactFunc(found, func(a, b jobs.Job) bool { return a.ID == b.ID })
	if filter.Limit > 0 && len(found) > filter.Limit {
		found = found[:filter.Limit]
	}
	return found, nil
}

// Interruptions returns a fault for each recent job that was interrupted, unless one of its kind has done its work since.
func (r *Runner) Interruptions(ctx context.Context) ([]*fault.Error, error) {
	recent, err := r.Jobs(ctx, jobs.Filter{Limit: 100})
	var found []*fault.Error
	recovered := map[string]bool{}
	for _, job := range recent {
		if job.Status == jobs.Completed && job.PID != 0 {
			recovered[job.Kind] = true
		}
		if job.Status != jobs.Interrupted || recovered[job.Kind] {
			continue
		}
		// Repeating it may have found nothing left to do.
		if repeated, _ := r.ledger.Repeated(ctx, job); !repeated {
			found = append(found, jobs.Refer(fault.New(fault.Failed, "interrupted-job", "the %s job %s was interrupted", job.Kind, job.ID).
				WithHint("See how far it got with %s --log, and repeat its command under a new key.", jobs.Recovery(job.ID)), job.ID))
		}
	}
	return found, err
}

// candidates allows for unfinished records whose workers have died.
func (r *Runner) candidates(ctx context.Context, filter jobs.Filter) ([]jobs.Job, error) {
	switch filter.Status {
	case jobs.Queued, jobs.Running:
		return r.unfinished(ctx, filter.Project)
	case jobs.Interrupted:
		unfinished, err := r.unfinished(ctx, filter.Project)
		if err != nil {
			return nil, err
		}
		recorded, err := r.ledger.Jobs(ctx, filter)
		return append(recorded, unfinished...), err
	}
	return r.ledger.Jobs(ctx, filter)
}

func (r *Runner) unfinished(ctx context.Context, project string) ([]jobs.Job, error) {
	queued, err := r.ledger.Jobs(ctx, jobs.Filter{Project: project, Status: jobs.Queued})
	if err != nil {
		return nil, err
	}
	running, err := r.ledger.Jobs(ctx, jobs.Filter{Project: project, Status: jobs.Running})
	return append(queued, running...), err
}

func (r *Runner) observeEach(ctx context.Context, found []jobs.Job) (err error) {
	for i, recorded := range found {
		if found[i], err = r.observe(ctx, recorded); err != nil {
			return err
		}
		found[i].Names = recorded.Names
	}
	return nil
}

// observe reads an unfinished job whose lock is free as interrupted. It changes no record.
func (r *Runner) observe(ctx context.Context, job jobs.Job) (jobs.Job, error) {
	if job.Status.Finished() {
		return job, nil
	}
	lock, err := filelock.Try(r.ledger.LockPath(job), filelock.Shared)
	switch {
	case errors.Is(err, filelock.ErrHeld):
		return job, nil
	case err == nil:
		defer lock.Close()
	case !errors.Is(err, fs.ErrNotExist):
		return jobs.Job{}, err
	}
	// The worker may have finished and left since the record was read.
	if job, err = r.ledger.Job(ctx, job.ID); err == nil && !job.Status.Finished() {
		died := fault.New(fault.Failed, "worker-died", "the job's worker died before it finished").WithRetry().
			WithHint("What worked before still works. Submit the request again with a new key.")
		job.Status, job.Error = jobs.Interrupted, jobs.Refer(died, job.ID)
	}
	return job, err
}
