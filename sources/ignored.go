package sources

import (
	"archive/zip"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/server"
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
	if recipe == nil || recipe.Source == "" || unparsed != nil || !spec.mayBeDirectory() || f.Commit(recipe.Source) != "" {
		return nil
	}
	archive, err := f.openCapture(recipe.Source)
	if fault.HasReason(err, "unknown-artifact") { // It came from a pack.
		return nil
	} else if err != nil {
		return err
	}
	defer archive.Close()
	ignored, isNoted := f.notedIgnored(recipe.Source)
	dir, checkout, err := spec.checkout(ctx)
	switch {
	case !isNoted && err != nil:
		return err
	case !isNoted && !disk.Exists(spec.Location):
		return fault.New(fault.Conflict, "source-gone", "%s came from %s, which is gone, so git can't say which of its files must stay here", entry.Name, spec.Location).
			WithHint("Put it back, or prepare the server from where it is now.")
	case err == nil:
		ignored = server.SortedSet(append(slices.DeleteFunc(ignored, checkout.Tracks), ignoredIn(ctx, dir, checkout, archive.File)...))
	}
	private := slices.DeleteFunc(ignored, newProgram(&archive.Reader, *recipe, ignored).needs)
	if len(private) == 0 || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return use(&archive.Reader, private)
}

// By the time that a capture travels, its directory may have gone or changed. So what git ignored in it is noted beside it.
const ignoredSuffix = ".ignored"

// noteIgnored notes nothing where git can't say, which stops only the capture's travel.
func (f Finder) noteIgnored(ctx context.Context, dir, sum string) error {
	checkout, unread := tree.ReadCheckout(ctx, dir)
	if unread != nil {
		return context.Cause(ctx)
	}
	archive, err := f.openCapture(sum)
	if err != nil {
		return err
	}
	defer archive.Close()
	return f.NoteIgnored(sum, ignoredIn(ctx, dir, checkout, archive.File))
}

// NoteIgnored records the sorted files of a capture that git ignores. One that another home has sent has none.
func (f Finder) NoteIgnored(sum string, ignored []string) error {
	artifact, err := f.Store.Artifact(sum)
	if noted, isNoted := f.notedIgnored(sum); err != nil || isNoted && slices.Equal(noted, ignored) {
		return err
	}
	return atomicfile.Write(artifact.Path+ignoredSuffix, []byte(strings.Join(ignored, "\x00")), 0o644)
}

func (f Finder) notedIgnored(sum string) (ignored []string, isNoted bool) {
	artifact, err := f.Store.Artifact(sum)
	if err != nil {
		return nil, false
	}
	note, err := os.ReadFile(artifact.Path + ignoredSuffix)
	return strings.FieldsFunc(string(note), func(r rune) bool { return r == 0 }), err == nil
}

// ignoredIn returns, sorted, the captured files that git ignores.
func ignoredIn(ctx context.Context, dir string, checkout tree.Checkout, files []*zip.File) (ignored []string) {
	if len(checkout) == 0 {
		return nil
	}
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
