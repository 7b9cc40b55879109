package upkeep

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Problem is a fault, with its fix.
type Problem struct {
	// Name is the server, job or client entry concerned, if there is one.
	Name    string `json:"name"`
	Code    string `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
}

func problemOf(name string, err error) Problem {
	cause := fault.From(err)
	return Problem{name, cause.Reason, cause.Message, cause.Hint}
}

// Verify checks, against their digests, the generations that the named servers run from; without names, every server's.
// It also names what the catalog has lost, and the manifests that are damaged.
func Verify(ctx context.Context, s launch.Launcher, names []string, project string) ([]Problem, error) {
	entries, err := s.Catalog.Select(ctx, project, server.Selection{Names: names})
	if len(names) == 0 {
		entries, err = s.Catalog.All(ctx)
	}
	if err != nil {
		return nil, err
	}
	found, err := findDamage(ctx, s)
	if err != nil {
		return nil, err
	}
	problems := slices.DeleteFunc(append([]Problem{}, found.problems(s, entries)...), func(problem Problem) bool {
		return len(names) > 0 && !slices.ContainsFunc(entries, func(entry server.Entry) bool { return entry.Name == problem.Name })
	})
	for _, entry := range entries {
		if manifest.Gone(entry.Scope) {
			continue
		}
		var seen []string
		for _, plan := range plansOf(ctx, s, entry, project) {
			if _, _, err := s.Manifests.ReadWithReport(plan.Manifest.Key); plan.Manifest.Format != 0 && fault.HasReason(err, "damaged-manifest") {
				problems = append(problems, Problem{entry.Name, "damaged-manifest", err.Error(), "Run: " + command("prepare", plan)})
			}
			for _, id := range plan.Manifest.Generations() {
				if !slices.Contains(seen, id) {
					seen = append(seen, id)
					problems = append(problems, verifyGeneration(ctx, s, plan, id)...)
				}
			}
		}
	}
	return problems, ctx.Err()
}

// plansOf returns an entry's plan or, for an index server, its plan in each project that it has indexed.
func plansOf(ctx context.Context, s launch.Launcher, entry server.Entry, project string) []launch.Plan {
	if !entry.Definition.IsIndexed() {
		plan, _ := s.Plan(ctx, entry, cmp.Or(entry.Scope, project, "/"))
		return []launch.Plan{plan}
	}
	var plans []launch.Plan
	manifests, _ := s.Manifests.OfEntry(entry.Scope, entry.Name)
	for _, published := range manifests {
		if published.Index != nil && published.LaunchDigest == entry.Definition.LaunchDigest() && !manifest.Gone(published.Project) {
			plans = append(plans, launch.Plan{Entry: entry, Project: published.Project, Manifest: published})
		}
	}
	return plans
}

func verifyGeneration(ctx context.Context, s launch.Launcher, plan launch.Plan, id string) []Problem {
	name := plan.Entry.Name
	damaged, err := s.Store.Verify(ctx, id)
	if err != nil {
		return []Problem{{name, "damaged-generation", err.Error(), "Run: " + command("prepare", plan)}}
	}
	if len(damaged) == 0 {
		return nil
	}
	repair := "prepare"
	if s.Store.LooksIntact(ctx, id) {
		repair = "refresh" // prepare trusts sizes and times
	}
	message := fmt.Sprintf("%s changed, lost a permission or went missing in generation %s, such as %s", text.Count(len(damaged), "file"), id, damaged[0])
	return []Problem{{name, "damaged-generation", message, "Run: " + command(repair, plan)}}
}

// command spells a command for a plan's server, which works from any directory.
func command(verb string, plan launch.Plan) string {
	words := []string{"mcpprep", verb, plan.Entry.Name}
	if plan.Entry.Scope != "" || plan.Entry.Definition.IsIndexed() {
		words = append(words, "--project", cmp.Or(plan.Entry.Scope, plan.Project))
	}
	return spell(words...)
}
