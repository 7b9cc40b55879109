package goals

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcpprep/mcpprep/generations"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/catalog"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation"
	"github.com/mcpprep/mcpprep/preparation/lockfile"
	"github.com/mcpprep/mcpprep/sources"
)

// wantSource points a goal at the server that discovery finds in a source.
func (d Decider) wantSource(ctx context.Context, goal *preparation.Goal, request PrepareRequest, spec sources.Spec, target string) error {
	known, err := d.preparedFrom(ctx, request, spec)
	if err != nil {
		return err
	}
	// The request's registry and token, else those that the entry remembers. If they are new to it, the switch stores them.
	finder := sources.Finder{Store: d.Store, Registry: request.Registry, TokenEnv: request.TokenEnv}.Recall(known.Tracking.Access, spec)
	access, err := finder.Access(spec)
	if err != nil {
		return err
	}
	if access != known.Tracking.Access {
		goal.Access = access
	}
	if known.Name != "" && spec.Floats() {
		return d.claim(ctx, goal, known.Name)
	}
	if finder, err = d.look(finder); err != nil {
		return cmp.Or(finder.Check(spec), err)
	}
	finder.SelectWith = func(id string) string { return request.command(target).With("--select", id) }
	var found sources.Candidate
	if known.Name != "" {
		found, err = finder.Follow(ctx, spec, known.Definition)
	} else {
		found, err = finder.Resolve(ctx, spec, request.Select)
	}
	if err == nil {
		err = d.claim(ctx, goal, cmp.Or(request.Name, known.Name, found.Name))
	}
	isNew := goal.Found.Revision == ""
	switch {
	case err != nil:
		return err
	case isNew:
		goal.Wanted.Definition = found.Definition
	case !found.Continues(goal.Found.Definition):
		return nameTaken(*goal)
	default:
		goal.Wanted.Definition = found.Over(goal.Found.Definition)
	}
	if goal.Wanted.Spec, goal.Registry = target, found.Registry; isNew || found.StandIn {
		goal.Notes = found.Notes
	}
	return nil
}

// preparedFrom returns the one entry that came from a source, or zero if the request could mean another.
func (d Decider) preparedFrom(ctx context.Context, request PrepareRequest, spec sources.Spec) (catalog.Tracked, error) {
	entries, err := d.Catalog.List(ctx, d.In.Project)
	entries = slices.DeleteFunc(entries, func(entry server.Entry) bool {
		return !cameFrom(entry, spec) || entry.Name != cmp.Or(request.Name, entry.Name)
	})
	if len(entries) != 1 || request.Select != "" {
		return catalog.Tracked{}, err
	}
	return d.Catalog.Tracked(ctx, entries[0].Scope, entries[0].Name)
}

func cameFrom(entry server.Entry, spec sources.Spec) bool {
	origin, err := sources.ParseSpec(entry.Spec)
	return err == nil && origin.SameSource(spec)
}

// Edited reports whether an entry is built from a directory that has changed
// since. It reads all of that directory, so nothing that starts a server asks.
func Edited(ctx context.Context, store *generations.Store, entry server.Entry) bool {
	if !differs(ctx, store, entry) {
		return false
	}
	// A project's server is built from what git sees there, if that is what is locked.
	file, _ := lockfile.Read(entry.Scope)
	locked, source := file.Servers[entry.Name].Definition.Installation, entry.Definition.Installation.Source
	spec, _ := sources.ParseSpec(entry.Spec)
	return locked == nil || locked.Source != source || !sources.Finder{Store: store}.HoldsShared(ctx, spec, source)
}

// differs is Edited with every file counting, as for whoever prepares a directory.
func differs(ctx context.Context, store *generations.Store, entry server.Entry) bool {
	recipe := entry.Definition.Installation
	if recipe == nil || recipe.Source == "" {
		return false
	}
	spec, err := sources.ParseSpec(entry.Spec)
	return err == nil && sources.Finder{Store: store}.Edited(ctx, spec, recipe.Source)
}

// takeEdit moves a goal to what its server's directory holds now.
func (d Decider) takeEdit(ctx context.Context, goal *preparation.Goal) error {
	if !differs(ctx, d.Store, goal.Found) {
		return nil
	}
	finder, err := d.look(sources.Finder{})
	if err != nil {
		return err
	}
	spec, _ := sources.ParseSpec(goal.Found.Spec)
	wanted := goal.Wanted.Definition
	found, err := finder.Follow(ctx, spec, wanted)
	if err != nil {
		return err
	}
	if !found.Continues(wanted) {
		return fault.New(fault.Conflict, "source-changed", "%s now holds another server than %s", spec, goal.Found.Name).
			WithHint("See what it holds with mcpprep discover, and prepare that under a name of its own.")
	}
	goal.Wanted.Definition = found.Over(wanted)
	goal.Wanted.Definition.Installation.Before = wanted.Installation.Before
	if goal.Redo == preparation.RedoBuild && !wanted.IsIndexed() {
		goal.Redo = preparation.RedoDamaged // New code makes a new installation anyway, and that one may keep the dependencies.
	}
	return nil
}
