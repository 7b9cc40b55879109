package kinds

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"

	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/jobs"
	"github.com/mcpprep/mcpprep/preparation"
	"github.com/mcpprep/mcpprep/preparation/step"
	"github.com/mcpprep/mcpprep/worker"
	"github.com/mcpprep/mcpprep/worker/fleet"
)

// host is a home that does a fleet's work.
type host struct {
	Service
	queue *fleet.Queue
	log   *slog.Logger
}

// ServeQueue does a queue's jobs in this home, until ctx ends.
func (s Service) ServeQueue(ctx context.Context, queue *fleet.Queue, member fleet.Member) error {
	h := host{s, queue, member.Log}
	member.Handlers, member.Idle, member.Pin, member.Chore = handlers(h.run), h.idle, h.pinForFollowers, s.refreshOnSchedule
	return queue.Serve(ctx, member)
}

// run does a job that came from another home, with what came along.
func (h host) run(ctx context.Context, given order, run *worker.Run) error {
	if err := given.Parcel.Unpack(h.Store); err != nil {
		return err
	}
	j, err := h.guestJob(run.Project, given, run)
	if err != nil {
		return err
	}
	return given.Request.run(ctx, j)
}

// idle answers a prepare that has nothing to do as cheaply as a local one.
func (h host) idle(ctx context.Context, request jobs.Request) ([]jobs.Result, bool) {
	if request.Kind != new(Prepare).Kind() {
		return nil, false
	}
	given, err := readOrder(request.Kind, request.Payload)
	if err != nil || len(given.Parcel.Pins) > 0 || given.Parcel.Unpack(h.Store) != nil {
		return nil, false
	}
	j, err := h.guestJob(request.Project, given, nil)
	if err != nil {
		return nil, false
	}
	results, isIdle, _ := given.Request.idle(ctx, j)
	return results, isIdle
}

// guestEngine is the engine, with what a fleet's job needs around it.
type guestEngine struct {
	preparation.Engine
	job *job
}

// Reach keeps the job with this host from the last check before a commit until the commit is made.
func (e guestEngine) Reach(ctx context.Context, goal preparation.Goal, observer step.Observer) jobs.Result {
	if e.job.queue == nil {
		return e.Engine.Reach(ctx, goal, observer)
	}
	defer e.offerTree(ctx, &goal)()
	release := func() {}
	defer func() { release() }()
	return e.Engine.Reach(ctx, goal, asking{observer, func() error {
		defer release() // an earlier hold, once the new one stands
		release = e.job.Hold()
		return nil
	}})
}

func (h host) guestJob(dir string, given order, run *worker.Run) (*job, error) {
	project, err := h.FindProject(launch.Project{Dir: dir, None: dir == ""})
	j := h.newJob(preparation.Place{Project: project, Named: given.ProjectNamed}, given, run)
	j.sender, j.queue, j.trees = "a fleet's job", h.queue, given.Trees
	return j, err
}

// leader is a kind whose first host settles something for the others, by changing their order.
type leader interface {
	lead(ctx context.Context, j *job, done jobs.Job, given *order) error
}

// pinForFollowers returns the payload that gets a pool's other hosts to where a job has left this one.
func (h host) pinForFollowers(ctx context.Context, request jobs.Request, done jobs.Job) (json.RawMessage, error) {
	given, err := readOrder(request.Kind, request.Payload)
	if err != nil {
		return nil, err
	}
	j, err := h.guestJob(request.Project, given, nil)
	if kind, leads := given.Request.(leader); leads && err == nil {
		err = kind.lead(ctx, j, done, &given)
	}
	if err != nil {
		return nil, err
	}
	if installs(given.Request) {
		given.Trees = h.sendTrees(ctx, j, done)
	}
	return json.Marshal(given)
}

func pinVersions(ctx context.Context, j *job, done jobs.Job, given *order) (err error) {
	versions := map[string]string{}
	for _, result := range done.Results {
		if result.Generation != "" && result.Outcome != jobs.OutcomeHeld {
			versions[result.Name] = result.Version
		}
	}
	given.Parcel, err = j.Repack(ctx, given.Parcel, versions)
	return err
}

func (s Service) refreshOnSchedule(ctx context.Context) error {
	started, err := s.RefreshDue(ctx, DueRequest{GC: true})
	for _, job := range started {
		if job.Error != nil {
			err = errors.Join(err, fmt.Errorf("job %s: %w", job.ID, job.Error))
		}
	}
	return err
}
