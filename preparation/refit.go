package preparation

import (
	"context"

	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
)

// refitEarlier gives the target of a rollback another runtime, if its own has gone since and the name runs again.
// It keeps the installation where that suits any Node.js, and else builds the same tree from its lock.
func (w *work) refitEarlier(ctx context.Context) error {
	target, project := w.goal.Wanted, w.goal.Project
	_, then := w.Plan(ctx, target, project)
	if then.Status.Runnable() || then.Error.Reason != "missing-runtime" && then.Error.Reason != "runtime-changed" {
		return nil
	}
	inUse, now := w.Plan(ctx, w.goal.Found, project)
	if !now.Status.Runnable() {
		return nil
	}
	refit := Engine{Launcher: w.Launcher}.begin(Goal{Found: target, Wanted: target, Place: w.goal.Place}, w.Observer)
	defer refit.end()
	plan, _ := w.Plan(ctx, target, project)
	plan.Manifest.Key = manifest.KeyOf(target, project)
	was, err := refit.look(ctx, plan)
	if err != nil || was.standing == sufficient {
		return err
	}
	was.own.Program, refit.installer.Origin.Registry = plan.Manifest.Program, plan.Manifest.Registry
	if own, current := &was.own, inUse.Manifest; own.Runtime.Name == "node" && current.Runtime.Name == "node" && !own.Native {
		own.Runtime, own.RuntimeChosen = current.Runtime, current.RuntimeChosen
	}
	if plan.Manifest.Program, err = refit.install(ctx, target, was); err != nil {
		return err
	}
	w.Warn("its runtime is gone, so it now runs on " + plan.Manifest.Runtime.Name + " " + plan.Manifest.Runtime.Version)
	refitted := was.with(plan, server.Report{})
	if inputs, unread := w.ReadInputs(ctx, plan); unread == nil {
		if refitted, err = refit.probe(ctx, plan, &inputs, was); err != nil {
			return err
		}
	} else { // A rollback needs no secret.
		refitted.Manifest.Proof, refit.installer.Unproven = nil, nil
		w.Warn("it was not probed there: " + fault.From(unread).Message)
	}
	return w.Manifests.Publish(refitted.Manifest, refitted.report)
}
