package kinds

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/jobs"
	"github.com/mcpprep/mcpprep/preparation"
	"github.com/mcpprep/mcpprep/preparation/step"
	"github.com/mcpprep/mcpprep/worker"
	"github.com/mcpprep/mcpprep/worker/fleet"
)

// Member fills in how this home does a fleet's work.
func (s Service) Member(member fleet.Member) fleet.Member {
	member.Handlers, member.Idle, member.Pin, member.Chore = handlers(s.host), s.idleHere, s.pinForFollowers, s.refreshOnSchedule
	return member
}

// host does a job that came from another home, with what came along.
func (s Service) host(ctx context.Context, given order, run *worker.Run) error {
	if err := given.Parcel.Unpack(s.Store); err != nil {
		return err
	}
	j, err := s.guestJob(run.Project, given, run)
	if err != nil {
		return err
	}
	return given.Request.run(ctx, j)
}

// idleHere answers a prepare that has nothing to do as cheaply as a local one.
func (s Service) idleHere(ctx context.Context, request jobs.Request) ([]jobs.Result, bool) {
	if request.Kind != new(Prepare).Kind() {
		return nil, false
	}
	given, err := readOrder(request.Kind, request.Payload)
	if err != nil || len(given.Parcel.Pins) > 0 || given.Parcel.Unpack(s.Store) != nil {
		return nil, false
	}
	j, err := s.guestJob(request.Project, given, nil)
	if err != nil {
		return nil, false
	}
	results, isIdle, _ := given.Request.idle(ctx, j)
	return results, isIdle
}

// heldEngine keeps a fleet's job with this host from the last check before a commit until the commit is made.
type heldEngine struct {
	preparation.Engine
	run *worker.Run
}

func (e heldEngine) Reach(ctx context.Context, goal preparation.Goal, observer step.Observer) jobs.Result {
	if e.run == nil {
		return e.Engine.Reach(ctx, goal, observer)
	}
	release := func() {}
	defer func() { release() }()
	return e.Engine.Reach(ctx, goal, asking{observer, func() error {
		defer release() // an earlier hold, once the new one stands
		release = e.run.Hold()
		return nil
	}})
}

func (s Service) guestJob(dir string, given order, run *worker.Run) (*job, error) {
	project, err := s.FindProject(launch.Project{Dir: dir, None: dir == ""})
	j := s.newJob(preparation.Place{Project: project, Named: given.ProjectNamed}, given, run)
	j.sender = "a fleet's job"
	return j, err
}

// leader is a kind whose first host settles something for the others, by changing their order.
type leader interface {
	lead(ctx context.Context, j *job, done jobs.Job, given *order) error
}

// pinForFollowers returns the payload that gets a pool's other hosts to where a job has left this one.
func (s Service) pinForFollowers(ctx context.Context, request jobs.Request, done jobs.Job) (json.RawMessage, error) {
	given, err := readOrder(request.Kind, request.Payload)
	if err != nil {
		return nil, err
	}
	j, err := s.guestJob(request.Project, given, nil)
	if kind, leads := given.Request.(leader); leads && err == nil {
		err = kind.lead(ctx, j, done, &given)
	}
	if err != nil {
		return nil, err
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
