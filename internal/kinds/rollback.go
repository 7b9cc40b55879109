package kinds

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/internal/catalog"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/jobs"
	"github.com/mcpprep/mcpprep/preparation"
	"github.com/mcpprep/mcpprep/preparation/goals"
	"github.com/mcpprep/mcpprep/preparation/step"
)

// Rollback gives a name an earlier revision.
type Rollback goals.RollbackRequest

// Kind is "rollback".
func (*Rollback) Kind() string { return "rollback" }

func (r *Rollback) names() []string { return []string{r.Name} }

func (r *Rollback) check() (any, error) { return r, server.ValidateName(r.Name) }

func (*Rollback) idle(context.Context, *job) ([]jobs.Result, bool, error) { return nil, false, nil }

// RolledBack is an entry as a rollback left it.
type RolledBack struct {
	server.Entry
	// Undid lists what changed in its definition.
	Undid    []string `json:"undid,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// SetAside is where the newer data went, if a snapshot came back.
	SetAside string `json:"set_aside,omitempty"`
}

// RollBack does at once what a Rollback job does.
func (s Service) RollBack(ctx context.Context, request goals.RollbackRequest, project string) (RolledBack, error) {
	found, result, undid := s.newJob(preparation.Place{Project: project}, order{}, nil).goBack(ctx, request, step.Unobserved{})
	if result.Error != nil {
		return RolledBack{}, result.Error
	}
	entry, err := s.Catalog.Get(ctx, found.Scope, found.Name)
	return RolledBack{Entry: entry, Undid: undid, Warnings: result.Warnings, SetAside: result.SetAside}, err
}

// goBack also returns the entry as it was, and what has changed in its definition.
func (j *job) goBack(ctx context.Context, request goals.RollbackRequest, observer step.Observer) (found server.Entry, result jobs.Result, undid []string) {
	goal, err := j.Rollback(ctx, request)
	if err != nil {
		return goal.Found, jobs.Failure(request.Name, "", err), nil
	}
	return goal.Found, j.engine().Reach(ctx, goal, observer), server.Differences(goal.Found.Definition, goal.Wanted.Definition)
}

func (r *Rollback) run(ctx context.Context, j *job) error {
	var triedSince time.Time
	if j.Attempt > 1 {
		triedSince = j.CreatedAt
	}
	j.Result(r.once(ctx, j, j.Run, triedSince))
	return nil
}

// once doesn't go back a second step if an earlier attempt, some time after triedSince, has gone back one.
func (r *Rollback) once(ctx context.Context, j *job, observer step.Observer, triedSince time.Time) jobs.Result {
	request, history := goals.RollbackRequest(*r), r.history(ctx, j)
	if len(history) > 0 {
		latest, to := history[0], cmp.Or(j.backTo, r.To)
		// A follower goes to its own latest revision with the version, else to the first host's revision.
		if target, err := j.Catalog.RollbackTarget(ctx, latest.Scope, latest.Name, to); to != "" && err == nil {
			request.To = target.Revision
		}
		plan, _ := j.Plan(ctx, latest, j.In.Project)
		if !triedSince.IsZero() && latest.Cause == server.CauseRollback && !latest.Time.Before(triedSince.Truncate(time.Second)) {
			return preparation.Reverted(j.Launcher, plan, jobs.OutcomePublished)
		} else if request.To == latest.Revision && (!r.Data || latest.Cause != server.CauseRollback) {
			// A host that missed the update keeps its data too. One that went back without its data may still ask for that.
			return preparation.Reverted(j.Launcher, plan, jobs.OutcomeUnchanged)
		}
	}
	_, result, undid := j.goBack(ctx, request, observer)
	if result.Error == nil && len(undid) > 0 {
		result.Summary += "  " + strings.Join(undid, "; ")
	}
	return result
}

// history is empty for an unknown name, which deciding its goal reports.
func (r *Rollback) history(ctx context.Context, j *job) []server.Entry {
	entry, err := j.Catalog.Lookup(ctx, j.In.Project, r.Name)
	if err != nil {
		return nil
	}
	history, _ := j.Catalog.History(ctx, entry.Scope, entry.Name)
	return history
}

// lead says where this host went, so that one that missed the update goes back no further. If
// the step was to another version, hosts take their own revision of it, and so keep their own arguments.
func (r *Rollback) lead(ctx context.Context, j *job, _ jobs.Job, given *order) error {
	history := r.history(ctx, j)
	if len(history) == 0 {
		return catalog.UnknownServer(r.Name)
	}
	if version := history[0].Definition.Version(); r.To == version || r.To == "" && len(history) > 1 && version != history[1].Definition.Version() {
		given.BackTo = version
	}
	r.Name, r.To = history[0].Name, history[0].Revision
	return nil
}
