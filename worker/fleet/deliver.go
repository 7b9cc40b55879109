package fleet

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/hibiken/asynq"

	"github.com/mcpprep/mcpprep/internal/fault"
	"github.com/mcpprep/mcpprep/internal/text"
	"github.com/mcpprep/mcpprep/jobs"
	"github.com/mcpprep/mcpprep/worker"
)

const (
	maxAttempts = 3
	// reportInterval is also how soon a host learns that its job is cancelled.
	reportInterval = 250 * time.Millisecond
)

// Either has asynq deliver the task again.
var (
	errElsewhere  = errors.New("another host is at work on the job")
	errUnfinished = errors.New("the worker stopped before the job finished")
)

// receive handles one delivery of a task.
func (s *server) receive(taskID string, sealed []byte) error {
	s.inHand.Add(1)
	defer s.inHand.Done()
	m, err := unseal(sealed, s.queue.config.Secret, s.describe())
	if err != nil {
		s.Log.Warn("rejected a task", "task", text.Line(taskID, 140), "reason", fault.From(err).Reason, "error", err)
		if err := s.queue.refuse(s.work, taskID, s.Name, err); err != nil {
			return err
		}
		return asynq.RevokeTask
	}
	_, err, _ = s.flights.Do(m.Request.Key, func() (any, error) {
		s.running.Add(1)
		defer s.running.Add(-1)
		_, signature, err := m.Request.Identify()
		if err != nil {
			return nil, err
		}
		return nil, (&delivery{server: s, message: m, signature: signature}).run(s.work)
	})
	if err != nil && !errors.Is(err, errElsewhere) {
		s.Log.Warn("the job will be delivered again", "key", m.Request.Key, "error", err)
	}
	return err
}

// delivery is this host's part in one job.
type delivery struct {
	*server
	message
	signature string
	// elsewhere counts the attempts that other hosts of a pool have made.
	elsewhere int
	logged    int64
}

func (d *delivery) run(ctx context.Context) error {
	if wanted, err := d.open(ctx); !wanted {
		return err
	}
	job := d.execute(ctx)
	if job.Status == jobs.Interrupted {
		if job.Attempt+d.elsewhere < maxAttempts {
			_, _ = d.tell(context.WithoutCancel(ctx), job, false)
			return errUnfinished
		}
		job.Status, job.Error = jobs.Failed, fault.New(fault.Failed, "too-many-attempts", "the job's worker died %d times", maxAttempts).
			WithHint("See whether the host runs out of memory, then submit again with a new key.")
	}
	// The followers' tasks come first, so that a reader who sees this host done finds them.
	if err := d.persist(ctx, func() error { return d.sendOn(ctx, &job) }); err != nil {
		return err
	}
	d.Log.Info("job "+string(job.Status), "key", job.ID, "kind", d.Request.Kind, "attempt", job.Attempt+d.elsewhere)
	return d.persist(ctx, func() error {
		_, err := d.tell(context.WithoutCancel(ctx), job, true)
		return err
	})
}

// open announces this host's attempt, and reports whether the job is still wanted of it.
func (d *delivery) open(ctx context.Context) (bool, error) {
	known, _ := d.runner.Job(ctx, d.Request.Key)
	if known.Status == jobs.Interrupted {
		d.logged, _ = jobs.CopyLog(io.Discard, known.Log, 0)
	}
	if d.On.anyOne() {
		r, found, err := d.queue.read(ctx, d.Request.Key)
		if err != nil || !found || len(r.done) > 0 {
			return false, err
		}
		taker := r.taker()
		if taker != d.Name && r.part(taker).Status == jobs.Running {
			return false, errElsewhere
		}
		d.elsewhere = max(0, r.busy[taker].Attempt-known.Attempt)
	}
	starting := jobs.Job{ID: d.Request.Key, Status: jobs.Running, Attempt: min(d.elsewhere+known.Attempt+1, maxAttempts), UpdatedAt: time.Now().UTC()}
	reply, err := d.queue.report(ctx, report{host: d.Name, job: starting, signature: d.signature, opening: true})
	// A first host that is done is asked again when its followers' tasks were lost.
	return reply == goOn || reply == isDone && len(d.Followers) > 0 && passed(known), err
}

// execute runs the job through this host's ledger, reporting as it goes. The job it returns has finished.
func (d *delivery) execute(ctx context.Context) jobs.Job {
	if d.elsewhere >= maxAttempts {
		return jobs.Job{ID: d.Request.Key, Status: jobs.Interrupted}
	}
	running, stop := context.WithCancelCause(ctx)
	reported := make(chan struct{})
	go func() {
		defer close(reported)
		d.reportProgress(running, stop)
	}()
	job, err := d.runner.Execute(running, d.Request, worker.Hosting{Owner: d.Name, Attempts: maxAttempts - d.elsewhere, Handlers: d.Handlers})
	stop(nil)
	<-reported
	switch {
	case err == nil:
		return job
	case ctx.Err() != nil:
		return jobs.Job{ID: d.Request.Key, Status: jobs.Interrupted, Attempt: job.Attempt}
	}
	return jobs.Job{ID: d.Request.Key, Status: jobs.Failed, Error: fault.From(err), UpdatedAt: time.Now().UTC()}
}

func (d *delivery) reportProgress(ctx context.Context, stop context.CancelCauseFunc) {
	for pause(ctx, reportInterval) {
		if job, err := d.runner.Job(ctx, d.Request.Key); err == nil && !job.Status.Finished() {
			if reply, _ := d.tell(context.WithoutCancel(ctx), job, false); reply == isCancelled {
				stop(worker.ErrCancelled)
			}
		}
	}
}

// tell reports the job, with what its log has gained.
func (d *delivery) tell(ctx context.Context, job jobs.Job, final bool) (answer, error) {
	var gained excerpt
	logged, _ := jobs.CopyLog(&gained, job.Log, d.logged)
	job.Attempt += d.elsewhere
	reply, err := d.queue.report(ctx, report{host: d.Name, job: job, signature: d.signature, log: gained.piece(d.Name), final: final})
	if err == nil {
		d.logged = logged
	}
	return reply, err
}

// sendOn passes a job that has succeeded here to its followers. If it can't be pinned for them, it fails.
func (d *delivery) sendOn(ctx context.Context, job *jobs.Job) (err error) {
	if len(d.Followers) == 0 || !passed(*job) {
		return nil
	}
	next := message{Request: d.Request, On: d.On, Expires: d.Expires}
	if d.Pin != nil {
		next.Request.Payload, err = d.Pin(ctx, d.Request, *job)
	}
	if err == nil {
		_, err = next.seal(d.queue.config.Secret)
	}
	if err != nil {
		job.Status, job.Error = jobs.Failed, fault.From(err)
		return nil
	}
	for _, next.Host = range d.Followers {
		if err := d.queue.send(ctx, next); err != nil {
			return err
		}
	}
	return nil
}

// persist repeats a write through an outage of Redis, for as long as the worker lasts.
func (d *delivery) persist(ctx context.Context, write func() error) error {
	for {
		if err := d.queue.explain(ctx, write()); !unreachable(err) || !pause(ctx, reportInterval) {
			return err
		}
	}
}
