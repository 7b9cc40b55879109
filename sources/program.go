package sources

import (
	"archive/zip"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/sources/internal/formats"
)

// program tells which ignored files a source is built from, or built into.
type program struct {
	// shared holds the directories with a file that git doesn't ignore, and built the ignored ones that a manifest points into.
	shared, built map[string]bool
	// inPlace holds, by directory, the extension of code that is compiled or generated beside its source.
	inPlace map[string]string
	// outputs names the directories that are built wherever they lie.
	outputs []string
}

var (
	outputDirs = strings.Fields("dist build lib generated __generated__ .yarn")
	// Nothing is installed into a bundle, so it brings its dependencies.
	bundledDirs = strings.Fields("node_modules venv vendor")
	buildFiles  = append(strings.Fields("package.json pyproject.toml uv.lock .pnp.cjs .pnp.loader.mjs .pnp.data.json"), installations.NodeLocks()...)
)

func newProgram(archive *zip.Reader, recipe server.Recipe, ignored []string) program {
	p := program{shared: map[string]bool{".": true}, built: map[string]bool{}, inPlace: map[string]string{}, outputs: outputDirs}
	isIgnored := func(name string) bool {
		_, found := slices.BinarySearch(ignored, name)
		return found
	}
	entries := []string{path.Join(recipe.Path, "-")}
	if recipe.Type == "mcpb" {
		p.outputs = slices.Concat(outputDirs, bundledDirs)
		entries = append(entries, formats.BundleEntry(formats.Tree{Files: archive}, recipe))
	}
	for _, file := range archive.File {
		if isIgnored(file.Name) {
			continue
		}
		for dir := path.Dir(file.Name); !p.shared[dir]; dir = path.Dir(dir) {
			p.shared[dir] = true
		}
		switch path.Base(file.Name) {
		case "package.json":
			entries = append(entries, formats.Entries(formats.Tree{Files: archive}, file.Name)...)
		case "__init__.py":
			p.inPlace[path.Dir(file.Name)] = ".py"
		}
	}
	for _, entry := range entries {
		if !filepath.IsLocal(entry) {
			continue
		}
		if dir := p.ignoredDir(entry); dir != "" {
			p.built[dir] = true
		} else if isIgnored(entry) {
			p.inPlace[path.Dir(entry)] = path.Ext(entry)
		}
	}
	return p
}

// ignoredDir returns the outermost directory around a file in which git ignores everything, or "".
func (p program) ignoredDir(file string) (outermost string) {
	for dir := path.Dir(file); !p.shared[dir]; dir = path.Dir(dir) {
		outermost = dir
	}
	return outermost
}

func (p program) needs(file string) bool {
	if dir := p.ignoredDir(file); dir != "" {
		return p.built[dir] || slices.Contains(p.outputs, path.Base(dir))
	}
	for dir := file; dir != "."; {
		dir = path.Dir(dir)
		if extension, found := p.inPlace[dir]; found && extension == path.Ext(file) || path.Base(dir) == ".yarn" {
			return true
		}
	}
	return slices.Contains(buildFiles, path.Base(file))
}
