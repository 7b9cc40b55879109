package launch

import (
	"context"
	"slices"

	"github.com/mcpprep/mcpprep/generations/beside"
	"github.com/mcpprep/mcpprep/generations/data"
	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/internal/owners"
	"github.com/mcpprep/mcpprep/internal/server"
)

// DataDir returns a server's ${data}, which belongs to its package as well as to its name.
func (l Launcher) DataDir(entry server.Entry) string {
	record := l.Owners(entry)
	return record.Path(record.Dir(entry))
}

// Owners returns the record of the packages that an entry's name has stood for.
func (l Launcher) Owners(entry server.Entry) owners.Record {
	return owners.Of(l.Home, entry.Scope, entry.Name)
}

// EditOwners changes that record.
func (l Launcher) EditOwners(ctx context.Context, entry server.Entry, edit func(*owners.Record) error) error {
	lock, err := l.Store.Lock(ctx, "owners of "+entry.Name)
	if err != nil {
		return err
	}
	defer lock.Close()
	record := l.Owners(entry)
	if err := edit(&record); err != nil {
		return err
	}
	return record.Save()
}

// NoteOwner gives a name that has no record the package that it stands for, or last stood for.
// It also lets a project that was renamed go on with the data that wanted had there.
func (l Launcher) NoteOwner(ctx context.Context, wanted server.Entry) error {
	if record := l.Owners(wanted); len(record.Owners) > 0 && !l.wasRenamed(ctx, wanted) {
		return nil
	}
	return l.EditOwners(ctx, wanted, func(record *owners.Record) error {
		if history, _ := l.Catalog.History(ctx, wanted.Scope, wanted.Name); len(record.Owners) == 0 && len(history) > 0 {
			if record.Enter(history[0]); history[0].Cause == server.CauseRemove {
				record.Live = ""
			}
		}
		if former, found := l.formerProject(ctx, *record, wanted); found {
			return record.Inherit(former, wanted)
		}
		return nil
	})
}

// claimData is DataDir for a start. A server that was only added or edited is recorded as the owner now.
func (l Launcher) claimData(ctx context.Context, entry server.Entry) string {
	record := l.Owners(entry)
	if UsesData(entry.Definition) && !record.Knows(entry) && l.enter(ctx, entry) == nil { // the disk may be read-only
		record = l.Owners(entry)
	}
	return record.Path(record.Dir(entry))
}

// enter records that the name now stands for the entry's package.
func (l Launcher) enter(ctx context.Context, entry server.Entry) error {
	if err := l.NoteOwner(ctx, entry); err != nil {
		return err
	}
	return l.EditOwners(ctx, entry, func(record *owners.Record) error {
		record.Enter(entry)
		return nil
	})
}

func (l Launcher) wasRenamed(ctx context.Context, entry server.Entry) bool {
	_, found := l.formerProject(ctx, l.Owners(entry), entry)
	return found
}

// formerProject finds the record of the entry's project under an earlier name, if that has data for it and it has none of its own.
func (l Launcher) formerProject(ctx context.Context, record owners.Record, entry server.Entry) (owners.Record, bool) {
	if entry.Scope == "" {
		return record, false
	}
	for _, other := range l.otherProjects(ctx, record, entry) {
		dir, recorded := other.Recorded(entry)
		if recorded && record.BecameOf(other) && len(l.placesOfData(other, dir)) > 0 && len(l.placesOfData(record, record.Dir(entry))) == 0 {
			return other, true
		}
	}
	return record, false
}

// otherProjects includes those that are gone and have no record, with their server as its owner.
func (l Launcher) otherProjects(ctx context.Context, record owners.Record, entry server.Entry) []owners.Record {
	others := record.Others(entry.Name)
	entries, _ := l.Catalog.All(ctx)
	for _, other := range entries {
		recorded := slices.ContainsFunc(others, func(r owners.Record) bool { return r.Scope == other.Scope })
		if other.Name == entry.Name && !recorded && manifest.Gone(other.Scope) {
			assumed := l.Owners(other)
			assumed.Enter(other)
			others = append(others, assumed)
		}
	}
	return others
}

// PlacesOfData returns the directories that hold what a server has stored: its ${data}, and its installation.
func (l Launcher) PlacesOfData(entry server.Entry) []string {
	record := l.Owners(entry)
	return l.placesOfData(record, record.Dir(entry))
}

func (l Launcher) placesOfData(record owners.Record, dir string) (places []string) {
	if !data.At(record.Path(dir)).Empty() {
		places = append(places, record.Path(dir))
	}
	if current := l.keeperNamed(dir).Current(); beside.Holds(l.Store, current) {
		places = append(places, l.Store.Dir(current))
	}
	return places
}

// othersData says which data a name's new package is not given.
func (l Launcher) othersData(entry server.Entry) (notes []string) {
	record := l.Owners(entry)
	if _, recorded := record.Recorded(entry); recorded {
		return nil
	}
	for _, owner := range record.Owners {
		if places := l.placesOfData(record, owner.Dir); owner.Package != "" && len(places) > 0 {
			notes = append(notes, "it starts with no data, since what this name has in "+places[0]+" belongs to "+owner.Package)
		}
	}
	if users := owners.Of(l.Home, "", entry.Name); entry.Scope != "" && users.Knows(entry) && len(l.PlacesOfData(entry)) == 0 {
		if places := l.placesOfData(users, users.Live); len(places) > 0 {
			notes = append(notes, "in this project it starts with no data; that of your own "+entry.Name+" stays in "+places[0])
		}
	}
	return notes
}
