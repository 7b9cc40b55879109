package custody

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/generations/data"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation/trial"
)

// GoBack calls commit, which switches to an earlier revision. That gets its snapshot if restore asks for it, or if it
// doesn't start on today's data. GoBack returns where the newer data was set aside, if it was.
func (g *Guard) GoBack(ctx context.Context, plan launch.Plan, restore bool, commit func() error) (aside string, err error) {
	if err := g.refuseDamaged(ctx, plan); err != nil {
		return "", err
	}
	target, isBeside := plan.Entry, g.HasDataBeside(ctx, plan)
	if !launch.UsesData(target.Definition) && !restore && !isBeside {
		return "", g.switchAlone(ctx, plan, commit)
	}
	held, err := g.lockData(ctx, target)
	if err != nil {
		return "", err
	}
	snapshot, kept := g.SnapshotFor(ctx, target)
	if restore && !kept {
		return "", fault.New(fault.NotFound, "no-snapshot", "no data was kept for %s %s", target.Name, release(target)).
			WithHint("Leave out --data to go back with today's.")
	}
	if restore && g.StuckBeside(ctx, plan) {
		if !launch.UsesData(target.Definition) {
			return "", fault.New(fault.NotFound, "no-snapshot", "%s %s runs from the installation in use, so no earlier files were kept for it", target.Name, release(target)).
				WithHint("Leave out --data to go back with today's.")
		}
		g.Warn("the files beside its code stay as they are, since it runs from the same installation")
	}
	if !restore && target.Revision != g.Found.Revision && (isBeside || !held.Empty()) {
		if restore, err = g.needsSnapshot(ctx, plan, snapshot); err != nil {
			return "", err
		}
	}
	if restore {
		return g.switchWith(ctx, target, snapshot, commit)
	}
	if _, err := g.KeepSnapshot(ctx, target); err != nil {
		return "", err
	}
	return "", g.switchAlone(ctx, plan, commit)
}

// refuseDamaged comes before the trial, which would blame the damage on the missing network.
func (g *Guard) refuseDamaged(ctx context.Context, earlier launch.Plan) error {
	id := earlier.Manifest.Generation
	if id == "" || id == g.ProgramOf(ctx, g.Found).Generation || !g.Store.Complete(id) || g.Store.LooksIntact(ctx, id) {
		return nil
	}
	rebuild, _ := server.Rebuild(earlier.Entry)
	return fault.New(fault.NotPrepared, "damaged-generation", "the installation of %s is damaged", release(earlier.Entry)).
		WithHint("Build it again with: %s", rebuild.With())
}

func (g *Guard) switchAlone(ctx context.Context, plan launch.Plan, commit func() error) error {
	if err := g.Observer.Confirm(); err != nil {
		return err
	}
	if err := g.Follow(ctx, plan); err != nil {
		return err
	}
	return commit()
}

// needsSnapshot reports whether an earlier release fails on today's data, and starts on its snapshot. That may be zero.
func (g *Guard) needsSnapshot(ctx context.Context, plan launch.Plan, snapshot data.Snapshot) (bool, error) {
	step := g.Begin("probe")
	defer step.End()
	earlier := trial.Trial{Launcher: g.Launcher, Data: g.data, Plan: plan, Inputs: g.StandIns(ctx, plan), Log: step}
	if snapshot.Dir == "" {
		today, err := earlier.Run(ctx)
		if g.warnOfTrial(today); err == nil && today.Failure != nil {
			err = trial.Problem(release(plan.Entry), today.Failure).
				WithHint("No snapshot of its data is kept. To go back all the same, move the files out of %s first.", g.whereData(plan.Entry))
		}
		return false, err
	}
	today, err := earlier.On(ctx, g.data.Dir())
	if err == nil && today.Failure != nil {
		var then trial.Verdict
		if then, err = earlier.On(ctx, snapshot.Dir); err == nil && then.Started() {
			g.Warn(release(plan.Entry) + " doesn't start on today's data")
			return true, nil
		}
		today.Untried = "without a network or its secrets, it starts neither on today's nor on its snapshot"
	}
	if g.warnOfTrial(today); today.Untried != "" {
		g.Warn("if it can't read today's data: " + rollbackWithData(plan.Entry))
	}
	return false, err
}

// switchWith makes the switch the commit point of the data too.
func (g *Guard) switchWith(ctx context.Context, target server.Entry, snapshot data.Snapshot, commit func() error) (aside string, err error) {
	vacant, err := g.Vacate(ctx, target, g.data)
	if err != nil {
		return "", err
	}
	defer vacant.Close()
	history, err := g.history(ctx)
	if err != nil {
		return "", err
	}
	if err := g.Observer.Confirm(); err != nil {
		return "", err
	}
	wasEmpty := g.data.Empty()
	linked, _ := os.Readlink(g.data.Dir())
	if aside, err = g.data.Intend(data.Restore{From: g.Found.Revision, To: target.Revision, After: history[0].Sequence}, snapshot); err != nil {
		return "", err
	}
	if err := commit(); err != nil {
		return "", err // whoever next needs the data drops the note
	}
	leftBeside, _ := g.LeaveDataBeside(context.WithoutCancel(ctx), target) // settling tries again
	if err := g.SettleData(context.WithoutCancel(ctx), target, g.data); err != nil {
		g.Warn("its data could not be moved yet, which its next start does: " + err.Error())
	}
	back := "its data is back as it was on " + snapshot.Taken.Local().Format(time.DateTime)
	if wasEmpty {
		aside = ""
	}
	places := slices.DeleteFunc([]string{aside, leftBeside}, func(dir string) bool { return dir == "" })
	if len(places) > 0 {
		back += "; the newer data is set aside in " + strings.Join(places, " and ")
	}
	if g.Warn(back); linked != "" {
		g.Warn(g.data.Dir() + " was a link to " + linked + ", and is now a directory of its own")
	}
	return cmp.Or(aside, leftBeside), nil
}
