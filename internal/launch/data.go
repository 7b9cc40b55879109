package launch

import (
	"context"
	"os"
	"slices"

	"github.com/mcpprep/mcpprep/generations/data"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/scratch"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Data returns the place of a server's ${data} and its snapshots.
func (l Launcher) Data(entry server.Entry) data.Place { return data.At(l.DataDir(entry)) }

// UsesData reports whether a server is told of its ${data}.
func UsesData(definition server.Definition) bool {
	return definition.WithGraphPath().Uses(server.DataPlaceholder)
}

// LockData waits until nobody else copies or moves a server's data, and settles a rollback that was cut short.
func (l Launcher) LockData(ctx context.Context, entry server.Entry) (*data.Held, error) {
	held, err := l.Data(entry).Hold(ctx)
	if err != nil {
		return nil, err
	}
	if err := l.SettleData(ctx, entry, held); err != nil {
		held.Close()
		return nil, err
	}
	return held, nil
}

// Vacate makes sure that no server is running on an entry's data, or from its installations. None starts until the file is closed.
func (l Launcher) Vacate(ctx context.Context, entry server.Entry, held *data.Held) (*os.File, error) {
	return held.Vacate(ctx, each(l.Installations(entry), l.Store.Root)...)
}

// SettleData brings back the snapshot that a rollback meant to, if that rollback's switch has happened.
func (l Launcher) SettleData(ctx context.Context, entry server.Entry, held *data.Held) error {
	restore, pending := held.Pending()
	if !pending {
		return nil
	}
	history, err := l.Catalog.History(ctx, entry.Scope, entry.Name)
	if err != nil {
		return err
	}
	next := slices.IndexFunc(history, func(row server.Entry) bool { return row.Sequence == restore.After }) - 1
	if restore.From == restore.To || next >= 0 && history[next].Cause == server.CauseRollback && history[next].Revision == restore.To {
		if history[0].Revision == restore.To {
			if _, err := l.LeaveDataBeside(ctx, history[0]); err != nil {
				return err
			}
		}
		return held.Finish(restore)
	}
	return held.Abandon()
}

// takeData returns a launch's ${data}. If that is the real one, it marks it as in use.
func (l Launcher) takeData(ctx context.Context, launch *Launch, entry server.Entry, options Options) (dir string, err error) {
	switch {
	case options.Scratch && options.Data != "":
		return options.Data, nil
	case options.Scratch:
		if launch.scratch, err = scratch.New("data"); err != nil {
			return "", err
		}
		return launch.scratch.Path, nil
	case entry.Definition.IsRemote():
		return l.DataDir(entry), nil
	}
	place := data.At(l.claimData(ctx, entry))
	if launch.running, err = place.Use(ctx); err == nil {
		err = l.checkData(ctx, entry, place)
	}
	if err == nil && UsesData(entry.Definition) {
		// On a read-only or full disk the server may still have something to offer.
		_ = os.MkdirAll(place.Dir(), 0o700)
	}
	if err == nil {
		err = l.takeDataBeside(ctx, launch, entry, place.Dir())
	}
	return place.Dir(), err
}

// checkData makes sure that the data is what goes with the entry.
func (l Launcher) checkData(ctx context.Context, entry server.Entry, place data.Place) error {
	if _, pending := place.Pending(); pending {
		held, err := l.LockData(ctx, entry)
		if err != nil {
			return err
		}
		held.Close()
	}
	// A plan that was made before a rollback would undo it, by migrating the data again.
	last, found := place.Restored()
	if !found || last.From != entry.Revision || last.To == entry.Revision {
		return nil
	}
	current, err := l.Catalog.Get(ctx, entry.Scope, entry.Name)
	if err == nil && current.Revision == last.To {
		return fault.New(fault.Busy, "rolled-back", "%s was rolled back with its data, which the newer release may not touch", entry.Name).
			WithHint("Start it again, or restart the gateway that serves it.")
	}
	return err
}

// SnapshotFor returns the data to go back to with a revision. One that was left by an edit, with
// no switch, has no snapshot of its own; that of the next revision with the same code will do.
func (l Launcher) SnapshotFor(ctx context.Context, entry server.Entry) (data.Snapshot, bool) {
	place := l.Data(entry)
	if snapshot, found := place.Snapshot(entry.Revision); found {
		return snapshot, true
	}
	history, _ := l.Catalog.History(ctx, entry.Scope, entry.Name)
	at := slices.IndexFunc(history, func(row server.Entry) bool { return row.Revision == entry.Revision })
	for at--; at >= 0 && history[at].Cause == server.CauseConfigure && history[at].Definition.Release() == entry.Definition.Release(); at-- {
		if snapshot, found := place.Snapshot(history[at].Revision); found {
			return snapshot, true
		}
	}
	return data.Snapshot{}, false
}

// CollectSnapshots reports the snapshots of all revisions but the kept ones, and deletes them if told to.
func (l Launcher) CollectSnapshots(kept []server.Entry, remove bool, report func(path string, bytes int64)) error {
	dirs := map[string]bool{}
	for _, entry := range kept {
		own, _ := l.Data(entry).Snapshot(entry.Revision) // which a switch may be making just now
		dirs[own.Dir] = true
	}
	return data.Collect(l.Home.DataRoot, dirs, remove, report)
}

// StandIns is ReadInputs for a start that has no network and must not need secrets: what is missing gets a made-up value.
func (l Launcher) StandIns(ctx context.Context, plan Plan) *Inputs {
	if inputs, err := l.ReadInputs(ctx, plan); err == nil {
		return &inputs
	}
	definition, values := plan.Entry.Definition, variables{}
	for _, name := range declared(definition) {
		if value := os.Getenv(name); value != "" {
			values[name] = value
		} else if !slices.Contains(definition.OptionalEnvVars, name) && definition.Env[name] == "" {
			values[name] = "stand-in"
		}
	}
	return &Inputs{variables: values, secrets: values.secrets()}
}
