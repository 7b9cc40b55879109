package sources

import (
	"archive/zip"
	"context"
	"slices"

	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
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
	case !isNoted || err == nil && len(checkout) > 0:
		ignored = ignoredIn(ctx, dir, checkout, &archive.Reader, ignored)
	}
	private := slices.DeleteFunc(ignored, newProgram(&archive.Reader, *recipe, ignored).needs)
	if len(private) == 0 || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return use(&archive.Reader, private)
}
