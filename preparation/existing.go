package preparation

import (
	"context"
	"slices"

	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/jobs"
	"github.com/mcpprep/mcpprep/preparation/custody"
)

// existing is what there is before a build. Either manifest may be zero.
type existing struct {
	// own was published under the same key before, with report.
	own      manifest.Manifest
	report   server.Report
	standing standing
	// inUse is what the name runs now.
	inUse manifest.Manifest
}

// standing is how a published manifest compares with a goal.
type standing int

const (
	// unusable means that it is missing, damaged, or short of the proof that the goal wants.
	unusable standing = iota
	// otherThanAsked means that it works, but with another runtime, registry, dependency tree or index settings.
	otherThanAsked
	// unconfirmed means that it passed a probe, but its code is not ours to keep and may have changed since.
	unconfirmed
	sufficient
)

func (e existing) with(plan launch.Plan, report server.Report) built {
	return built{Build: custody.Build{Plan: plan, InUse: e.inUse}, report: report}
}

func (e existing) keep(plan launch.Plan) built {
	plan.Manifest = e.own
	b := e.with(plan, e.report)
	b.kept = true
	return b
}

// Idle returns a goal's result if there is nothing to do for it. It writes nothing, and uses no network.
func (e Engine) Idle(ctx context.Context, goal Goal) (jobs.Result, bool) {
	if goal.Wanted.Definition.Revision() != goal.Found.Revision || goal.changesSource() {
		return jobs.Result{}, false
	}
	w := e.begin(goal, nil)
	published, standing := w.weigh(ctx, goal.Found, goal.Project)
	if standing != sufficient || goal.Gate.differsFromLock(published) {
		return jobs.Result{}, false
	}
	if goal.Redo == RedoDamaged && w.DataWaits(ctx, launch.Plan{Entry: goal.Found, Manifest: published}) {
		return jobs.Result{}, false
	}
	w.warnIfStale(ctx, published)
	return w.result(goal.Found, published, jobs.OutcomeUnchanged), true
}

// look waits for any other job that is at work on the same manifest, then sees what there is.
func (w *work) look(ctx context.Context, plan launch.Plan) (was existing, err error) {
	lock, err := w.Manifests.Lock(ctx, plan.Manifest.Key)
	if err != nil {
		return was, err
	}
	w.Defer(func() { _ = lock.Close() })
	if err := w.NoteOwner(ctx, plan.Entry); err != nil {
		return was, err
	}
	was.own, was.report, _ = w.Manifests.ReadWithReport(plan.Manifest.Key)
	if w.goal.Found.Revision != "" {
		inUse, _ := w.Plan(ctx, w.goal.Found, plan.Project)
		was.inUse = inUse.Manifest
	}
	// The lease comes first, so that what is found ready stays so until the switch.
	if was.own.Format == 0 || slices.ContainsFunc(was.own.Generations(), func(id string) bool { return w.Lease(ctx, id) != nil }) {
		return was, nil
	}
	_, was.standing = w.weigh(ctx, plan.Entry, plan.Project)
	if !w.goal.NoProbe && !w.MayRunFrom(plan.Entry, was.own.Generation) {
		was.standing = unusable
	}
	if was.standing == otherThanAsked && was.own.Proof != nil && w.goal.NoProbe {
		return was, fault.New(fault.Conflict, "would-lose-proof", "%s is proven as it stands, and nothing unproven may take its place", plan.Entry.Name).
			WithHint("Leave out --no-probe.")
	}
	return was, nil
}

func (w *work) weigh(ctx context.Context, entry server.Entry, project string) (manifest.Manifest, standing) {
	plan, state := w.Plan(ctx, entry, project)
	goal, published := w.goal, plan.Manifest
	proven := state.Status == launch.Prepared || goal.NoProbe && state.Status == launch.Configured && state.Error == nil
	trusted := goal.Redo == RedoMissing
	switch {
	case !proven || published.Format == 0 || w.awaitsRelease(published) || !trusted && (goal.Redo != RedoDamaged || !w.LooksIntact(ctx, published)):
		return published, unusable
	case !trusted && installations.ImageLost(ctx, entry.Definition.Installation, published.Runtime):
		return published, unusable
	case !w.isAsAsked(entry, published):
		return published, otherThanAsked
	case installations.RuntimeReplaced(published.Runtime) && (!goal.NoProbe || state.Status != launch.Prepared):
		return published, unusable
	case entry.Definition.Installation == nil && !entry.Definition.IsRemote() && !goal.NoProbe && !trusted:
		return published, unconfirmed
	}
	return published, sufficient
}

func (w *work) isAsAsked(entry server.Entry, published manifest.Manifest) bool {
	goal := w.goal
	if goal.Lock != "" && goal.Lock != published.Lock || !w.installer.Origin.Supplied(published.Program) {
		return false
	}
	if entry.Definition.Installation != nil && goal.Runtime != "" && (!published.RuntimeChosen || !installations.RuntimeAnswers(published.Runtime, goal.Runtime)) {
		return false
	}
	index := published.Index
	return index == nil || goal.Settings.Over(index.Settings).Equal(index.Settings)
}
