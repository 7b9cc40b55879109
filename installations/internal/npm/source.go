package npm

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/runtimes"
	"github.com/mcpprep/mcpprep/installations/internal/tool"
	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/scratch"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Source installs a captured JavaScript project from its own lock file, with the package manager that wrote it.
type Source struct{ ecosystem }

// Fill installs what the lock says, and builds if scripts are allowed.
func (Source) Fill(ctx context.Context, b *build.Build) error {
	c, err := unpackCheckout(ctx, b)
	if err != nil {
		return err
	}
	builder, install := boxed(b, c.npm), c.npmInstallWithScripts
	if c.name != "npm" {
		dir, err := scratch.New(c.name)
		if err != nil {
			return err
		}
		defer dir.Remove()
		manager, err := c.findManager(ctx, dir.Path)
		if err != nil {
			return err
		}
		manager.enterBox()
		builder, install = manager.Tool, manager.install
	}
	stamp := c.stamp()
	c.reusing = c.reusable(stamp)
	if err := install(ctx); err != nil {
		return err
	}
	if err := c.compile(ctx, builder); err != nil {
		return err
	}
	if err := c.writeStamp(stamp); err != nil {
		return err
	}
	return survey(b, c.root, c.packageDir)
}

// A checkout is a JavaScript project being built.
type checkout struct {
	*build.Build
	// root holds the lock, and packageDir the server. They differ in a workspace.
	root, packageDir string
	// name is the package manager's, and named what packageManager says.
	name, named string
	lock        []byte
	npm         tool.Tool
	// reusing is set where the previous installation's dependencies will do.
	reusing bool
}

type lockKind struct{ file, manager string }

// lockKinds are in order of preference, for a project that has several and names no manager.
var lockKinds = []lockKind{
	{"npm-shrinkwrap.json", "npm"}, {"package-lock.json", "npm"},
	{"pnpm-lock.yaml", "pnpm"}, {"bun.lock", "bun"}, {"bun.lockb", "bun"}, {"yarn.lock", "yarn"},
}

// Locks names the lock files from which a JavaScript project can be installed.
func Locks() (files []string) {
	for _, lock := range lockKinds {
		files = append(files, lock.file)
	}
	return files
}

func locksIn(dir string) []lockKind {
	return slices.DeleteFunc(slices.Clone(lockKinds), func(lock lockKind) bool { return !disk.Exists(dir, lock.file) })
}

func unpackCheckout(ctx context.Context, b *build.Build) (c *checkout, err error) {
	if err := b.UnpackSource(""); err != nil {
		return nil, err
	}
	c = &checkout{Build: b}
	if c.root, c.packageDir, err = locatePackage(b.Recipe, b.Dir); err != nil {
		return nil, err
	}
	project, _ := readPackageJSON(c.root) // The package manager refuses a broken one.
	c.named = project.PackageManager
	locks := locksIn(c.root)
	lock := locks[max(0, slices.IndexFunc(locks, func(lock lockKind) bool { return strings.HasPrefix(c.named, lock.manager+"@") }))]
	c.name = lock.manager
	if c.lock, err = readLock(filepath.Join(c.root, lock.file)); err != nil {
		return nil, err
	}
	c.npm, err = confinedNpm(ctx, b, c.root)
	// A script that installs git hooks must not find a repository that holds the home.
	c.npm = c.npm.With("GIT_CEILING_DIRECTORIES=" + filepath.Dir(b.Dir))
	return c, err
}

// readLock reads bytes, since Bun's older lock is not text.
func readLock(file string) ([]byte, error) {
	if info, err := os.Stat(file); err == nil && info.Size() > build.MaxLock {
		return nil, fault.New(fault.Invalid, "too-large", "%s is over the limit of %d MiB", filepath.Base(file), build.MaxLock>>20).
			WithHint("Prepare its published package.")
	}
	return os.ReadFile(file)
}

// locatePackage finds the package and the directory of its lock: its own, or its workspace's.
func locatePackage(recipe server.Recipe, dir string) (root, packageDir string, err error) {
	dir = filepath.Clean(dir)
	packageDir = filepath.Join(dir, recipe.Path)
	if !disk.Exists(packageDir, "package.json") {
		return "", "", build.NoProject(recipe, "package.json")
	}
	for root = packageDir; strings.HasPrefix(root, dir); root = filepath.Dir(root) {
		if len(locksIn(root)) > 0 {
			return root, packageDir, nil
		}
	}
	return "", "", fault.New(fault.Unsupported, "no-lock", "%s has no lock file, so it can't be installed the same way twice", recipe.Label()).
		WithHint("Run npm install in the source to write one, or prepare its published package.")
}

// confinedNpm returns an npm confined to root. A source may have workspaces, so only
// --prefix can stop the search for a project further up, and as that would also
// move the global settings file, npm is first asked where it is.
func confinedNpm(ctx context.Context, b *build.Build, root string) (tool.Tool, error) {
	npm, err := newNpm(b.Installer, server.Recipe{}, b.Runtime, tool.Nowhere)
	if err != nil {
		return tool.Tool{}, err
	}
	settings, err := npm.Ask(ctx, "config", "get", "globalconfig", "--json=false")
	if err != nil {
		return tool.Tool{}, explain(err, "install", b.Recipe)
	}
	npm.Dir = root
	npm.After = append(npm.After, treeSettings...)
	npm.After = append(npm.After, "--prefix="+root, "--globalconfig="+strings.TrimSpace(string(settings)))
	if !b.Recipe.AllowScripts {
		npm.After = append(npm.After, "--git=git") // The source's .npmrc could name a script of its own.
	}
	return fetching(b, npm), nil
}

func (c *checkout) npmInstall(ctx context.Context) error {
	dev := "--omit=dev"
	if c.Recipe.AllowScripts {
		dev = "--include=dev" // The build needs its compiler.
	}
	if !c.reusing {
		return npmCI(ctx, c.npm, c.Recipe, dev)
	}
	// npm ci would delete the copy, so it only checks that the lock still fits.
	check := c.npm
	check.After = append(slices.Clone(check.After), "--dry-run=true", "--ignore-scripts=true")
	if err := npmCI(ctx, check, c.Recipe, dev); err != nil {
		return err
	}
	if err := c.copyDependencies(ctx); err != nil {
		return err
	}
	return explain(c.npm.Run(ctx, "install", "--save=false", "--package-lock-only=false", "--prefer-offline=true", dev), "install", c.Recipe)
}

// compile runs the package's build script. In a workspace the root's is run
// instead, if there is one, since it knows which packages come first.
func (c *checkout) compile(ctx context.Context, builder tool.Tool) error {
	own, err := readPackageJSON(c.packageDir)
	if err != nil {
		return err
	}
	if !c.Recipe.AllowScripts {
		if own.Scripts.Build+own.Scripts.Prepare != "" {
			c.Installed.SkippedScripts = append(c.Installed.SkippedScripts, own.Name)
		}
		return nil
	}
	if workspace, err := readPackageJSON(c.root); err == nil && workspace.Scripts.Build != "" {
		if err := builder.Run(ctx, "run", "build"); err != nil {
			return explainBuild(err, c.Recipe)
		}
		if c.root == c.packageDir || own.built(c.packageDir) {
			return nil
		}
	}
	return c.compileMember(ctx, builder, c.packageDir, map[string]bool{})
}

// compileMember builds a workspace's member after the members that it depends on.
func (c *checkout) compileMember(ctx context.Context, builder tool.Tool, dir string, seen map[string]bool) error {
	if seen[dir] {
		return nil
	}
	seen[dir] = true
	for _, sibling := range c.siblings(dir) {
		if err := c.compileMember(ctx, builder, sibling, seen); err != nil {
			return err
		}
	}
	if own, err := readPackageJSON(dir); err != nil || own.Scripts.Build == "" {
		return err
	}
	if c.name == "npm" {
		return explainBuild(builder.Run(ctx, "run", "build", "--workspace="+dir), c.Recipe)
	}
	builder.Dir = dir
	return explainBuild(builder.Run(ctx, "run", "build"), c.Recipe)
}

// siblings returns the members that a package depends on. Every manager installs them as links.
func (c *checkout) siblings(dir string) (members []string) {
	root, _ := filepath.EvalSymlinks(c.root)
	project, _ := readPackageJSON(dir)
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(project.Dependencies)), slices.Sorted(maps.Keys(project.DevDependencies))) {
		target, err := filepath.EvalSymlinks(filepath.Join(dir, "node_modules", name))
		if err != nil {
			target, _ = filepath.EvalSymlinks(filepath.Join(root, "node_modules", name))
		}
		if member, inside := strings.CutPrefix(target, root+"/"); inside && !strings.Contains(member, "node_modules/") {
			members = append(members, filepath.Join(c.root, member))
		}
	}
	return members
}

func explainBuild(err error, recipe server.Recipe) error {
	return tool.Explain(err, "building "+recipe.Label()+" failed", tool.Symptom{
		Reason: "script-failed", Hint: "The job's log has the build's whole output."})
}

// Entry starts the package's bin.
func (Source) Entry(recipe server.Recipe, runtime server.Runtime, dir string) (server.Invocation, error) {
	root, packageDir, err := locatePackage(recipe, dir)
	if err != nil {
		return server.Invocation{}, err
	}
	return findEntry(recipe, runtime, root, packageDir)
}

// Docs falls back on the repository's README.
func (Source) Docs(recipe server.Recipe, dir string) build.Docs {
	docs := findDocs(filepath.Join(dir, recipe.Path))
	if docs.Readme == "" {
		docs.Readme = build.Readme(dir)
	}
	return docs
}

// SourceNeed reads the package's engines, or else its workspace's.
func (Source) SourceNeed(source fs.FS, recipe server.Recipe, _ server.Runtime) runtimes.Need {
	return cmp.Or(enginesIn(source, recipe.Path), enginesIn(source, ""))
}
