package installations

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/mcpprep/mcpprep/internal/fault"
)

// nodeSource installs a captured JavaScript project from its own lock file.
type nodeSource struct{}

func (nodeSource) runtime(*Installer, Recipe) (*runtimeKind, error) { return nodeRuntime, nil }

func (n nodeSource) fill(ctx context.Context, b *build) error {
	if err := b.unpackSource("", b.dir); err != nil {
		return err
	}
	root, packageDir, err := n.locate(b.recipe, b.dir)
	if err != nil {
		return err
	}
	npm, err := n.npm(ctx, b, root)
	if err != nil {
		return err
	}
	dev := "--omit=dev"
	if b.recipe.AllowScripts {
		dev = "--include=dev" // The build needs its compiler.
	}
	if err := npmCI(ctx, npm, b.recipe, dev); err != nil {
		return err
	}
	if err := n.compile(ctx, b, npm, root, packageDir); err != nil {
		return err
	}
	return surveyNodeTree(b, root, packageDir)
}

// locate finds the package and the directory of its lock: its own, or its workspace's.
func (nodeSource) locate(recipe Recipe, dir string) (root, packageDir string, err error) {
	dir = filepath.Clean(dir)
	packageDir = filepath.Join(dir, recipe.Path)
	if !exists(filepath.Join(packageDir, "package.json")) {
		return "", "", noProject(recipe, "package.json")
	}
	for root = packageDir; strings.HasPrefix(root, dir); root = filepath.Dir(root) {
		if exists(filepath.Join(root, "package-lock.json")) || exists(filepath.Join(root, "npm-shrinkwrap.json")) {
			return root, packageDir, nil
		}
	}
	return "", "", fault.New(fault.Unsupported, "no-lock", "%s has no package-lock.json, so it can't be installed the same way twice", recipe.label()).
		WithHint("Run npm install in the source to write one, or prepare its published package.")
}

func noProject(recipe Recipe, file string) error {
	return fault.New(fault.Failed, "no-project", "the source has no %s", filepath.Join(recipe.Path, file)).
		WithHint("Check the installation's path; mcpprep discover SOURCE lists what a source holds.")
}

// npm returns an npm confined to root. A source may have workspaces, so only
// --prefix can stop the search for a project further up, and as that would also
// move the global settings file, npm is first asked where it is.
func (nodeSource) npm(ctx context.Context, b *build, root string) (tool, error) {
	npm, err := b.installer.npm(b.runtime, nowhere)
	if err != nil {
		return tool{}, err
	}
	settings, err := npm.ask(ctx, "config", "get", "globalconfig", "--json=false")
	if err != nil {
		return tool{}, explainNpm(err, "install", b.recipe)
	}
	npm.dir = root
	npm.after = append(npm.after, npmTreeSettings...)
	npm.after = append(npm.after, "--prefix="+root, "--globalconfig="+strings.TrimSpace(string(settings)))
	if !b.recipe.AllowScripts {
		npm.after = append(npm.after, "--git=git") // The source's .npmrc could name a script of its own.
	}
	return npmScripts(npm, b.recipe.AllowScripts), nil
}

// compile runs the package's build script. In a workspace the root's is run
// instead, if there is one, since it knows which packages come first.
func (nodeSource) compile(ctx context.Context, b *build, npm tool, root, packageDir string) error {
	own, err := readPackageJSON(packageDir)
	if err != nil {
		return err
	}
	if !b.recipe.AllowScripts {
		if own.Scripts.Build+own.Scripts.Prepare != "" {
			b.installed.SkippedScripts = append(b.installed.SkippedScripts, own.Name)
		}
		return nil
	}
	if workspace, err := readPackageJSON(root); err == nil && workspace.Scripts.Build != "" {
		if err := npm.run(ctx, "run", "build"); err != nil {
			return explainBuild(err, b.recipe)
		}
		if root == packageDir || own.built(packageDir) {
			return nil
		}
	}
	if own.Scripts.Build == "" {
		return nil
	}
	return explainBuild(npm.run(ctx, "run", "build", "--workspace="+packageDir), b.recipe)
}

func explainBuild(err error, recipe Recipe) error {
	return explain(err, "building "+recipe.label()+" failed", symptom{
		reason: "script-failed", hint: "The job's log has the build's whole output."})
}

func (n nodeSource) entry(recipe Recipe, runtime Runtime, dir string) (Entry, error) {
	root, packageDir, err := n.locate(recipe, dir)
	if err != nil {
		return Entry{}, err
	}
	return nodeEntry(recipe, runtime, root, packageDir)
}

func (nodeSource) docs(recipe Recipe, dir string) Docs {
	docs := nodeDocs(filepath.Join(dir, recipe.Path))
	if docs.Readme == "" {
		docs.Readme = readme(dir)
	}
	return docs
}
