package fleet

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hibiken/asynq"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/base/wait"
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

// onlyWaits reports whether a delivery ended for a reason that says nothing against its task.
func onlyWaits(err error) bool { return errors.Is(err, errElsewhere) || errors.Is(err, errNotItsTurn) }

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
		_, signature, err := m.Request.Identify()
		if err != nil {
			return nil, err
		}
		d := &delivery{server: s, message: m, signature: signature}
		return nil, s.line.inTurn(s.work, m.Request.Key, func(own order) error { return d.run(s.work, own) })
	})
	if err != nil && !onlyWaits(err) {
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
	claim     int
	taken     atomic.Bool
	logged    int64

	// telling keeps reports in order. commits counts those under way.
	telling sync.Mutex
	commits atomic.Int32
}

func (d *delivery) run(ctx context.Context, own order) error {
	var fence fence
	defer fence.lower()
	late, err := d.raise(ctx, &fence, own)
	if err != nil {
		return err
	}
	d.running.Add(1)
	defer d.running.Add(-1)
	if wanted, err := d.open(ctx, late); !wanted {
		return err
	}
	if !late {
		_ = fence.mark(d.Name, own.Key) // on a full disk, the job's own failure says more
	}
	job := d.execute(ctx)
	if d.taken.Load() && !passed(job) {
		d.Log.Warn("another host has taken the job over", "key", job.ID)
		return errElsewhere
	}
	if job.Status == jobs.Interrupted {
		if job.Attempt+d.elsewhere < maxAttempts {
			_, _ = d.tell(context.WithoutCancel(ctx), job, false)
			return errUnfinished
		}
		job.Status, job.Error = jobs.Failed, fault.New(fault.Failed, "too-many-attempts", "the job's worker died %d times", maxAttempts).
			WithHint("See whether the host runs out of memory, then submit again with a new key.")
	}
	// The followers' tasks come first, so that a reader who sees this host done finds them.
	if err := d.sendOn(ctx, &job); err != nil {
		return err
	}
	d.Log.Info("job "+string(job.Status), "key", job.ID, "kind", d.Request.Kind, "attempt", job.Attempt+d.elsewhere)
	return d.queue.persist(ctx, func() error {
		_, err := d.tell(context.WithoutCancel(ctx), job, true)
		return err
	})
}

// open announces this host's attempt, and reports whether the job is still wanted of it.
// late means that another worker has started a later job in this home.
func (d *delivery) open(ctx context.Context, late bool) (bool, error) {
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
		d.claim = d.elsewhere + known.Attempt + 1
	}
	starting := jobs.Job{ID: d.Request.Key, Status: jobs.Running, Attempt: min(d.elsewhere+known.Attempt+1, maxAttempts), UpdatedAt: time.Now().UTC()}
	reply, err := d.queue.report(ctx, report{host: d.Name, job: starting, signature: d.signature, opening: true, claim: d.claim})
	if late && reply == goOn {
		reply = isOvertaken
	}
	switch {
	case reply == isTaken:
		return false, errElsewhere
	case reply == isOvertaken && known.ID != "" && known.Status.Finished() && known.Status != jobs.Interrupted:
		return true, nil // the ledger answers, and nothing runs
	case reply == isOvertaken:
		return false, d.queue.refuse(ctx, taskPrefix+d.Request.Key, d.Name, overtaken())
	}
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
	job, err := d.runner.Execute(running, d.Request, worker.Hosting{
		Owner: d.Name, Attempts: maxAttempts - d.elsewhere, Handlers: d.Handlers, Idle: d.Idle,
		Hold: func() func() { return d.hold(running, stop) },
	})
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
	for wait.For(ctx, reportInterval) {
		if job, err := d.runner.Job(ctx, d.Request.Key); err == nil && !job.Status.Finished() {
			reply, _ := d.tell(context.WithoutCancel(ctx), job, false)
			d.heed(reply, stop)
		}
	}
}

// hold stops a job that is no longer this host's to do. Otherwise no other member can take an any:POOL job
// over, however long this one is frozen, until the first report after release. That takes Redis, so it waits out an outage.
func (d *delivery) hold(ctx context.Context, stop context.CancelCauseFunc) (release func()) {
	d.commits.Add(1)
	for {
		d.telling.Lock()
		reply, err := d.queue.report(ctx, report{host: d.Name, job: jobs.Job{ID: d.Request.Key}, signature: d.signature, claim: d.claim, asking: true, committing: true})
		d.telling.Unlock()
		if d.heed(reply, stop); err == nil || !d.On.anyOne() || !wait.For(ctx, reportInterval) {
			return func() { d.commits.Add(-1) }
		}
	}
}

func (d *delivery) heed(reply answer, stop context.CancelCauseFunc) {
	if reply == isCancelled {
		stop(worker.ErrCancelled)
	}
	if reply == isTaken {
		d.taken.Store(true)
		stop(fault.New(fault.Conflict, "taken-over", "another host took the job over while this one was out of touch"))
	}
}

func overtaken() *fault.Error {
	return fault.New(fault.Conflict, "job-overtaken", "the host has gone on to a later job for the same server").
		WithHint("If you still want this one, submit it with a new key.")
}

// tell reports the job, with what its log has gained.
func (d *delivery) tell(ctx context.Context, job jobs.Job, final bool) (answer, error) {
	d.telling.Lock()
	defer d.telling.Unlock()
	var gained excerpt
	logged, _ := jobs.CopyLog(&gained, job.Log, d.logged)
	job.Attempt += d.elsewhere
	reply, err := d.queue.report(ctx, report{
		host: d.Name, job: job, signature: d.signature, log: gained.piece(d.Name), final: final, claim: d.claim, committing: d.commits.Load() > 0,
	})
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
		if err := d.queue.persist(ctx, func() error { return d.queue.send(ctx, next) }); err != nil {
			return err
		}
	}
	return nil
}
