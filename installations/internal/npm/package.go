package npm

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/runtimes"
	"github.com/mcpprep/mcpprep/installations/internal/tool"
	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/server"
)

// ecosystem is what a published package and a checkout have in common.
type ecosystem struct{}

// Runtime is node.
func (ecosystem) Runtime(*build.Installer, server.Recipe) (*runtimes.Kind, error) {
	return runtimes.Node, nil
}

// Package installs a published package as a dependency of an empty project.
type Package struct{ ecosystem }

// Fill installs the recipe's lock, or else resolves and retains one.
func (n Package) Fill(ctx context.Context, b *build.Build) (err error) {
	if b.Recipe.Lock != "" {
		if err = n.restore(ctx, b); err == nil {
			err = checkRelease(b.Recipe, n.packageDir(b.Recipe, b.Dir))
		}
	} else {
		err = n.resolve(ctx, b)
	}
	if err == nil && defersScripts(b) {
		npm, _ := n.project(b) // It has just worked.
		err = runScripts(ctx, b, npm)
	}
	if err != nil {
		return explainGit(b, err)
	}
	return survey(b, b.Dir, n.packageDir(b.Recipe, b.Dir))
}

// writeProject writes the package.json that both names the dependencies and stops
// npm's search for a project further up.
func writeProject(dir string, dependencies map[string]string) error {
	manifest, _ := json.Marshal(struct {
		Name         string            `json:"name"`
		Private      bool              `json:"private"`
		Dependencies map[string]string `json:"dependencies"`
	}{"mcpprep-installation", true, dependencies})
	return os.WriteFile(filepath.Join(dir, "package.json"), manifest, 0o644)
}

// project makes the build's directory a project, and returns an npm that works on it.
func (Package) project(b *build.Build) (tool.Tool, error) {
	if err := writeProject(b.Dir, server.NpmDependencies(b.Recipe)); err != nil {
		return tool.Tool{}, err
	}
	npm, err := newNpm(b.Installer, b.Recipe, b.Runtime, b.Dir)
	npm.After = append(npm.After, treeSettings...)
	// --prefix would do too, but it also moves where npm reads its global settings.
	// The others make a lock that any user's npm ci accepts.
	npm.After = append(npm.After, "--workspaces=false", "--legacy-peer-deps=false", "--strict-peer-deps=false",
		"--install-strategy=hoisted", "--lockfile-version=3", "--omit-lockfile-registry-resolved=true")
	return fetching(b, npm), err
}

func (n Package) resolve(ctx context.Context, b *build.Build) error {
	npm, err := n.project(b)
	if err != nil {
		return err
	}
	args := []string{"install", "--save=true"}
	cutoff := b.Recipe.Cutoff()
	if program, _ := findNpm(b.Runtime); b.Installer.KeepAgeLimit {
		cutoff = readNpmSettings(b.Runtime, program).tighten(cutoff)
	}
	if !cutoff.IsZero() {
		args = append(args, "--before="+cutoff.UTC().Format(time.RFC3339))
	}
	if b.Installer.KeepAgeLimit { // before any install script runs
		if err := npm.Run(ctx, append(slices.Clone(args), "--package-lock-only=true")...); err != nil {
			return explain(err, "install", b.Recipe)
		}
		if err := requireDates(ctx, b, npm); err != nil {
			return err
		}
	}
	if err := npm.Run(ctx, append(args, "--package-lock-only=false")...); err != nil {
		return explain(err, "install", b.Recipe)
	}
	lock, err := portableLock(filepath.Join(b.Dir, "package-lock.json"))
	if err != nil {
		return err
	}
	return b.RetainLock(lock)
}

func (Package) packageDir(recipe server.Recipe, dir string) string {
	return filepath.Join(dir, "node_modules", recipe.Package)
}

// Entry starts the package's bin.
func (n Package) Entry(recipe server.Recipe, runtime server.Runtime, dir string) (server.Invocation, error) {
	return findEntry(recipe, runtime, dir, n.packageDir(recipe, dir))
}

// Docs reads the installed package's.
func (n Package) Docs(recipe server.Recipe, dir string) build.Docs {
	return findDocs(n.packageDir(recipe, dir))
}

// InstalledNeed reads the installed package's engines.
func (n Package) InstalledNeed(recipe server.Recipe, dir string) runtimes.Need {
	return enginesIn(os.DirFS(n.packageDir(recipe, dir)), "")
}

// BinLink returns the link through which npx would start a package's program, relative to
// the filled directory, or "". The program sees the link's name in process.argv[1].
func (n Package) BinLink(recipe server.Recipe, dir string) string {
	packageDir := n.packageDir(recipe, dir)
	manifest, _ := readPackageJSON(packageDir)
	bins := manifest.bins(packageDir)
	file, err := build.ChooseBin(recipe, bins, path.Base(manifest.Name))
	if err != nil {
		return ""
	}
	for _, name := range append([]string{recipe.Bin, path.Base(manifest.Name)}, slices.Sorted(maps.Keys(bins))...) {
		link := filepath.Join("node_modules", ".bin", name)
		if bins[name] == file && disk.SameFile(filepath.Join(dir, link), file) {
			return link
		}
	}
	return ""
}
