package preparation

import (
	"context"

	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/jobs"
	"github.com/mcpprep/mcpprep/preparation/step"
)

// revert switches to an earlier revision. It builds nothing, so it won't trade a server that runs for one that can't.
func (w *work) revert(ctx context.Context) jobs.Result {
	target := w.goal.Wanted
	plan, err := w.leaseEarlier(ctx)
	var aside string
	if err == nil {
		aside, err = w.data.GoBack(ctx, plan, w.goal.RestoreData, func() error { return w.switchTo(ctx, target, server.Registry{}) })
	}
	if err != nil {
		return jobs.Failure(target.Name, "", err)
	}
	outcome := jobs.OutcomePublished
	if target.Revision == w.goal.Found.Revision && !w.goal.RestoreData {
		outcome = jobs.OutcomeUnchanged
	}
	result := Reverted(w.Launcher, plan, outcome)
	result.Confinement = w.rightsOf(plan)
	result.Warnings, result.SetAside = w.Warnings, aside
	return result
}

// Reverted is the result of a rollback to a plan's revision.
func Reverted(l launch.Launcher, plan launch.Plan, outcome jobs.Outcome) jobs.Result {
	w := work{Work: &step.Work{Launcher: l, Timings: []string{"revision " + digest.Short(plan.Entry.Revision)}}}
	plan.Entry.Definition.Confine = nil // Wording a policy takes a goal.
	return w.result(plan.Entry, plan.Manifest, outcome)
}

// leaseEarlier keeps clean-up from taking what the name is about to run from.
func (w *work) leaseEarlier(ctx context.Context) (launch.Plan, error) {
	target := w.goal.Wanted
	plan, then := w.Plan(ctx, target, w.goal.Project)
	for _, id := range plan.Manifest.Generations() {
		if err := w.Lease(ctx, id); err != nil && then.Status.Runnable() {
			return plan, err
		}
	}
	_, now := w.Plan(ctx, w.goal.Found, w.goal.Project)
	// An index server's indexes may all be in other projects.
	if !now.Status.Runnable() || then.Status.Runnable() || target.Definition.IsIndexed() && w.HasProof(target) {
		return plan, nil
	}
	problem := fault.New(fault.NotPrepared, then.Error.Reason, "revision %s can't run: %s", digest.Short(target.Revision), then.Error.Message)
	if rebuild, exact := server.Rebuild(target); exact {
		return plan, problem.WithHint("Build it again with: %s", rebuild.With())
	}
	return plan, problem.WithHint("Choose another with --to; mcpprep history %s lists them.", target.Name)
}
