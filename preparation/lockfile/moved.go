package lockfile

import (
	"context"
	"slices"

	"github.com/mcpprep/mcpprep/internal/clients"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
)

// MovedOn reports whether the file's server is one that an entry's name hasn't run, from its
// last sync on. So a pulled change counts, and one that was made here since doesn't.
func (s Server) MovedOn(ctx context.Context, l launch.Launcher, entry server.Entry, project string) bool {
	own := Own(ctx, l, entry)
	isLocked := func(row server.Entry) bool {
		row.Definition = withoutOwn(row.Definition, own, s.Definition)
		portable, err := Portable(row, project)
		if err != nil {
			return false
		}
		// A directory is locked as git sees it, which may be less than was prepared.
		if recipe, locked := portable.Definition.Installation, s.Definition.Installation; recipe != nil && locked != nil && recipe.Source != "" {
			recipe.Source = locked.Source
		}
		return sameDefinition(portable.Definition, s.Definition)
	}
	if isLocked(entry) {
		return false
	}
	history, _ := l.Catalog.History(ctx, entry.Scope, entry.Name)
	if i := slices.IndexFunc(history, func(row server.Entry) bool { return row.Cause == server.CauseSync }); i >= 0 {
		history = history[:i+1]
	}
	entry.Definition = clients.AsShown(l.Home.Dir, entry, project, false)
	return !slices.ContainsFunc(append(history, entry), isLocked)
}

// Dropped returns the names that a sync gave a project, and that the file no longer has.
func (f File) Dropped(ctx context.Context, l launch.Launcher, project string) (names []string) {
	visible, _ := l.Catalog.List(ctx, project)
	for _, entry := range visible {
		if entry.Scope != project || f.has(entry.Name) {
			continue
		}
		if history, _ := l.Catalog.History(ctx, project, entry.Name); len(history) > 0 && history[0].Cause == server.CauseSync {
			names = append(names, entry.Name)
		}
	}
	return names
}
