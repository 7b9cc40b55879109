package tracking

import (
	"context"
	"slices"

	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/fault"
	"github.com/mcpprep/mcpprep/sources"
	"github.com/mcpprep/mcpprep/sources/catalog"
)

// recapture returns the recipe that an entry's source gives today.
func (c Checker) recapture(ctx context.Context, entry catalog.Entry) (installations.Recipe, error) {
	spec, err := sources.ParseSpec(entry.Spec)
	if err != nil {
		return installations.Recipe{}, err
	}
	discovery, err := c.Finder.Discover(ctx, spec)
	if err != nil {
		return installations.Recipe{}, err
	}
	// A package's programs share one captured tree, so any of them will do.
	recipe := entry.Definition.Installation
	same := slices.IndexFunc(discovery.Candidates, func(candidate sources.Candidate) bool {
		found := candidate.Definition.Installation
		return found != nil && found.Type == recipe.Type && found.Path == recipe.Path && candidate.Unsupported == ""
	})
	if same < 0 {
		return installations.Recipe{}, fault.New(fault.Failed, "source-changed", "%s no longer holds %s where it was", spec, entry.Name).
			WithHint("See what it holds now with mcpprep discover, or stop looking: mcpprep track %s off", entry.Name)
	}
	candidate, err := c.Finder.Select(ctx, discovery, discovery.Candidates[same].ID)
	if err != nil {
		return installations.Recipe{}, err
	}
	return *candidate.Definition.Installation, nil
}
