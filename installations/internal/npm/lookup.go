package npm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/tool"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/scratch"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
)

// npmQuery asks about one package, from a throwaway project that depends on it. npm makes every choice
// and request. npm view alone would be less code, but it ignores deprecation and the user's age limits,
// and so names releases that npm install then refuses.
type npmQuery struct {
	npm    tool.Tool
	recipe server.Recipe
	wanted string
}

func withNpmQuery(i *build.Installer, recipe server.Recipe, ask func(npmQuery) (build.Release, error)) (build.Release, error) {
	dir, err := scratch.New("npm")
	if err != nil {
		return build.Release{}, err
	}
	defer dir.Remove()
	query := npmQuery{recipe: recipe, wanted: cmp.Or(recipe.Version, "latest")}
	if query.npm, err = newNpm(i, recipe, i.LookupWith, dir.Path); err != nil {
		return build.Release{}, err
	}
	// With the registry down, npm would pass off what its own cache remembers as news.
	query.npm.After = append(query.npm.After, "--json", "--workspaces=false", "--cache="+dir.Path)
	if err := writeProject(dir.Path, map[string]string{recipe.Package: query.wanted}); err != nil {
		return build.Release{}, err
	}
	release, err := ask(query)
	return release, explain(err, "look up", recipe)
}

// Pin is Lookup without the dates, which take a second start of npm.
func (Package) Pin(ctx context.Context, i *build.Installer, recipe server.Recipe) (build.Release, error) {
	return withNpmQuery(i, recipe, func(q npmQuery) (build.Release, error) {
		version, err := q.pick(ctx, recipe.Cutoff())
		return build.Release{Version: version}, err
	})
}

// Lookup has npm pick a release, and finds its date.
func (Package) Lookup(ctx context.Context, i *build.Installer, recipe server.Recipe) (build.Release, error) {
	return withNpmQuery(i, recipe, func(q npmQuery) (release build.Release, err error) {
		glance := sync.OnceValue(func() npmListing { return q.glance(ctx) })
		// Without an age limit, npm takes a tag as it stands. That saves starting it a second time.
		if q.wanted == "latest" && recipe.Before == "" && !limitsAge(i.LookupWith) {
			release.Version = glance().Tags[q.wanted]
		}
		if release.Version == "" {
			go glance()
			release.Version, err = q.pick(ctx, recipe.Cutoff())
		}
		listing := glance()
		if err == nil && !slices.Contains(listing.Versions, release.Version) { // It has no "latest".
			listing, err = q.view(ctx, release.Version)
		}
		if err != nil {
			return build.Release{}, err
		}
		date, _ := listing.Times[release.Version].(string)
		published, _ := time.Parse(time.RFC3339, date)
		release.Published = published.UTC()
		if recipe.Before == "" { // It overrules the user's settings.
			release.Withheld = q.withheld(ctx, listing, release.Version)
		}
		return release, nil
	})
}

// limitsAge reports whether the user's settings keep young releases back.
func limitsAge(node server.Runtime) bool {
	program, _ := findNpm(node) // The query has found it.
	settings := readNpmSettings(node, program)
	return settings["before"]+settings["min-release-age"] != ""
}

// pick has npm choose the version, by its own rules for tags, deprecation, engines and the user's age limits.
func (q npmQuery) pick(ctx context.Context, before time.Time) (string, error) {
	if !before.IsZero() {
		q.npm.After = append(slices.Clone(q.npm.After), "--before="+before.UTC().Format(time.RFC3339))
	}
	// It exits 1 when it has something to tell. Without --long it learns no dates, and ignores every limit.
	answer, err := q.npm.Ask(ctx, "outdated", "--long")
	var outdated map[string]struct{ Wanted string }
	if json.Unmarshal(answer, &outdated) == nil && outdated[q.recipe.Package].Wanted != "" {
		return outdated[q.recipe.Package].Wanted, nil
	}
	if err != nil {
		return "", err
	}
	// It is silent about a package that is missing, refused, or has only pre-releases. pack isn't, but downloads it.
	answer, err = q.npm.Ask(ctx, "pack", q.recipe.Package+"@"+q.wanted, "--dry-run=true", "--ignore-scripts=true")
	if tool.Said(err, "code ETARGET", "code ENOVERSIONS") && (q.recipe.Before != "" || !tool.Said(err, "with a date before")) {
		return "", q.noMatch(ctx)
	}
	if err != nil {
		return "", err
	}
	var packed []build.Release
	if json.Unmarshal(answer, &packed) != nil || len(packed) != 1 {
		return "", fmt.Errorf("npm chose no one release for %s", q.recipe.Label())
	}
	return packed[0].Version, nil
}

// withheld returns the version that npm would have picked but for the user's age limits, if that is another.
func (q npmQuery) withheld(ctx context.Context, listing npmListing, picked string) string {
	unlimited, chosen := listing.Tags[q.wanted], q.recipe
	chosen.Version = picked
	if allowed, err := semver.NewConstraint(q.wanted); err == nil && slices.ContainsFunc(listing.Versions, func(version string) bool {
		parsed, err := semver.NewVersion(version)
		return err == nil && allowed.Check(parsed) && chosen.OlderThan(version)
	}) {
		unlimited, _ = q.pick(ctx, time.Now().Add(time.Hour))
	}
	if chosen.OlderThan(unlimited) {
		return unlimited
	}
	return ""
}

// npmListing is what npm view says about a package as a whole.
type npmListing struct {
	Tags     map[string]string `json:"dist-tags"`
	Versions []string          `json:"versions"`
	// Times holds a date by version, and other things under other keys.
	Times map[string]any `json:"time"`
}

// view needs a tag or version that exists.
func (q npmQuery) view(ctx context.Context, version string) (npmListing, error) {
	answer, err := q.npm.Ask(ctx, "view", q.recipe.Package+"@"+version)
	if err != nil {
		return npmListing{}, err
	}
	var listings []npmListing
	if answer = bytes.TrimSpace(answer); !bytes.HasPrefix(answer, []byte("[")) { // npm unwraps a list of one.
		answer = slices.Concat([]byte("["), answer, []byte("]"))
	}
	if err := json.Unmarshal(answer, &listings); err != nil {
		return npmListing{}, fmt.Errorf("reading npm's answer about %s: %w", q.recipe.Package, err)
	}
	return append(listings, npmListing{})[0], nil
}

// glance returns the listing if it can be had through "latest", and leaves failures for pick to report.
func (q npmQuery) glance(ctx context.Context) npmListing {
	q.npm.Log = io.Discard
	listing, _ := q.view(ctx, "latest")
	return listing
}

func (q npmQuery) noMatch(ctx context.Context) error {
	wanted := fmt.Sprintf("%q", q.wanted)
	if q.recipe.Before != "" {
		wanted += " from before " + q.recipe.Before
	}
	var tags []string
	listing := q.glance(ctx)
	for _, tag := range slices.Sorted(maps.Keys(listing.Tags)) {
		tags = append(tags, tag+" is "+listing.Tags[tag])
	}
	if len(tags) > 0 {
		wanted += " (" + text.Line(strings.Join(tags, ", "), 200) + ")"
	}
	return fault.New(fault.Failed, "unknown-version", "%s has no version %s", q.recipe.Package, wanted).
		WithHint("npm view %s versions lists what is published.", q.recipe.Package)
}
