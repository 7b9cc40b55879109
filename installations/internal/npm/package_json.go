package npm

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/runtimes"
	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
)

// packageJSON holds the fields of a package.json that matter here. Authors
// give several of them in more than one shape.
type packageJSON struct {
	Name        string
	Version     string
	Bin         any
	Directories struct{ Bin string }
	Engines     struct{ Node string }
	Scripts     struct{ Build, Prepare, Preinstall, Install, Postinstall string }
	Homepage    string

	PackageManager                string
	Dependencies, DevDependencies map[string]string
}

func readPackageJSON(dir string) (manifest packageJSON, err error) {
	file := filepath.Join(dir, "package.json")
	data, err := text.ReadFile(file, build.MaxManifest)
	if err != nil {
		return manifest, err
	}
	err = json.Unmarshal(data, &manifest)
	// npm ignores a field of an odd shape, and Unmarshal has filled the others.
	if _, odd := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !odd {
		return manifest, fmt.Errorf("reading %s: %w", file, err)
	}
	return manifest, nil
}

// bins maps program names to files, which like npm it keeps inside the package.
func (m packageJSON) bins(dir string) map[string]string {
	bins := map[string]string{}
	inside := func(file string) string {
		return filepath.Join(dir, path.Clean("/"+strings.ReplaceAll(file, `\`, "/")))
	}
	switch declared := m.Bin.(type) {
	case string:
		bins[path.Base(m.Name)] = inside(declared)
	case map[string]any:
		for name, file := range declared {
			if file, ok := file.(string); ok {
				bins[path.Base(name)] = inside(file)
			}
		}
	}
	if m.Bin == nil && m.Directories.Bin != "" {
		files, _ := os.ReadDir(inside(m.Directories.Bin))
		for _, file := range files {
			if !file.IsDir() && !strings.HasPrefix(file.Name(), ".") {
				bins[file.Name()] = filepath.Join(inside(m.Directories.Bin), file.Name())
			}
		}
	}
	return bins
}

// built reports whether all the package's programs exist.
func (m packageJSON) built(dir string) bool {
	for _, file := range m.bins(dir) {
		if !disk.Exists(file) {
			return false
		}
	}
	return true
}

// findEntry starts the package in packageDir, whose dependencies were installed in root.
func findEntry(recipe server.Recipe, node server.Runtime, root, packageDir string) (server.Invocation, error) {
	manifest, err := readPackageJSON(packageDir)
	if err != nil {
		return server.Invocation{}, err
	}
	file, err := build.ChooseBin(recipe, manifest.bins(packageDir), path.Base(manifest.Name))
	if err != nil {
		return server.Invocation{}, err
	}
	bin, err := build.ReadProgram(file)
	if errors.Is(err, fs.ErrNotExist) {
		return server.Invocation{}, missingBin(recipe, strings.TrimPrefix(file, packageDir+"/"))
	}
	if err != nil {
		return server.Invocation{}, err
	}
	entry := server.Invocation{Command: file, PackageDir: packageDir, PathDirs: slices.Concat(node.PathDirs(), binDirs(root, packageDir))}
	switch {
	case bin.RunsOn(runtimes.Node.Programs):
		entry.Command, entry.Args, entry.Env = node.Path, append(bin.Interpreter[1:], file), bin.Env
	case bin.Interpreter == nil && !bin.Binary:
		entry.Command, entry.Args = node.Path, []string{file}
	}
	return entry, nil
}

func missingBin(recipe server.Recipe, file string) error {
	missing := fault.New(fault.Failed, "no-bin", "%s names %q as its program, but has no such file", recipe.Label(), file)
	if recipe.AllowScripts {
		return missing.WithHint("The package is incomplete. Try another version, or add the command that builds it to the installation's setup.")
	}
	return missing.WithHint("Its scripts may build that file. " + build.TrustHint)
}

func binDirs(root, packageDir string) []string {
	dirs := []string{filepath.Join(packageDir, "node_modules", ".bin"), filepath.Join(root, "node_modules", ".bin")}
	return slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool { return !disk.Exists(dir) })
}

func findDocs(packageDir string) build.Docs {
	manifest, _ := readPackageJSON(packageDir)
	return build.Docs{Readme: build.Readme(packageDir), Homepage: manifest.Homepage}
}

// survey records what npm installed in root for the package in packageDir.
func survey(b *build.Build, root, packageDir string) error {
	manifest, err := readPackageJSON(packageDir)
	if err != nil {
		return err
	}
	if !runtimes.Need(manifest.Engines.Node).MetBy(b.Runtime) {
		b.Warn("%s asks for node %s, and this is %s; --runtime PATH names another", b.Recipe.Label(), manifest.Engines.Node, b.Runtime.Version)
	}
	// This lists what is on disk, where the project's lock also has other systems' packages.
	tree, err := readPackageLock(filepath.Join(root, "node_modules", ".package-lock.json"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for location, entry := range tree.Packages {
		if notice, ok := entry["deprecated"].(string); ok && filepath.Join(root, location) == packageDir {
			b.Warn("%s is deprecated: %s", b.Recipe.Label(), notice)
		}
		if entry["hasInstallScript"] == true && !b.Recipe.AllowScripts {
			b.Installed.SkippedScripts = append(b.Installed.SkippedScripts, packageName(location, entry))
		}
	}
	b.Installed.SkippedScripts = server.SortedSet(b.Installed.SkippedScripts)
	b.PathDirs = binDirs(root, packageDir)
	b.Installed.Native, err = build.HoldsFile(root, ".node")
	return err
}

func enginesIn(tree fs.FS, dir string) runtimes.Need {
	var manifest packageJSON
	_ = json.Unmarshal(build.ReadSmall(tree, dir, "package.json"), &manifest)
	return runtimes.Need(manifest.Engines.Node)
}
