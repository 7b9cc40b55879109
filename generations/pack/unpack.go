package pack

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/mcpprep/mcpprep/generations"
	"github.com/mcpprep/mcpprep/internal/base/crashpoint"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Find returns the tree that was built from a recipe and its Lock, provided that it suits this system.
func (f *File) Find(recipe server.Recipe) (Tree, error) {
	wanted, lack := recipeDigest(recipe), "holds no installation of"
	for _, tree := range f.Trees {
		switch {
		case tree.Recipe != wanted:
		case tree.Lock != recipe.Lock:
			lack = "was built from another lock for"
		case tree.Needs.System != "" && tree.Needs.System != system():
			return tree, tree.Unfit("it is for %s, and this is %s", text.Line(tree.Needs.System, 40), system())
		default:
			return tree, nil
		}
	}
	return Tree{}, fault.New(fault.Conflict, Mismatch, "%s %s %s", f.Path, lack, recipe.Label()).
		WithHint("Write the pack again where that is prepared, or install it without the pack.")
}

// Suits refuses a runtime that can't load the tree's native code.
func (t Tree) Suits(runtime server.Runtime) error {
	if t.Needs.ABI == "" || t.Needs.ABI == runtime.ABI {
		return nil
	}
	return t.Unfit("it has native code for %s, and this is %s %s (%s)",
		text.Line(t.Needs.Runtime+" "+t.Needs.Version+" ("+t.Needs.ABI+")", 120), runtime.Name, runtime.Version, runtime.ABI)
}

// Unfit says why a tree can't run here.
func (t Tree) Unfit(format string, args ...any) error {
	return fault.New(fault.Unsupported, Unfit, "the packed %s doesn't fit here: "+format, append([]any{t.Name}, args...)...).
		WithHint("Write the pack on a system and runtime like these, or install it without the pack.")
}

// Retain stores a tree's artifacts, and returns their digests.
func (f *File) Retain(ctx context.Context, tree Tree, store *generations.Store) (sums []string, err error) {
	err = f.each(ctx, tree.Artifacts, tree.Name+"/artifacts/", func(name string, _ *tar.Header, content io.Reader) error {
		artifact, err := store.Retain(content)
		if err == nil && digest.Hex(artifact.Digest) != name {
			return f.damaged("has an artifact that doesn't match its digest")
		}
		sums = append(sums, artifact.Digest)
		return err
	})
	return sums, err
}

// Unpack fills an empty, staged generation, reading and hashing each file once. After an error that is worthless.
func (f *File) Unpack(ctx context.Context, tree Tree, staged *generations.Lease) error {
	u := newUnpacker(tree, staged)
	err := crashpoint.Around("unpack", func() error { return f.each(ctx, tree.Files, tree.Name+"/files/", u.take) })
	if err != nil {
		return err
	}
	if spell(u.sum) != tree.Digest {
		return f.damaged("has files of %s that don't match their digest", tree.Name)
	}
	// Links come last, so that nothing is written through one.
	return crashpoint.Around("link", func() error {
		for _, link := range u.links {
			if err := os.Symlink(link.target, filepath.Join(u.Dir, link.path)); err != nil {
				return clash(link.path, err)
			}
		}
		return nil
	})
}

// each visits a part's entries by their paths below prefix.
func (f *File) each(ctx context.Context, part Part, prefix string, visit func(string, *tar.Header, io.Reader) error) error {
	if part.Entries == 0 {
		return nil
	}
	archive, done := f.open(ctx, part)
	defer done()
	room := part.Size // A sparse file is larger than its bytes in the archive.
	for range part.Entries {
		header, err := archive.Next()
		if err != nil {
			return f.unreadable(ctx, err)
		}
		path, within := strings.CutPrefix(strings.TrimSuffix(header.Name, "/"), prefix)
		if !within || !filepath.IsLocal(path) || path != filepath.Clean(path) || path == "." {
			return unsafe("the path %q leads out of its tree", text.Line(header.Name, 200))
		}
		if room -= header.Size; room < 0 || header.Size < 0 {
			return unsafe("%q is larger than the pack's index says", text.Line(header.Name, 200))
		}
		if err := visit(path, header, blamed{f, ctx, archive}); err != nil {
			return err
		}
	}
	return nil
}

// blamed tells an entry that can't be read from a file that can't be written.
type blamed struct {
	*File
	ctx   context.Context
	entry io.Reader
}

func (b blamed) Read(data []byte) (int, error) {
	n, err := b.entry.Read(data)
	if errors.Is(err, io.EOF) {
		return n, io.EOF
	}
	return n, b.unreadable(b.ctx, err)
}

type unpacker struct {
	*generations.Lease
	sum       treeSum
	dirs      map[string]bool
	links     []link
	relocated []string
	named     tally
}

func newUnpacker(tree Tree, staged *generations.Lease) *unpacker {
	return &unpacker{Lease: staged, sum: treeSum{sha256.New()}, dirs: map[string]bool{".": true}, relocated: server.SortedSet(tree.Relocated)}
}

type link struct{ path, target string }

func (u *unpacker) take(path string, header *tar.Header, content io.Reader) error {
	if err := u.named.admit(path, header); err != nil {
		return err
	}
	if err := u.makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		u.sum.add(kindDir, "", path)
		return u.makeDir(path)
	case tar.TypeSymlink:
		u.sum.add(kindLink, header.Linkname, path)
		u.links = append(u.links, link{path, header.Linkname})
		return nil
	}
	return u.write(path, header, content)
}

// maxPath is more than any system takes.
const maxPath = 4096

func (u *unpacker) makeDir(dir string) error {
	switch {
	case u.dirs[dir]:
		return nil
	case len(u.dirs) > maxEntries:
		return tooLarge("a packed tree is over the limit of %d directories", maxEntries)
	}
	if err := u.makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	u.dirs[dir] = true
	// Where letter case doesn't count, two names may be one directory. If it is a file, the next write fails.
	if err := os.Mkdir(filepath.Join(u.Dir, dir), 0o755); !errors.Is(err, fs.ErrExist) {
		return clash(dir, err)
	}
	return nil
}

func (u *unpacker) write(path string, header *tar.Header, content io.Reader) error {
	kind, mode := kindFile, fs.FileMode(0o444)
	if header.Mode&0o100 != 0 {
		kind, mode = kindProgram, 0o555
	}
	file, err := os.OpenFile(filepath.Join(u.Dir, path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return clash(path, err)
	}
	var sum string
	if _, relocated := slices.BinarySearch(u.relocated, path); relocated && header.Size <= maxScript {
		var script []byte
		if script, err = io.ReadAll(content); err == nil {
			sum = digest.Bytes(script)
			_, err = file.Write(bytes.ReplaceAll(script, []byte(placeholder), []byte(u.Dir)))
		}
	} else {
		sum, _, err = digest.Reader(io.TeeReader(content, file))
		u.Hashed(path, sum)
	}
	u.sum.add(kind, sum, path)
	return errors.Join(err, file.Close())
}

// clash blames the pack where a path can't be made whatever the state of the disk.
func clash(path string, err error) error {
	if errno, _ := errors.AsType[syscall.Errno](err); slices.Contains([]syscall.Errno{syscall.EEXIST, syscall.ENOTDIR, syscall.ENAMETOOLONG, syscall.EINVAL}, errno) {
		return unsafe("the path %q is there twice, or is not valid on this system (%v)", text.Line(path, 200), errno)
	}
	return err
}

func unsafe(format string, args ...any) error {
	return fault.New(fault.Invalid, Unsafe, format, args...).WithHint("Don't use this pack; tell whoever gave it to you.")
}
