package kinds

import (
	"context"
	"errors"
	"slices"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/jobs"
	"github.com/mcpprep/mcpprep/preparation"
	"github.com/mcpprep/mcpprep/preparation/goals"
	"github.com/mcpprep/mcpprep/sources"
	"github.com/mcpprep/mcpprep/worker/fleet"
)

// Prepare makes servers ready.
type Prepare goals.PrepareRequest

// Kind is "prepare".
func (*Prepare) Kind() string { return "prepare" }

func (p *Prepare) names() []string { return p.Targets }

func (p *Prepare) check() (any, error) {
	typed := goals.PrepareRequest(*p)
	checked, err := typed.Checked()
	typed.Targets = checked.Targets // A key stands for no login, and for the same directory from anywhere.
	*p = Prepare(checked)
	return typed, err
}

func (p *Prepare) idle(ctx context.Context, j *job) ([]jobs.Result, bool, error) {
	if p.packFile() != "" {
		return p.idleFromPack(ctx, j)
	}
	offline, request := j.Decider, goals.PrepareRequest(*p)
	offline.Watch = nil
	targets, err := offline.Targets(ctx, request)
	if err != nil {
		return nil, false, err
	}
	var wanted []preparation.Goal
	for _, target := range targets {
		goal, err := offline.Prepare(ctx, request, target)
		switch {
		case errors.Is(err, goals.ErrNeedsLook):
			continue
		case err != nil:
			return nil, false, err
		case slices.ContainsFunc(wanted, func(other preparation.Goal) bool { return other.Wanted.Name == goal.Wanted.Name }):
			return nil, false, fault.New(fault.Conflict, "name-taken", "two of the request's targets are both called %s", goal.Wanted.Name).
				WithHint("Prepare them one at a time, with --name for one.")
		}
		wanted = append(wanted, goal)
	}
	if len(wanted) < len(targets) || p.Shared {
		return nil, false, nil
	}
	results, isIdle := j.allIdle(ctx, wanted)
	return results, isIdle, nil
}

func (p *Prepare) run(ctx context.Context, j *job) error {
	if p.packFile() != "" {
		return p.runFromPack(ctx, j)
	}
	request := goals.PrepareRequest(*p)
	targets, err := j.Targets(ctx, request)
	if err == nil && p.Shared {
		err = j.Store.Share()
	}
	if err != nil {
		return err
	}
	sideBySide(buildsAtOnce, targets, func(target string) {
		goal, err := j.Prepare(ctx, request, target)
		j.Result(j.reach(ctx, target, goal, err))
	})
	if p.Shared {
		return j.Store.Share() // again, for what the work has added
	}
	return nil
}

func (p *Prepare) pack(ctx context.Context, j *job) (goals.Parcel, fleet.Intent, error) {
	if p.packFile() != "" {
		return goals.Parcel{}, fleet.Intent{}, packStaysHere()
	}
	parcel, err := j.Pack(ctx, goals.PrepareRequest(*p))
	return parcel, fleet.Intent{Touches: p.touches(parcel), Alike: true}, err
}

// touches returns the servers that the job can change, or none if only its hosts can tell.
func (p *Prepare) touches(parcel goals.Parcel) (names []string) {
	if p.Name != "" {
		return []string{p.Name}
	}
	for _, target := range p.Targets {
		spec, _ := sources.ParseSpec(target)
		switch _, isPackage := spec.Recipe(); {
		case !sources.IsSpec(target):
			names = append(names, target)
		case parcel.Definitions[target].Name != "":
			names = append(names, parcel.Definitions[target].Name)
		case isPackage:
			names = append(names, spec.DefaultName())
		default:
			return nil
		}
	}
	return names
}

func (*Prepare) lead(ctx context.Context, j *job, done jobs.Job, given *order) error {
	return pinVersions(ctx, j, done, given)
}
