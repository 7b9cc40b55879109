package sources

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/generations"
	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/base/archive"
	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/strictjson"
	"github.com/mcpprep/mcpprep/sources/internal/repository"
	"github.com/mcpprep/mcpprep/sources/internal/tree"
)

// A capture is a source's bytes, retained as a zip.
type capture struct {
	source  Provenance
	archive string
	// packed marks a bundle, and alone a manifest without the files around it.
	packed, alone bool
	// escaping links and submodules are not in the archive.
	escaping, submodules []string
	// note goes to every candidate.
	note string
}

func (f Finder) capture(ctx context.Context, spec Spec) (capture, error) {
	switch spec.Kind {
	case Git:
		return f.captureRepository(ctx, spec)
	case Local:
		return f.captureLocal(ctx, spec.Location)
	case Download:
		return f.captureDownload(ctx, spec)
	}
	return f.captureEntry(ctx, spec)
}

func (f Finder) captureRepository(ctx context.Context, spec Spec) (capture, error) {
	snapshot, err := f.snapshot(ctx, spec)
	if err != nil {
		return capture{}, err
	}
	defer snapshot.Close()
	f.logf("%s is at commit %s", snapshot.Ref, snapshot.Commit)
	source := Provenance{URL: spec.Location, Ref: snapshot.Ref, Commit: snapshot.Commit, Path: cmp.Or(snapshot.Path, spec.Path)}
	if source.Path == "." {
		source.Path = ""
	}
	if bundle, ok := snapshot.Find(source.Path); ok && isBundleFile(source.Path) {
		return f.captureFile(ctx, source, bundle.Path, bundle.Open)
	}
	captured, err := f.captureTree(ctx, source, &snapshot.Tree)
	if err != nil {
		return capture{}, err
	}
	captured.submodules = snapshot.Submodules
	return captured, captured.noteCommit()
}

func (f Finder) snapshot(ctx context.Context, spec Spec) (*repository.Snapshot, error) {
	want := repository.Revision{Ref: spec.Ref, Page: spec.page}
	if filepath.IsAbs(spec.Location) {
		return repository.Open(ctx, spec.Location, want)
	}
	login, err := f.login(spec)
	if err != nil {
		return nil, err
	}
	scratch, err := f.scratchFile()
	if err != nil {
		return nil, err
	}
	return repository.Remote{URL: spec.Location, Client: webClient(), Login: login}.Fetch(ctx, want, scratch)
}

// scratchFile returns a file in the home that has no name, so that a killed worker leaves nothing.
func (f Finder) scratchFile() (*os.File, error) {
	if err := atomicfile.MkdirAll(f.Store.Home()); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(f.Store.Home(), ".capture-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (f Finder) captureLocal(ctx context.Context, location string) (capture, error) {
	info, err := stat(location)
	switch {
	case err != nil:
		return capture{}, err
	case info.IsDir() && isBareRepository(location):
		return f.captureRepository(ctx, Spec{Kind: Git, Location: location})
	case info.IsDir():
		return f.captureDirectory(ctx, Provenance{URL: location})
	case needsItsDirectory(location):
		return f.captureDirectory(ctx, Provenance{URL: filepath.Dir(location), Path: filepath.Base(location)})
	}
	return f.captureFile(ctx, Provenance{URL: location}, filepath.Base(location), func() (io.ReadCloser, error) { return OpenRegular(location) })
}

func isBareRepository(dir string) bool {
	return disk.Exists(dir, "HEAD") && disk.Exists(dir, "objects") && disk.Exists(dir, "refs")
}

// needsItsDirectory tells a project's manifest from one that was saved by itself.
func needsItsDirectory(file string) bool {
	neighbours := map[string][]string{
		"pyproject.toml": {"."},
		"package.json":   installations.NodeLocks(),
		"manifest.json":  {"server", "package.json", "pyproject.toml"},
	}[strings.ToLower(filepath.Base(file))]
	return slices.ContainsFunc(neighbours, func(name string) bool { return disk.Exists(filepath.Dir(file), name) })
}

func (f Finder) captureDirectory(ctx context.Context, source Provenance) (capture, error) {
	files, err := f.listDirectory(ctx, source.URL)
	if err != nil {
		return capture{}, err
	}
	captured, err := f.captureTree(ctx, source, files)
	if err != nil {
		return capture{}, err
	}
	return captured, f.noteIgnored(ctx, source.URL, captured.source.Digest)
}

func (f Finder) listDirectory(ctx context.Context, dir string) (*tree.Tree, error) {
	root, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	return tree.FromDirectory(ctx, root, f.Store.Home())
}

func (f Finder) captureDownload(ctx context.Context, spec Spec) (capture, error) {
	address, err := url.Parse(spec.Location)
	if err != nil {
		return capture{}, err
	}
	return f.captureFile(ctx, Provenance{URL: spec.Location}, path.Base(address.Path), func() (io.ReadCloser, error) {
		return f.download(ctx, spec)
	})
}

func isArchive(name string) bool {
	return isBundleFile(name) || strings.EqualFold(path.Ext(name), ".zip")
}

// captureFile retains a bundle as it is, and any other file as a tree of one.
func (f Finder) captureFile(ctx context.Context, source Provenance, name string, open func() (io.ReadCloser, error)) (capture, error) {
	content, err := open()
	if err != nil {
		return capture{}, err
	}
	defer content.Close()
	if isArchive(name) {
		return f.captureBundle(source, content)
	}
	data, err := io.ReadAll(io.LimitReader(content, strictjson.MaxBytes+1))
	if err != nil {
		return capture{}, err
	}
	if len(data) > strictjson.MaxBytes {
		return capture{}, fault.New(fault.Invalid, "too-large", "%s is over the limit of 1 MiB for a manifest", source.URL).
			WithHint("A bundle's name must end in .mcpb.")
	}
	return f.captureManifest(ctx, source, name, data)
}

func (f Finder) captureManifest(ctx context.Context, source Provenance, name string, data []byte) (capture, error) {
	var files tree.Tree
	if err := files.Add(tree.Bytes(name, data)); err != nil {
		return capture{}, err
	}
	source.Path = name
	captured, err := f.captureTree(ctx, source, &files)
	captured.alone = true
	return captured, err
}

func (f Finder) captureTree(ctx context.Context, source Provenance, files *tree.Tree) (capture, error) {
	escaping, err := files.Check()
	if err != nil {
		return capture{}, err
	}
	reader, writer := io.Pipe()
	packed := make(chan struct{})
	go func() {
		defer close(packed)
		writer.CloseWithError(files.Pack(ctx, writer, escaping))
	}()
	artifact, err := f.Store.Retain(reader)
	reader.Close()
	<-packed
	if err != nil {
		return capture{}, err
	}
	f.logf("captured it as %s", digest.Short(artifact.Digest))
	source.Digest = artifact.Digest
	return capture{source: source, archive: artifact.Path, escaping: escaping}, nil
}

// OpenRegular opens a file that a user named. It refuses a pipe or a device, which might never end.
func OpenRegular(path string) (*os.File, error) {
	info, err := stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fault.New(fault.Invalid, "invalid-source", "%s is not a regular file", path).WithHint("Save its content to a file first.")
	case info.Size() > archive.MaxBytes:
		return nil, archive.TooLarge()
	}
	return os.Open(path)
}

func stat(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.NotFound, "unknown-path", "there is no %s", path).WithHint("Check the path.")
	}
	return info, err
}

// Retain keeps content as an artifact that clean-up spares, if it is within the size limit of a source.
func (f Finder) Retain(content io.Reader) (generations.Artifact, error) {
	artifact, err := f.Store.Retain(http.MaxBytesReader(nil, io.NopCloser(content), archive.MaxBytes))
	if _, isOver := errors.AsType[*http.MaxBytesError](err); isOver {
		return artifact, archive.TooLarge()
	}
	if err != nil {
		return artifact, err
	}
	return artifact, f.Store.Keep(artifact)
}
