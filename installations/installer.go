package installations

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/npm"
	"github.com/mcpprep/mcpprep/installations/internal/oci"
	"github.com/mcpprep/mcpprep/installations/internal/python"
	"github.com/mcpprep/mcpprep/installations/internal/runtimes"
	"github.com/mcpprep/mcpprep/installations/internal/tool"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/server"
)

const lookupTimeout = 5 * time.Minute

// Installer runs the ecosystems' tools in this process's environment, so the
// user's mirrors and credentials apply. It is safe for concurrent use if Log is.
type Installer build.Installer

type (
	// Release is one published version of a package.
	Release = build.Release
	// Installed is what installing found out, to be kept with the generation.
	Installed = build.Installed
)

func (i *Installer) settings() *build.Installer { return (*build.Installer)(i) }

// Lookup asks the registry which release the recipe selects: the newest that
// its tag or range allows and that is not after Before. It runs no package code.
func (i *Installer) Lookup(ctx context.Context, recipe server.Recipe) (Release, error) {
	return i.lookup(ctx, recipe, true)
}

// Pin replaces a tag or range with an exact version. An exact recipe costs no network.
func (i *Installer) Pin(ctx context.Context, recipe server.Recipe) (server.Recipe, error) {
	if recipe.Exact() {
		return recipe, recipe.Validate()
	}
	release, err := i.lookup(ctx, recipe, false)
	if err != nil {
		return server.Recipe{}, err
	}
	recipe.Version = release.Version
	return recipe, nil
}

func (i *Installer) lookup(ctx context.Context, recipe server.Recipe, dated bool) (Release, error) {
	ecosystem, err := ecosystemOf(recipe)
	if err != nil {
		return Release{}, err
	}
	registry, ok := ecosystem.(published)
	if !ok {
		return Release{}, fault.New(fault.Unsupported, "no-registry", "a recipe of type %s has no published versions", recipe.Type).
			WithHint("Prepare its source again to take what is new there.")
	}
	ctx, cancel := tool.Deadline(ctx, min(lookupTimeout, i.settings().Limit()), "looking up "+recipe.Label())
	defer cancel()
	if faster, ok := ecosystem.(pinning); ok && !dated {
		return faster.Pin(ctx, i.settings(), recipe)
	}
	return registry.Lookup(ctx, i.settings(), recipe)
}

// ConfiguredRegistry returns where the user's settings send a recipe's installer now, or zero if it asks no registry.
// It uses no network.
func (i *Installer) ConfiguredRegistry(ctx context.Context, recipe server.Recipe) (registry server.Registry, err error) {
	if ecosystem, ok := ecosystems[recipe.Type].(configured); ok {
		registry, err = ecosystem.ConfiguredRegistry(ctx, i.settings())
	}
	return registry.WithoutLogins(), err
}

// Install fills dir, which must be empty and at its final, absolute path, from
// an exact recipe. With the recipe's Lock set, it installs exactly that tree.
func (i *Installer) Install(ctx context.Context, recipe server.Recipe, runtime server.Runtime, dir string) (Installed, error) {
	ecosystem, err := ecosystemOf(recipe)
	if err != nil {
		return Installed{}, err
	}
	if !recipe.Exact() {
		return Installed{}, fault.New(fault.Invalid, "invalid-recipe", "%s is not an exact version", recipe.Label()).WithHint("Pin it first.")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return Installed{}, err
	}
	ctx, cancel := tool.Deadline(ctx, i.settings().Limit(), "installing "+recipe.Label())
	defer cancel()
	b := &build.Build{Installer: i.settings(), Recipe: recipe, Runtime: runtime, Dir: dir}
	closeBox, err := b.OpenBox()
	if err != nil {
		return Installed{}, err
	}
	defer closeBox()
	if err := ecosystem.Fill(ctx, b); err != nil {
		return Installed{}, err
	}
	if err := b.Setup(ctx); err != nil {
		return Installed{}, err
	}
	return b.Installed, nil
}

// Identity names what installing a recipe with a runtime yields, so that
// definitions which differ only in their bin share one installation.
func Identity(recipe server.Recipe, runtime server.Runtime) string {
	recipe.Bin = ""
	// A retained runtime lasts as long as an installation that was made with it.
	parts := []any{recipe, runtime.ABI + runtime.Artifact}
	if runtime.Name == runtimes.Python.Name {
		parts = append(parts, runtime.Path) // A virtual environment links to one interpreter.
	}
	return digest.JSON(parts)
}

// NodeLocks names the lock files from which a JavaScript project can be installed.
func NodeLocks() []string { return npm.Locks() }

// FindEntry names the command in a directory that Install filled. It runs
// nothing. variables are the names of those that the definition gives the
// server, which a container would not otherwise inherit.
func FindEntry(recipe server.Recipe, runtime server.Runtime, dir string, variables []string) (server.Invocation, error) {
	ecosystem, err := ecosystemOf(recipe)
	if err != nil {
		return server.Invocation{}, err
	}
	entry, err := ecosystem.Entry(recipe, runtime, dir)
	if err == nil && runtime.Name == runtimes.Container.Name {
		entry = oci.PassVariables(entry, variables)
	}
	return entry, err
}

// FindCommand returns where PATH leads now for a plain command, and for the interpreter that its shebang leaves to PATH.
func FindCommand(command string) (server.Invocation, error) {
	path, err := process.LookPath(command, os.Environ(), "")
	if err != nil {
		return server.Invocation{}, err
	}
	entry := server.Invocation{Command: path}
	if script, _ := build.ReadProgram(path); len(script.Interpreter) > 0 && !strings.Contains(script.Interpreter[0], "/") {
		if interpreter, err := process.LookPath(script.Interpreter[0], os.Environ(), ""); err == nil {
			entry.PathDirs = []string{filepath.Dir(interpreter)}
		}
	}
	return entry, nil
}

// BinLink returns the link through which npx would start a package's program, relative to the filled directory, or "".
func BinLink(recipe server.Recipe, dir string) string {
	if ecosystem, ok := ecosystems[recipe.Type].(npm.Package); ok {
		return ecosystem.BinLink(recipe, dir)
	}
	return ""
}

// Docs is what a package says about itself. It is not yet safe for a terminal.
type Docs = build.Docs

// FindDocs reads a package's README and homepage from a directory that Install filled.
func FindDocs(recipe server.Recipe, dir string) Docs {
	ecosystem, err := ecosystemOf(recipe)
	if err != nil {
		return Docs{}
	}
	return ecosystem.Docs(recipe, dir)
}

// LockFits reports whether a dependency lock holds the very release that a recipe names, if it names one.
func LockFits(recipe server.Recipe, lock []byte) bool {
	switch recipe.Type {
	case "npm":
		return npm.LockFits(recipe, lock)
	case "pypi":
		return python.LockFits(recipe, lock)
	}
	return true
}
