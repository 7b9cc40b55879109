package launch

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/mcpprep/mcpprep/generations"
	"github.com/mcpprep/mcpprep/generations/beside"
	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Keeper returns what looks after the files that a server writes beside its code.
func (l Launcher) Keeper(entry server.Entry) beside.Keeper {
	return l.keeperNamed(filepath.Base(l.DataDir(entry)))
}

func (l Launcher) keeperNamed(name string) beside.Keeper {
	return beside.Keeper{Store: l.Store, Name: name, DataRoot: l.Home.DataRoot}
}

// WritesBeside reports whether a server can write to its installation. A container can't.
func WritesBeside(definition server.Definition) bool {
	return definition.Installation != nil && definition.Installation.Type != "oci"
}

// takeDataBeside is the last step before a real start. It is here that data follows a
// switch that no job made, and that an old process's last writes arrive.
func (l Launcher) takeDataBeside(ctx context.Context, launch *Launch, entry server.Entry, dataDir string) error {
	if !WritesBeside(entry.Definition) || len(launch.leases) == 0 {
		return nil
	}
	keeper, installation := l.keeperNamed(filepath.Base(dataDir)), launch.leases[0]
	running, err := keeper.Start(ctx, installation.ID)
	if err == nil {
		installation.Attach(running)
		err = l.joinGraph(ctx, entry, installation.ID, keeper)
	}
	return cantFollow(entry, err)
}

func cantFollow(entry server.Entry, err error) error {
	if err == nil || fault.Is(err, fault.Busy) {
		return err
	}
	return fault.New(fault.Failed, "data-not-copied", "the files that %s wrote beside its code can't follow it: %w", entry.Name, err).
		WithHint("They are as they were. Correct that, and try again.")
}

// MayRunFrom reports whether an installation is an entry's alone, or is nobody's yet.
func (l Launcher) MayRunFrom(entry server.Entry, id string) bool {
	if id == "" || !WritesBeside(entry.Definition) {
		return true
	}
	if keeper := beside.KeeperOf(l.Store, id); keeper != "" {
		return keeper == l.Keeper(entry).Name
	}
	// It was made before installations had keepers, so only manifests tell who has used it.
	manifests, err := l.Manifests.All()
	manifests = slices.DeleteFunc(manifests, func(m manifest.Manifest) bool { return m.Generation != id })
	if err != nil || len(manifests) == 0 {
		return err == nil && !beside.Holds(l.Store, id)
	}
	installation, err := l.Manifests.Installation(id)
	then := entry
	then.Definition.Installation = &installation.Recipe
	return err == nil && l.DataDir(then) == l.DataDir(entry) && !slices.ContainsFunc(manifests, func(m manifest.Manifest) bool {
		return m.Name != entry.Name || m.Scope != entry.Scope && !manifest.Gone(m.Scope)
	})
}

// TakeInstallation makes an installation the entry's, if it may run from it.
func (l Launcher) TakeInstallation(ctx context.Context, entry server.Entry, id string) (bool, error) {
	if !WritesBeside(entry.Definition) {
		return true, nil
	}
	if !l.Store.Complete(id) || !l.MayRunFrom(entry, id) {
		return false, nil
	}
	return l.Keeper(entry).Take(ctx, id, false)
}

// Installations returns all in which an entry's server, and no other, may have written.
func (l Launcher) Installations(entry server.Entry) []string {
	if !WritesBeside(entry.Definition) {
		return nil
	}
	ids := l.Keeper(entry).Installations()
	manifests, _ := l.Manifests.OfEntry(entry.Scope, entry.Name)
	for _, published := range manifests {
		if id := published.Generation; l.Store.Complete(id) && !slices.Contains(ids, id) && l.MayRunFrom(entry, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Stranded returns the files that a plan's server wrote in its other installations, and that have yet to follow.
func (l Launcher) Stranded(plan Plan) (files []string) {
	for _, id := range l.Installations(plan.Entry) {
		if id == plan.Manifest.Generation {
			continue
		}
		paths, _ := beside.Unsaved(l.Store, id)
		for _, path := range paths {
			files = append(files, filepath.Join(l.Store.Dir(id), path))
		}
	}
	return files
}

// SharesData reports whether a plan's server runs from an installation that is not its own, and has files in it.
func (l Launcher) SharesData(plan Plan) bool {
	return !l.MayRunFrom(plan.Entry, plan.Manifest.Generation) && beside.Holds(l.Store, plan.Manifest.Generation)
}

// DataWaits reports whether preparing a server that is ready would bring it any data.
func (l Launcher) DataWaits(ctx context.Context, plan Plan) bool {
	return l.wasRenamed(ctx, plan.Entry) || l.SharesData(plan) || len(l.Stranded(plan)) > 0
}

// FollowData brings what a server has stored to the plan that it is about to switch to, and returns what a person should know.
// from is what the name runs now, or zero.
func (l Launcher) FollowData(ctx context.Context, from, to Plan) (notes []string, err error) {
	entry, id, inUse := to.Entry, to.Manifest.Generation, from.Manifest.Generation
	if err := l.NoteOwner(ctx, entry); err != nil {
		return nil, err
	}
	notes = l.othersData(entry)
	if err := l.enter(ctx, entry); err != nil || id == "" || !WritesBeside(entry.Definition) {
		return notes, err
	}
	if inUse != "" && l.DataDir(from.Entry) != l.DataDir(entry) {
		inUse = ""
	}
	if err := l.takeInstallations(ctx, entry); err != nil {
		return notes, err
	}
	keeper := l.Keeper(entry)
	if beside.KeeperOf(l.Store, id) != keeper.Name {
		if id == inUse || !beside.Holds(l.Store, id) && !beside.Holds(l.Store, inUse) && len(l.Stranded(to)) == 0 {
			return notes, nil
		}
		problem := fault.New(fault.NotPrepared, "shared-installation", "that release of %s shares its installation with another server, and their files must not mix", entry.Name)
		rebuild, _ := server.Rebuild(entry)
		return notes, problem.WithHint("Give it its own with: %s", rebuild.With())
	}
	if owner := beside.KeeperOf(l.Store, inUse); owner != "" && owner != keeper.Name {
		inUse = ""
	}
	if mark := l.snapshotMark(ctx, entry); mark != "" && l.HasDataBeside(ctx, to) {
		if err := keeper.Preserve(ctx, id, mark); err != nil {
			return notes, cantFollow(entry, err)
		}
	}
	report, err := keeper.Follow(ctx, inUse, id)
	if err == nil {
		err = l.joinGraph(ctx, entry, id, keeper)
	}
	return append(notes, report.Warnings()...), cantFollow(entry, err)
}

func (l Launcher) takeInstallations(ctx context.Context, entry server.Entry) error {
	for _, id := range l.Installations(entry) {
		if _, err := l.Keeper(entry).Take(ctx, id, false); err != nil {
			return err
		}
	}
	return nil
}

// LiveBeside returns the installation with the files that would follow to a plan's, or "" if there are none.
func (l Launcher) LiveBeside(ctx context.Context, plan Plan) string {
	if plan.Manifest.Generation == "" || !WritesBeside(plan.Entry.Definition) {
		return ""
	}
	live := l.Keeper(plan.Entry).Current()
	if live == "" {
		if entry, err := l.Catalog.Get(ctx, plan.Entry.Scope, plan.Entry.Name); err == nil && l.DataDir(entry) == l.DataDir(plan.Entry) {
			live = l.ProgramOf(ctx, entry).Generation
		}
	}
	if live == plan.Manifest.Generation || !beside.Holds(l.Store, live) {
		return ""
	}
	return live
}

// HasDataBeside reports whether a switch to a plan would bring it files from beside other code.
func (l Launcher) HasDataBeside(ctx context.Context, plan Plan) bool {
	return l.LiveBeside(ctx, plan) != ""
}

// WithDataBeside returns a plan to try: it runs from a copy of its installation, with a copy of the files in live.
// The caller calls discard in any case.
func (l Launcher) WithDataBeside(ctx context.Context, plan Plan, live string) (_ Plan, discard func(), err error) {
	staged, err := l.Store.Stage(ctx, plan.Entry.Name+"-trial")
	if err != nil {
		return plan, func() {}, err
	}
	// Sealed with the files in it, what a kill leaves of it is plain debris.
	if err = beside.Rehearse(ctx, l.Store, live, plan.Manifest.Generation, staged); err == nil {
		err = l.Store.Seal(ctx, staged, nil, nil)
	}
	if err == nil {
		plan.Manifest.Generation, err = staged.ID, generations.Unseal(staged.Dir, func(string) bool { return true })
	}
	return plan, func() { l.Store.Discard(staged) }, cantFollow(plan.Entry, err)
}

// snapshotMark tells a revision's snapshot from any that it had before. It is "" if there is none.
func (l Launcher) snapshotMark(ctx context.Context, entry server.Entry) string {
	snapshot, kept := l.SnapshotFor(ctx, entry)
	if !kept {
		return ""
	}
	return fmt.Sprint(filepath.Base(snapshot.Dir), " ", snapshot.Taken.UnixNano())
}

// StuckBeside reports whether a plan's own installation has the live files, and no earlier ones to go back to.
func (l Launcher) StuckBeside(ctx context.Context, plan Plan) bool {
	id, keeper := plan.Manifest.Generation, l.Keeper(plan.Entry)
	return id != "" && keeper.Current() == id && beside.Holds(l.Store, id) && !keeper.Preserved(id, l.snapshotMark(ctx, plan.Entry))
}

// LeaveDataBeside lets an earlier revision's installation go on with the files that it had, and
// sets today's aside. No server may be running. It returns where they are, or "".
func (l Launcher) LeaveDataBeside(ctx context.Context, entry server.Entry) (string, error) {
	plan := Plan{Entry: entry, Manifest: manifest.Manifest{Program: l.ProgramOf(ctx, entry)}}
	if plan.Manifest.Generation == "" || !WritesBeside(plan.Entry.Definition) {
		return "", nil
	}
	live := l.LiveBeside(ctx, plan)
	if err := l.takeInstallations(ctx, plan.Entry); err != nil {
		return "", err
	}
	report, err := l.Keeper(plan.Entry).Return(ctx, live, plan.Manifest.Generation, l.snapshotMark(ctx, entry))
	return report.Aside, cantFollow(plan.Entry, err)
}
