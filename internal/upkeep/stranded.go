package upkeep

import (
	"context"
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/mcpprep/mcpprep/generations/beside"
	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
)

// strandedData finds what a server has stored and can't see.
func strandedData(ctx context.Context, s launch.Launcher, entry server.Entry, project string) (problems []Problem) {
	if manifest.Gone(entry.Scope) {
		return orphanedData(s, entry)
	}
	for _, dir := range s.Keeper(entry).Unseen() {
		problems = append(problems, Problem{
			entry.Name, "data-conflict", "two of its releases changed the same files; the older one's are in " + dir,
			"Take what you need from there, then run: " + spell("rm", "-r", dir),
		})
	}
	plans := plansOf(ctx, s, entry, project)
	if len(plans) == 0 || plans[0].Manifest.Generation == "" {
		return problems
	}
	plan := plans[0]
	if files := s.Stranded(plan); len(files) > 0 {
		problems = append(problems, Problem{
			entry.Name, "user-data", fmt.Sprintf("it wrote %s beside other code than it now runs, such as %s", text.Count(len(files), "file"), files[0]),
			"Stop it in its clients, then run: " + command("prepare", plan),
		})
	}
	if s.SharesData(plan) {
		problems = append(problems, Problem{
			entry.Name, "user-data", "it shares its installation with another server, and so the files that were written there",
			"To give it a copy of its own, run: " + command("prepare", plan),
		})
	}
	return problems
}

// orphanedData is for an entry whose project is gone. Preparing it after a plain rename brings the data along; a link vouches for any other move.
func orphanedData(s launch.Launcher, entry server.Entry) []Problem {
	places := s.PlacesOfData(entry)
	for _, id := range s.Installations(entry) {
		if paths, _ := beside.Unsaved(s.Store, id); len(paths) > 0 && id != s.Keeper(entry).Current() {
			places = append(places, s.Store.Dir(id))
		}
	}
	if len(places) == 0 {
		return nil
	}
	return []Problem{{
		entry.Name, "orphaned-data", fmt.Sprintf("its project %s is gone, and its data is in %s", entry.Scope, strings.Join(places, " and ")),
		fmt.Sprintf(`If it has moved, add the server there and, before using it, run there: ln -sn "$PWD" %[1]s; mcpprep prepare %[2]s && rm %[1]s`+
			"\nIf the data is not wanted: mkdir -p %[1]s && mcpprep remove %[2]s --project %[1]s --delete-data && rmdir %[1]s", shellescape.Quote(entry.Scope), entry.Name),
	}}
}
