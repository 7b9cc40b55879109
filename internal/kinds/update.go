package kinds

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/catalog"
	"github.com/mcpprep/mcpprep/jobs"
	"github.com/mcpprep/mcpprep/preparation"
	"github.com/mcpprep/mcpprep/preparation/goals"
	"github.com/mcpprep/mcpprep/preparation/probe"
	"github.com/mcpprep/mcpprep/preparation/step"
	"github.com/mcpprep/mcpprep/sources/releases"
	"github.com/mcpprep/mcpprep/worker/fleet"
)

const (
	// A look mostly waits for a registry, so more of them than of builds can go on at once.
	looksAtOnce       = 8
	maxFailedVersions = 16
)

// Update looks at every server of a request, then builds what is to be taken.
type Update goals.UpdateRequest

// Kind is "update".
func (*Update) Kind() string { return "update" }

func (u *Update) names() []string { return u.Names }

func (u *Update) check() (any, error) { return u, nil }

func (u *Update) idle(ctx context.Context, j *job) ([]jobs.Result, bool, error) {
	servers, err := j.ToUpdate(ctx, goals.UpdateRequest(*u))
	return nil, len(servers) == 0, err
}

func (u *Update) run(ctx context.Context, j *job) error {
	request := goals.UpdateRequest(*u)
	servers, err := j.ToUpdate(ctx, request)
	if err != nil {
		return err
	}
	j.Step("check")
	var mutex sync.Mutex
	var wanted []update
	sideBySide(looksAtOnce, servers, func(tracked catalog.Tracked) {
		goal, result := j.Update(ctx, request, tracked)
		if goal == nil {
			j.Result(result)
			return
		}
		mutex.Lock()
		defer mutex.Unlock()
		wanted = append(wanted, update{*goal, tracked})
	})
	sideBySide(buildsAtOnce, wanted, func(one update) { j.Result(one.take(ctx, j)) })
	return nil
}

// update is one server's goal, and its tracking when that was decided.
type update struct {
	goal    preparation.Goal
	tracked catalog.Tracked
}

// asking is an observer that has a question of its own before the commit.
type asking struct {
	step.Observer
	ask func() error
}

// Confirm agrees if both do.
func (a asking) Confirm() error { return cmp.Or(a.ask(), a.Observer.Confirm()) }

func (u update) stillWanted(ctx context.Context, j *job) error {
	if !u.goal.Unattended {
		return nil
	}
	now, err := j.Catalog.Tracked(ctx, u.tracked.Scope, u.tracked.Name)
	if err == nil && !releases.StillWanted(u.tracked, now) {
		return catalog.NoLongerWanted()
	}
	return err
}

func (u update) take(ctx context.Context, j *job) jobs.Result {
	goal := u.goal
	result := j.engine().Reach(ctx, goal, asking{j.Run, func() error { return u.stillWanted(ctx, j) }})
	if problem := result.Error; problem != nil && problem.Reason == "no-longer-wanted" {
		return jobs.Result{
			Name: result.Name, Version: goal.Found.Definition.Version(), Outcome: jobs.OutcomeUnchanged,
			Summary: goal.Wanted.Definition.Release() + " was not taken: " + problem.Message,
		}
	} else if problem != nil && !goal.Cutoff.IsZero() && (problem.Reason == "unknown-version" || problem.Reason == "runtime-mismatch") {
		problem.Hint = "Unattended, its dependencies must have the minimum age too. That takes a registry that gives dates and, for Python, uv or a recent pip.\n" +
			"The next look tries again. To take it now: mcpprep update " + result.Name
	}
	if result.Outcome == jobs.OutcomePublished {
		result.Summary = "from " + goal.Found.Definition.Release() + "  " + result.Summary
	}
	if result.Error == nil || ctx.Err() != nil {
		return result
	}
	err := j.Catalog.Note(ctx, goal.Found, func(t *catalog.Tracking) {
		t.Error = result.Error
		if version := goal.Wanted.Definition.Release(); blamesRelease(result.Error) && !t.HasFailed(version) {
			t.Failed = append(t.Failed[max(0, len(t.Failed)+1-maxFailedVersions):], version)
		}
	})
	if err != nil {
		result.Warnings = append(result.Warnings, "the failure could not be noted: "+err.Error())
	}
	return result
}

// blamesRelease tells a release that would fail again tomorrow from a bad moment on this machine.
func blamesRelease(problem *fault.Error) bool {
	circumstances := []string{
		"missing-env", "env-command-failed", "unreadable-env-file", "invalid-env-file",
		"missing-runtime", "runtime-mismatch", "read-only", "permission-denied",
		// A mirror may lag or a login lapse, and asking again runs none of the release's code.
		"unknown-version", "unknown-package", "registry-refused", "digest-mismatch", "install-failed",
	}
	if probe.PortWasTaken(problem) {
		return false
	}
	switch problem.Code {
	case fault.Failed, fault.Invalid, fault.Unsupported:
		return problem.Reason == "probe-timeout" || !problem.Retryable && !slices.Contains(circumstances, problem.Reason)
	}
	return false
}

func (u *Update) pack(context.Context, *job) (goals.Parcel, fleet.Intent, error) {
	return goals.Parcel{}, fleet.Intent{Touches: u.Names, Alike: !u.Check}, nil
}

func (u *Update) lead(ctx context.Context, j *job, done jobs.Job, given *order) error {
	err := pinVersions(ctx, j, done, given)
	if !u.Check {
		given.Parcel.Looks = j.Looks(ctx, given.Parcel, done.CreatedAt)
	}
	return err
}
