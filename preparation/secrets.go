package preparation

import (
	"cmp"
	"context"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation/lockfile"
)

// guardSecrets comes before anything is started with an entry.
func (w *work) guardSecrets(ctx context.Context, entry server.Entry) error {
	goal := w.goal
	change := launch.Change{
		Found: goal.Found, Wanted: entry, Project: goal.Project, Sender: cmp.Or(w.sender, goal.Sender),
		Registry: w.installer.Origin.Registry, NamesRegistry: goal.MoveTo != "" || !goal.Registry.IsZero(),
	}
	if goal.Cause == server.CauseSync {
		change.Sender, change.Own = cmp.Or(change.Sender, "the lock file"), lockfile.Own(ctx, w.Launcher, goal.Found)
	}
	if goal.Redo == RedoNothing {
		earlier, _ := w.Plan(ctx, entry, goal.Project)
		change.Registry = earlier.Manifest.Registry
	}
	err := w.GuardSecrets(ctx, change)
	switch {
	case !fault.HasReason(err, "secret-withheld"):
		return err
	case w.sender != "":
		return fault.From(err).WithHint("%s\nDo that on the host, then send the job again.", fault.From(err).Hint)
	}
	return fault.From(err).WithHint("%s\nThen: %s", fault.From(err).Hint, cmp.Or(goal.Again, "the same command again"))
}
