// Package custody sees a server's data through a switch: it tries a new release on a copy, keeps a snapshot
// for the old one, moves what lies beside the code, and brings a snapshot back with a rollback.
package custody

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/mcpprep/mcpprep/generations/beside"
	"github.com/mcpprep/mcpprep/generations/data"
	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation/step"
	"github.com/mcpprep/mcpprep/preparation/trial"
)

// Guard looks after the data for one goal.
type Guard struct {
	*step.Work
	// Found is the entry as it stands, or zero for a new name.
	Found server.Entry

	// data is nil until lockData.
	data *data.Held
}

// Build is a release that has passed its probe on empty data.
type Build struct {
	launch.Plan
	// InUse is what the name runs now, or zero.
	InUse manifest.Manifest
	// Inputs are those of its probe, if it had one just now.
	Inputs *launch.Inputs
}

// lockData holds an entry's data to the end of the goal.
func (g *Guard) lockData(ctx context.Context, entry server.Entry) (_ *data.Held, err error) {
	if g.data == nil {
		if g.data, err = g.LockData(ctx, entry); err == nil {
			g.Defer(g.data.Close)
		}
	}
	return g.data, err
}

// Try fails a new release that doesn't start on the server's data. If that is an earlier
// revision with a snapshot, it calls publish first, so that a rollback finds it built.
func (g *Guard) Try(ctx context.Context, b Build, publish func() error) error {
	switches := b.Entry.Revision != g.Found.Revision
	isNew := switches || b.InUse.Proof == nil || b.InUse.Generation != b.Manifest.Generation
	if !isNew {
		return nil
	}
	isBeside := g.HasDataBeside(ctx, b.Plan)
	if !isBeside && !launch.UsesData(b.Entry.Definition) {
		return nil
	}
	held, err := g.lockData(ctx, b.Entry)
	if err != nil || held.Empty() && !isBeside {
		return err
	}
	step := g.Begin("probe")
	defer step.End()
	step.Note("starting it on a copy of its data, without a network")
	verdict, err := trial.Trial{Launcher: g.Launcher, Data: held, Plan: b.Plan, Inputs: b.Inputs, Log: step, Kept: switches}.Run(ctx)
	if verdict.Failure != nil && b.InUse.Proof != nil {
		// What stops the release in use too, such as its own lock file, says nothing of the new one. Nor may it stop a repair.
		inUse := launch.Plan{Entry: g.Found, Project: b.Project, Manifest: b.InUse}
		var control trial.Verdict
		if control, err = (trial.Trial{Launcher: g.Launcher, Data: held, Plan: inUse, Log: step}).Run(ctx); control.Failure != nil || !switches && !control.Started() {
			verdict.Failure, verdict.Untried = nil, "it doesn't start on a copy without a network, and neither does the release in use"
		}
	}
	g.warnOfTrial(verdict)
	if err == nil && verdict.Failure != nil {
		problem := trial.Problem(release(b.Entry), verdict.Failure)
		if _, kept := g.SnapshotFor(ctx, b.Entry); kept && switches && !isBeside && publish() == nil {
			return problem.WithHint("Your data is untouched. To set it aside, and go on with what that release had: %s", rollbackWithData(b.Entry))
		}
		return problem.WithHint("Your data is untouched. Wait for a release that reads it, or move it out of %s to start afresh.", g.whereData(b.Entry))
	}
	if verdict.Started() {
		step.Count("tried on its data")
	}
	return err
}

func rollbackWithData(entry server.Entry) string {
	return fmt.Sprintf("mcpprep rollback %s --to %s --data", entry.Name, digest.Short(entry.Revision))
}

func (g *Guard) whereData(entry server.Entry) string {
	return cmp.Or(strings.Join(g.PlacesOfData(entry), " and "), g.DataDir(entry))
}

func (g *Guard) warnOfTrial(verdict trial.Verdict) {
	if verdict.Untried != "" {
		g.Warn("it was not tried on its data: " + verdict.Untried)
	} else if len(verdict.Omitted) > 0 {
		g.Warn("in the copy of its data that it was tried on, " + strings.Join(verdict.Omitted, "; "))
	}
}

func release(entry server.Entry) string {
	return cmp.Or(entry.Definition.Version(), "revision "+digest.Short(entry.Revision))
}

// Follow comes just before a switch. If that never happens, the next start takes the data back.
func (g *Guard) Follow(ctx context.Context, to launch.Plan) error {
	var inUse manifest.Manifest
	if g.Found.Revision != "" {
		inUse.Program = g.ProgramOf(ctx, g.Found)
	}
	notes, err := g.FollowData(ctx, launch.Plan{Entry: g.Found, Manifest: inUse}, to)
	g.Warn(notes...)
	return err
}

// Clashes returns the files beside the code in use that can't simply follow to a build's.
func (g *Guard) Clashes(b Build) []string {
	from, to := b.InUse.Generation, b.Manifest.Generation
	if from == "" || to == "" || from == to || g.DataDir(g.Found) != g.DataDir(b.Entry) {
		return nil
	}
	return beside.Clashes(g.Store, from, to)
}
