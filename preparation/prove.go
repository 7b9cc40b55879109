package preparation

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/indexes"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation/probe"
	"github.com/mcpprep/mcpprep/preparation/step"
)

// probe starts the plan's server, and returns the plan with its proof.
func (w *work) probe(ctx context.Context, plan launch.Plan, inputs *launch.Inputs, was existing) (built, error) {
	fresh := w.installer.Unproven
	if w.goal.NoProbe {
		w.installer.Unproven = nil
		return was.with(plan, server.Report{}), nil
	}
	step := w.Begin("probe")
	defer step.End()
	plan.Manifest.Proof = cmp.Or(was.own.Proof, was.inUse.Proof) // tools that are in use already are judged mildly
	plan, report, err := w.probeEachWay(ctx, step, plan, inputs)
	if err != nil {
		return built{}, w.advice.Probe(ctx, plan, inputs, err)
	}
	if _, err := indexes.Judge(plan.Entry.Definition, plan.Project, report.Health); err != nil {
		return built{}, err
	}
	report.Health = nil // it may hold the user's data, and nothing needs it later
	proof := manifest.Proof{Protocol: report.Protocol, Tools: len(report.Tools), ToolsDigest: server.ToolsDigest(report.Tools), Apps: report.Apps}
	plan.Manifest.Proof = &proof
	w.Warn(report.Warnings...)
	step.Count("probed")
	if was.standing == unconfirmed && proof.Confirms(*was.own.Proof) && plan.Manifest.Entry.Command == was.own.Entry.Command {
		w.warnIfStale(ctx, was.own)
		return was.keep(plan), nil
	}
	if w.installer.Unproven = nil; fresh != nil {
		err = w.Store.NoteProbed(ctx, fresh.ID)
	}
	return was.with(plan, report), err
}

// probeEachWay starts a Node program through its link, as npx does, and by its real path if it exits then.
// Programs tell by argv[1] whether they were started or imported, in both ways. It returns the plan that works.
func (w *work) probeEachWay(ctx context.Context, step *step.Step, plan launch.Plan, inputs *launch.Inputs) (launch.Plan, server.Report, error) {
	linked, hasLink := w.throughLink(plan)
	report, err := probe.Plan(ctx, w.Launcher, linked, inputs, step)
	if !hasLink || !fault.HasReason(err, "probe-exited") {
		return linked, report, err
	}
	step.Note("it exited, so it is started again by its real path")
	report, again := probe.Plan(ctx, w.Launcher, plan, inputs, step)
	// A program that didn't take itself for started says nothing; the other way tells what is wrong.
	if fault.HasReason(again, "probe-exited") && fault.From(err).Output != "" {
		return plan, report, err
	}
	return plan, report, again
}

func (w *work) throughLink(plan launch.Plan) (launch.Plan, bool) {
	recipe, args := plan.Entry.Definition.Installation, plan.Manifest.Entry.Args
	if recipe == nil || len(args) == 0 {
		return plan, false
	}
	link := installations.BinLink(*recipe, w.Store.Dir(plan.Manifest.Generation))
	if link != "" {
		plan.Manifest.Entry.Args = append(slices.Clone(args[:len(args)-1]), manifest.InstallationDir+"/"+link)
	}
	return plan, link != ""
}
