package custody

import (
	"context"
	"strings"

	"github.com/mcpprep/mcpprep/generations/beside"
	"github.com/mcpprep/mcpprep/generations/data"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
)

// CopyAhead copies the data for a switch to next while that is installed and probed.
func (g *Guard) CopyAhead(ctx context.Context, next server.Entry) {
	if g.Found.Revision != "" && g.Found.Revision != next.Revision && launch.UsesData(next.Definition) {
		g.Defer(g.Data(next).CopyAhead(ctx))
	}
}

// KeepSnapshot keeps the way back for the revision that the name leaves for next. It reports whether the data can't be copied.
func (g *Guard) KeepSnapshot(ctx context.Context, next server.Entry) (uncopyable bool, err error) {
	left, err := g.leaving(ctx, next)
	if left == "" {
		return false, err
	}
	omitted, err := g.data.Keep(ctx, left)
	if len(omitted) > 0 {
		g.Warn("in the snapshot of its data, " + strings.Join(omitted, "; "))
	}
	return g.excuse(ctx, err)
}

// RehearseSnapshot is KeepSnapshot up to keeping the copy, which KeepSnapshot then has only to bring up to date.
func (g *Guard) RehearseSnapshot(ctx context.Context, next server.Entry) (uncopyable bool, err error) {
	left, err := g.leaving(ctx, next)
	if left == "" {
		return false, err
	}
	_, _, err = g.data.Lend(ctx, g.data.Dir())
	return g.excuse(ctx, err)
}

func (g *Guard) excuse(ctx context.Context, err error) (uncopyable bool, _ error) {
	if err == nil && beside.TooLarge(g.Store, g.ProgramOf(ctx, g.Found).Generation) {
		g.Warn("beside its code, " + data.ErrTooLarge.Error() + ", and each new installation needs a copy; have it store them in ${data}")
		return true, nil
	}
	if !data.Uncopyable(err) {
		return false, err
	}
	g.Warn("no snapshot of its data is kept for a rollback: " + err.Error())
	return true, nil
}

// leaving locks the data, and returns the revision that last ran on it, if that is not next.
func (g *Guard) leaving(ctx context.Context, next server.Entry) (revision string, err error) {
	left := g.Found
	if left.Revision == "" || !launch.UsesData(left.Definition) && !launch.UsesData(next.Definition) && !beside.Holds(g.Store, g.ProgramOf(ctx, left).Generation) {
		return "", nil
	}
	held, err := g.lockData(ctx, next)
	if err != nil {
		return "", err
	}
	history, stale := g.history(ctx)
	if stale != nil {
		return "", nil //nolint:nilerr // another job got there first, and its snapshot is the true one
	}
	if next.Revision == left.Revision {
		// An edit takes a name to another release with no switch, and its first build is then the last chance for a snapshot.
		if len(history) < 2 || history[1].Cause == server.CauseRemove || g.HasProof(left) {
			return "", nil
		}
		left = history[1]
		if snapshot, kept := g.Data(g.Found).Snapshot(left.Revision); kept && snapshot.Taken.After(left.Time) {
			return "", nil
		}
	}
	if g.DataDir(left) != held.Dir() {
		return "", nil
	}
	return left.Revision, nil
}

// history fails if the name has changed since the goal was made.
func (g *Guard) history(ctx context.Context) ([]server.Entry, error) {
	history, err := g.Catalog.History(ctx, g.Found.Scope, g.Found.Name)
	if err == nil && history[0].Revision != g.Found.Revision {
		err = server.StaleRevision(history[0])
	}
	return history, err
}
