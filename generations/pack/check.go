package pack

import (
	"archive/tar"
	"context"
	"io"
	"path/filepath"
	"syscall"

	"github.com/mcpprep/mcpprep/internal/base/text"
)

// CheckPaths refuses the whole pack if any tree has a path or link that Unpack would refuse. It writes nothing.
func (f *File) CheckPaths(ctx context.Context) error {
	for _, tree := range f.Trees {
		if err := f.each(ctx, tree.Files, tree.Name+"/files/", (&layout{isDir: map[string]bool{".": true}}).take); err != nil {
			return err
		}
		if err := f.each(ctx, tree.Artifacts, tree.Name+"/artifacts/", (&layout{isDir: map[string]bool{".": true}}).take); err != nil {
			return err
		}
	}
	return nil
}

// layout is what a part's entries would make of a directory.
type layout struct {
	isDir map[string]bool
	named tally
}

func (l *layout) take(path string, header *tar.Header, _ io.Reader) error {
	if err := l.named.admit(path, header); err != nil {
		return err
	}
	for at, isDir := path, header.Typeflag == tar.TypeDir; ; at, isDir = filepath.Dir(at), true {
		switch wasDir, exists := l.isDir[at]; {
		case exists && wasDir && isDir:
			return nil
		case exists:
			return clash(path, syscall.EEXIST)
		case len(l.isDir) > 2*maxEntries:
			return tooLarge("a packed tree is over the limit of %d directories", maxEntries)
		}
		l.isDir[at] = isDir
	}
}

// tally counts the bytes of a tree's paths and targets, which stay in memory.
type tally int

// admit refuses an entry that no tree may have.
func (t *tally) admit(path string, header *tar.Header) error {
	switch *t += tally(len(header.Name) + len(header.Linkname)); {
	case *t > maxIndex:
		return tooLarge("the paths in a packed tree are over the limit of %d MiB", maxIndex>>20)
	case len(path) > maxPath:
		return clash(path, syscall.ENAMETOOLONG)
	case header.Typeflag == tar.TypeReg, header.Typeflag == tar.TypeDir:
		return nil
	case header.Typeflag != tar.TypeSymlink:
		return unsafe("%q is no file, directory or symbolic link", text.Line(header.Name, 200))
	case !staysWithin(path, header.Linkname):
		return unsafe("the link %q leads out of its tree", text.Line(header.Name, 200))
	}
	return nil
}
