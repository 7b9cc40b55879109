package preparation

import (
	"context"
	"slices"

	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/catalog"
	"github.com/mcpprep/mcpprep/internal/confine"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/jobs"
	"github.com/mcpprep/mcpprep/preparation/probe"
	"github.com/mcpprep/mcpprep/preparation/trial"
)

// A release that no person has asked for is in quarantine: it is installed, indexed, probed and
// tried confined. It gets the server's own rights only when nothing holds it any more.

const needsAccess = string(catalog.NeedsAccess)

func needsQuarantine(goal Goal) bool {
	return goal.Cause == server.CauseAuto && !trial.InContainer(goal.Wanted.Definition) && confine.Policy{Files: true}.Check() == nil
}

// awaitsRelease reports whether a manifest has passed only in quarantine, and the goal is to give it rights.
func (w *work) awaitsRelease(published manifest.Manifest) bool {
	return published.Proof != nil && published.Proof.Quarantined && !w.Quarantine
}

// checkAsksNoMore keeps a source's release from giving itself a variable or, by a setting or an argument, a path.
func (w *work) checkAsksNoMore(entry server.Entry) error {
	was, is := w.goal.Found.Definition, entry.Definition
	if w.Quarantine && (!slices.Equal(launch.VariableNames(was), launch.VariableNames(is)) || !slices.Equal(was.Args, is.Args)) {
		return fault.New(fault.Failed, needsAccess, "it asks for the variables %q and the arguments %q", launch.VariableNames(is), is.Args)
	}
	return nil
}

// excuse gives a failed start or indexer the reason needsAccess if the quarantine may be its whole cause.
func (w *work) excuse(ctx context.Context, err error, inUse launch.Plan) error {
	problem := fault.From(err)
	if !w.Quarantine || ctx.Err() != nil || problem == nil || problem.Code != fault.Failed || probe.PortWasTaken(problem) {
		return err
	}
	if confine.ShowsRefusal(problem.Message+problem.Output) || launch.NamesOwnHome(problem.Message+problem.Output) || w.hinders(ctx, inUse) {
		return fault.New(fault.Failed, needsAccess, "%s", problem.Message)
	}
	return err
}

// hinders reports whether the release in use fails in quarantine, or lists other tools there, and only there.
func (w *work) hinders(ctx context.Context, inUse launch.Plan) bool {
	if inUse.Manifest.Proof == nil {
		return false
	}
	step := w.Begin("probe")
	defer step.End()
	step.Note("starting the release in use, to compare")
	listed := func(quarantine bool) string {
		launcher := w.Launcher
		launcher.Quarantine = quarantine
		report, err := probe.Plan(ctx, launcher, inUse, nil, step)
		if err != nil {
			return ""
		}
		return server.ToolsDigest(report.Tools)
	}
	confined := listed(true)
	return confined != inUse.Manifest.Proof.ToolsDigest && confined != listed(false)
}

// prove is probe, for a release in quarantine, on its way out or never there.
func (w *work) prove(ctx context.Context, plan launch.Plan, inputs *launch.Inputs, was existing) (built, error) {
	switch {
	case w.Quarantine:
		return w.probeInQuarantine(ctx, plan, inputs, was)
	case !w.awaitsRelease(was.own) || w.goal.NoProbe:
		return w.probe(ctx, plan, inputs, was)
	}
	written, err := w.Store.UserData(plan.Manifest.Generation)
	unused := err == nil && len(written) == 0
	proven, err := w.probe(ctx, plan, inputs, was)
	if recipe := plan.Entry.Definition.Installation; err != nil && ctx.Err() == nil && recipe.AllowScripts && !w.goal.Unattended && !plan.Entry.Definition.IsIndexed() {
		// A script may have passed over what it was refused, and now a person has asked.
		w.installer.Rebuild = true
		if plan.Manifest.Program, err = w.install(ctx, plan.Entry, was); err != nil {
			return built{}, err
		}
		return w.probe(ctx, plan, inputs, was)
	}
	if err == nil && unused { // what the second probe wrote is no more the user's than the first's
		err = w.Store.NoteProbed(ctx, plan.Manifest.Generation)
	}
	return proven, err
}

// probeInQuarantine doesn't lay to a release what the quarantine did to it.
func (w *work) probeInQuarantine(ctx context.Context, plan launch.Plan, inputs *launch.Inputs, was existing) (built, error) {
	inUse, fresh := launch.Plan{Entry: w.goal.Found, Project: plan.Project, Manifest: was.inUse}, w.installer.Unproven
	proven, err := w.probe(ctx, plan, inputs, was)
	if err != nil {
		return proven, w.excuse(ctx, err, inUse)
	}
	if pinned := was.inUse.Proof; pinned != nil && pinned.ToolsDigest != proven.Manifest.Proof.ToolsDigest && w.hinders(ctx, inUse) {
		w.installer.Unproven = fresh
		return proven, fault.New(fault.Failed, needsAccess, "confined, it lists other tools, and so does the release in use")
	}
	proven.Manifest.Proof.Quarantined, proven.fresh = true, fresh
	return proven, nil
}

// leaveQuarantine probes as the server will run what has passed only confined.
func (w *work) leaveQuarantine(ctx context.Context, builds []built) (err error) {
	w.Quarantine = false
	for i, b := range builds {
		if w.awaitsRelease(b.Manifest) {
			w.installer.Unproven = b.fresh
			if builds[i], err = w.prove(ctx, b.Plan, b.Inputs, existing{own: b.Manifest, inUse: b.InUse}); err != nil {
				return err
			}
		}
	}
	return nil
}

// holdOrFail ends a goal that went wrong. Approving a release that lacked access builds it with the user's rights.
func (w *work) holdOrFail(ctx context.Context, entry server.Entry, project string, cause error) jobs.Result {
	if !fault.HasReason(cause, needsAccess) {
		return w.failure(entry, cause)
	}
	held := &catalog.Held{Version: entry.Definition.Release(), Definition: entry.Definition, Reason: catalog.NeedsAccess, ToolsDigest: server.ToolsDigest(nil)}
	// Nobody has seen its tools, so approving it accepts only those in use.
	if plan, _ := w.Plan(ctx, w.goal.Found, project); plan.Manifest.Proof != nil {
		held.ToolsDigest = plan.Manifest.Proof.ToolsDigest
	}
	err := w.Observer.Confirm()
	if err == nil {
		err = w.Catalog.Note(ctx, w.goal.Found, func(t *catalog.Tracking) { t.Held = held })
	}
	if err != nil {
		return w.failure(entry, err)
	}
	w.Warn(cause.Error(), awaitsApproval(entry.Name, held.Reason))
	return jobs.Result{Name: entry.Name, Version: entry.Definition.Version(), Outcome: jobs.OutcomeHeld, Summary: w.stays(), Warnings: w.Warnings}
}
