package sources

import (
	"archive/zip"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/sources/internal/formats"
	"github.com/mcpprep/mcpprep/sources/internal/tree"
)

// Private returns, sorted, the files of a server's captured directory that git ignores and that are no
// part of its program. They may be someone's data or secrets, so they stay on this machine.
func (f Finder) Private(ctx context.Context, entry server.Entry) (private []string, err error) {
	err = f.withPrivate(ctx, entry, func(_ *zip.Reader, found []string) error {
		private = found
		return nil
	})
	return private, err
}

// WithoutPrivate retains a server's source without its Private files, and returns that digest, or "" if it has none.
func (f Finder) WithoutPrivate(ctx context.Context, entry server.Entry) (sum string, err error) {
	err = f.withPrivate(ctx, entry, func(archive *zip.Reader, private []string) error {
		files, err := tree.FromArchive(&zip.Reader{File: slices.DeleteFunc(slices.Clone(archive.File), func(file *zip.File) bool {
			_, isPrivate := slices.BinarySearch(private, file.Name)
			return isPrivate
		})})
		if err != nil {
			return err
		}
		captured, err := f.captureTree(ctx, Provenance{}, files)
		sum = captured.source.Digest
		return err
	})
	return sum, err
}

// withPrivate calls use only if there are such files.
func (f Finder) withPrivate(ctx context.Context, entry server.Entry, use func(*zip.Reader, []string) error) error {
	recipe := entry.Definition.Installation
	spec, unparsed := ParseSpec(entry.Spec)
	if recipe == nil || recipe.Source == "" || unparsed != nil || !spec.mayBeDirectory() {
		return nil
	}
	archive, err := f.openCapture(recipe.Source)
	if fault.HasReason(err, "unknown-artifact") { // It came from a pack.
		return nil
	} else if err != nil {
		return err
	}
	defer archive.Close()
	if !disk.Exists(spec.Location) {
		return fault.New(fault.Conflict, "source-gone", "%s came from %s, which is gone, so git can't say which of its files must stay here", entry.Name, spec.Location).
			WithHint("Put it back, or prepare the server from where it is now.")
	}
	dir, checkout, err := spec.checkout(ctx)
	if err != nil || len(checkout) == 0 {
		return err
	}
	ignored := ignoredIn(ctx, dir, checkout, archive.File)
	private := slices.DeleteFunc(ignored, newProgram(&archive.Reader, *recipe, ignored).needs)
	if len(private) == 0 || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return use(&archive.Reader, private)
}

// ignoredIn returns, sorted, the captured files that git ignores.
func ignoredIn(ctx context.Context, dir string, checkout tree.Checkout, files []*zip.File) (ignored []string) {
	var gone []string
	for _, file := range files {
		_, known := checkout[file.Name]
		for up := path.Dir(file.Name); !known && up != "."; up = path.Dir(up) {
			_, known = checkout[up+"/"] // Another repository is listed as a whole.
		}
		if known {
			continue
		}
		if _, err := os.Lstat(filepath.Join(dir, file.Name)); err == nil {
			ignored = append(ignored, file.Name)
		} else {
			gone = append(gone, "./"+file.Name)
		}
	}
	for some := range slices.Chunk(gone, 200) {
		// It fails if it ignores none.
		listing, _ := process.Git(ctx, dir, append([]string{"-c", "core.quotePath=false", "check-ignore", "--"}, some...)...)
		for line := range strings.Lines(string(listing)) {
			ignored = append(ignored, path.Clean(strings.TrimSuffix(line, "\n")))
		}
	}
	slices.Sort(ignored)
	return ignored
}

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
