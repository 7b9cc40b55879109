package sources

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/sources/internal/formats"
	"github.com/mcpprep/mcpprep/sources/internal/tree"
)

// Shared is a captured directory as git would hand it to someone else.
type Shared struct {
	Digest string
	// Untracked lists the files that are left out although git doesn't ignore them.
	Untracked []string
	// Edited means that the directory would now give other files.
	Edited bool
}

// directory returns the working directory that a spec names, if it is one.
func (s Spec) directory() (string, bool) {
	dir := s.Location
	if needsItsDirectory(dir) {
		dir = filepath.Dir(dir)
	}
	info, err := os.Stat(dir)
	return dir, s.Kind == Local && err == nil && info.IsDir() && !isBareRepository(dir)
}

// mayBeDirectory goes by the name alone, which is all that is left of a source that is gone.
func (s Spec) mayBeDirectory() bool {
	return s.Kind == Local && !isArchive(s.Location)
}

func (f Finder) openCapture(sum string) (*zip.ReadCloser, error) {
	artifact, err := f.Store.Artifact(sum)
	if err != nil {
		return nil, err
	}
	return zip.OpenReader(artifact.Path)
}

// checkout is empty for a spec that is no directory, or one of which git knows nothing.
func (s Spec) checkout(ctx context.Context) (dir string, checkout tree.Checkout, err error) {
	dir, isDirectory := s.directory()
	if isDirectory {
		checkout, err = tree.ReadCheckout(ctx, dir)
	}
	return dir, checkout, err
}

// Share returns what a clone will hold of a recipe's source. Untracked files count only
// where the package itself is yet to be added. It retains nothing.
func (f Finder) Share(ctx context.Context, spec Spec, recipe server.Recipe) (Shared, error) {
	dir, checkout, err := spec.checkout(ctx)
	if err != nil || len(checkout) == 0 {
		return Shared{Digest: recipe.Source}, err
	}
	archive, err := f.openCapture(recipe.Source)
	if err != nil {
		return Shared{}, err
	}
	defer archive.Close()
	prepared, err := tree.FromArchive(&archive.Reader)
	if err != nil {
		return Shared{}, err
	}
	var lacking string
	program := formats.ProgramFile(formats.Tree{Files: archive}, recipe)
	_, needsProgram := prepared.Find(program)
	for _, withUntracked := range []bool{false, true} {
		cloned, untracked, err := checkout.Cloned(prepared, withUntracked)
		if err != nil {
			return Shared{}, err
		}
		if _, has := cloned.Find(program); !has && needsProgram && !recipe.AllowScripts {
			lacking = program
			continue
		}
		sum, err := digestIfItHolds(ctx, cloned, recipe)
		if err != nil {
			return Shared{}, err
		}
		if lacking = "its manifest, its lock file or its dependencies"; sum != "" {
			_, now, err := f.hashCloned(ctx, dir, checkout, withUntracked)
			return Shared{Digest: sum, Untracked: untracked, Edited: now != sum}, err
		}
	}
	return Shared{}, fault.New(fault.Invalid, "not-portable", "a clone couldn't run what is in %s, since git ignores %s", dir, lacking).
		WithHint("Commit that with git add --force or, if a build makes it, prepare the server with --allow-scripts.")
}

// digestIfItHolds returns the files' digest, or "" if discovery doesn't find the recipe's package in them.
func digestIfItHolds(ctx context.Context, files *tree.Tree, recipe server.Recipe) (string, error) {
	packed, err := os.CreateTemp("", "mcpprep-shared-")
	if err != nil {
		return "", err
	}
	defer os.Remove(packed.Name())
	sum, err := hashTree(ctx, files, packed)
	if err = errors.Join(err, packed.Close()); err != nil || sum == recipe.Source {
		return sum, err
	}
	var found Discovery
	err = found.search(ctx, capture{source: Provenance{Digest: sum}, archive: packed.Name()})
	if !slices.ContainsFunc(found.Candidates, func(c Candidate) bool {
		offered := c.Definition.Installation
		return c.Unsupported == "" && offered != nil && offered.Type == recipe.Type && offered.Path == recipe.Path
	}) {
		sum = ""
	}
	return sum, err
}

// hashTree returns the digest that capturing the files would give, and writes the capture to w.
func hashTree(ctx context.Context, files *tree.Tree, w io.Writer) (string, error) {
	escaping, err := files.Check()
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	err = files.Pack(ctx, io.MultiWriter(sum, w), escaping)
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)), err
}

// hashCloned returns a directory's files as a clone would have them, and their digest.
func (f Finder) hashCloned(ctx context.Context, dir string, checkout tree.Checkout, withUntracked bool) (*tree.Tree, string, error) {
	files, err := f.listDirectory(ctx, dir)
	if err == nil {
		files, _, err = checkout.Cloned(files, withUntracked)
	}
	if err != nil {
		return nil, "", err
	}
	sum, err := hashTree(ctx, files, io.Discard)
	return files, sum, err
}

// findShared returns a directory's files as git sees them, if that gives a digest from Share.
func (f Finder) findShared(ctx context.Context, spec Spec, sum string) (*tree.Tree, bool) {
	dir, checkout, err := spec.checkout(ctx)
	if err != nil || len(checkout) == 0 {
		return nil, false
	}
	for _, withUntracked := range []bool{false, true} {
		if files, now, err := f.hashCloned(ctx, dir, checkout, withUntracked); err == nil && now == sum {
			return files, true
		}
	}
	return nil, false
}

// HoldsShared reports whether a directory, as git sees it, has a digest from Share.
func (f Finder) HoldsShared(ctx context.Context, spec Spec, sum string) bool {
	_, found := f.findShared(ctx, spec, sum)
	return found
}

// RetainShared captures a directory under a digest from Share, and reports whether it could.
func (f Finder) RetainShared(ctx context.Context, spec Spec, sum string) bool {
	files, found := f.findShared(ctx, spec, sum)
	if !found {
		return false
	}
	captured, err := f.captureTree(ctx, Provenance{}, files)
	return err == nil && captured.source.Digest == sum
}
