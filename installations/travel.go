package installations

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/npm"
	"github.com/mcpprep/mcpprep/installations/internal/python"
	"github.com/mcpprep/mcpprep/installations/internal/runtimes"
	"github.com/mcpprep/mcpprep/installations/internal/tool"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Luggage is what an installation needs on another machine, besides its files.
type Luggage = build.Luggage

// NotPackable is the reason why an installation can't go into a pack.
const NotPackable = build.NotPackable

// What the ecosystems do whose installations can go into a pack.
type (
	travels interface {
		Luggage(b *build.Build) (Luggage, error)
	}
	// refits has work left once the files are unpacked. It uses no network, and runs no install script.
	refits interface {
		Refit(context.Context, *build.Build) error
	}
)

// Travels reports whether a recipe's installation has files that can go into a pack.
func Travels(recipe *server.Recipe) bool {
	if recipe == nil {
		return false
	}
	_, ok := ecosystems[recipe.Type].(travels)
	return ok
}

// Luggage looks at a directory that Install filled.
func (i *Installer) Luggage(recipe server.Recipe, installed Installed, dir string) (Luggage, error) {
	ecosystem, ok := ecosystems[recipe.Type].(travels)
	if !ok {
		return Luggage{}, build.Unpackable("a recipe of type %s has no files of its own", recipe.Type)
	}
	return ecosystem.Luggage(&build.Build{Installer: i.settings(), Recipe: recipe, Dir: dir, Installed: installed})
}

// Refit completes a directory that was unpacked, from the retained artifacts alone. packed is what the pack says of it.
func (i *Installer) Refit(ctx context.Context, recipe server.Recipe, runtime server.Runtime, dir string, packed Installed) (Installed, error) {
	recipe.AllowScripts = false
	b := &build.Build{Installer: i.settings(), Recipe: recipe, Runtime: runtime, Dir: dir, Installed: packed, Unpacked: true}
	if recipe.Lock != "" {
		if _, err := b.GivenLock(); err != nil {
			return Installed{}, err
		}
	}
	ecosystem, ok := ecosystems[recipe.Type].(refits)
	if !ok {
		return b.Installed, nil
	}
	ctx, cancel := tool.Deadline(ctx, i.settings().Limit(), "installing "+recipe.Label())
	defer cancel()
	closeBox, err := b.OpenBox()
	if err != nil {
		return Installed{}, err
	}
	defer closeBox()
	err = ecosystem.Refit(ctx, b)
	return b.Installed, err
}

// LacksWheels reports whether Refit failed because the packed wheels don't suit this Python.
func LacksWheels(err error) bool { return python.LacksWheels(err) }

// SameABI returns the versions of a runtime that load the same native code as this one.
func SameABI(name, version string) Need {
	switch parts := strings.Split(version, "."); {
	case len(parts) < 2:
		return ""
	case name == runtimes.Python.Name:
		return Need("==" + parts[0] + "." + parts[1] + ".*")
	default:
		return Need(parts[0] + ".x")
	}
}

// Fate is what becomes of an installed file in a pack.
type Fate int

const (
	// Taken is a file that goes along.
	Taken Fate = iota
	// Left is an installer's own note, or what is made anew. Both name this machine's paths or registries.
	Left
	// Emptied is a source's lock file, which names its registry, and marks its project's root.
	Emptied
	// Withheld is a source's file of settings, which may hold a secret.
	Withheld
)

var (
	settingsFiles = strings.Fields(".env .envrc .npmrc .yarnrc .yarnrc.yml bunfig.toml .netrc .pypirc pip.conf uv.toml")
	samples       = strings.Fields(".example .sample .template")
)

// FateOf takes the path of a file within a recipe's installation.
func FateOf(recipe server.Recipe, file string) Fate {
	name := path.Base(file)
	switch {
	case python.IsRebuilt(recipe, file) || npm.IsLeftover(recipe, file):
		return Left
	case !strings.HasSuffix(recipe.Type, "-source") || strings.Contains("/"+file, "/node_modules/"):
		return Taken
	case slices.Contains(settingsFiles, name) || strings.HasPrefix(name, ".env.") && !slices.Contains(samples, path.Ext(name)):
		return Withheld
	case slices.Contains(npm.Locks(), name) || name == "uv.lock" || name == "poetry.lock":
		return Emptied
	}
	return Taken
}
