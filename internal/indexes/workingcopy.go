package indexes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/filelock"
)

// Copies is the directory that holds working copies of sealed indexes.
//
// A name and a project have a few numbered slots there, one for each server that
// runs at the same time. A slot is in use while its lock is held. The next server
// takes a free one and restores only what the last one changed, so a start copies
// nothing unless the index is new or its server writes.
type Copies string

// WorkingCopy is an index that one server may write to.
type WorkingCopy struct {
	Dir  string
	lock *os.File // nil if Dir is the sealed index itself
}

// Checkout returns a working copy of the sealed index that name has for project.
// On a read-only or full disk it returns the index itself, whose files can't be written.
func (c Copies) Checkout(ctx context.Context, name, project, sealed string) (*WorkingCopy, error) {
	working, err := c.fill(ctx, name+"-"+shortDigest(project), sealed)
	switch {
	case err == nil:
		return working, nil
	case errors.Is(err, syscall.EROFS), errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return &WorkingCopy{Dir: sealed}, nil
	}
	return nil, fmt.Errorf("making a working copy of the index: %w", err)
}

func (c Copies) fill(ctx context.Context, prefix, sealed string) (*WorkingCopy, error) {
	slot, lock, err := c.freeSlot(prefix)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(slot, shortDigest(sealed))
	if _, err = os.Stat(dir); err != nil {
		err = os.RemoveAll(slot) // it holds another generation
	}
	if err == nil {
		err = mirror(ctx, sealed, dir)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(slot), lock.Close())
	}
	return &WorkingCopy{Dir: dir, lock: lock}, nil
}

func (c Copies) freeSlot(prefix string) (slot string, lock *os.File, err error) {
	for n := 0; ; n++ {
		slot = filepath.Join(string(c), fmt.Sprintf("%s-%d", prefix, n))
		if lock, err = filelock.Try(slot+".lock", filelock.Exclusive); !errors.Is(err, filelock.ErrHeld) {
			return slot, lock, err
		}
	}
}

// KeepAcrossExec hands the copy to the server that this process becomes.
func (w *WorkingCopy) KeepAcrossExec() error {
	if w.lock == nil {
		return nil
	}
	return filelock.KeepAcrossExec(w.lock)
}

// Close frees the copy for the next server.
func (w *WorkingCopy) Close() error {
	if w.lock == nil {
		return nil
	}
	return w.lock.Close()
}

// EachIdle calls visit with each copy's directory that no server uses, and keeps
// servers out of it meanwhile, so that visit may measure or remove it.
func (c Copies) EachIdle(visit func(dir string) error) error {
	entries, err := os.ReadDir(string(c))
	err = disk.IgnoreMissing(err)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".lock") {
			continue
		}
		slot := filepath.Join(string(c), entry.Name())
		if lock, held := filelock.Try(slot+".lock", filelock.Exclusive); held == nil {
			err = errors.Join(err, visit(slot), lock.Close())
		}
	}
	return err
}

func shortDigest(path string) string { return digest.Short(digest.Bytes([]byte(path))) }

// mirror makes dst a writable copy of the directory src. A file that dst already
// has with the same size and modification time is left as it is.
func mirror(ctx context.Context, src, dst string) error {
	return mirrorDir(ctx, src, src, dst)
}

func mirrorDir(ctx context.Context, root, src, dst string) error {
	wanted, err := os.ReadDir(src)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dst, 0o700); err != nil {
		return err
	}
	if err := removeDiffering(src, dst); err != nil {
		return err
	}
	for _, entry := range wanted {
		if err := ctx.Err(); err != nil {
			return err
		}
		from, to := filepath.Join(src, entry.Name()), filepath.Join(dst, entry.Name())
		switch {
		case entry.IsDir():
			err = mirrorDir(ctx, root, from, to)
		case entry.Type().IsRegular():
			err = copyWithTime(from, to)
		case entry.Type() == fs.ModeSymlink:
			err = copyLink(root, from, to)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// removeDiffering removes the entries of dst that are not as they are in src.
func removeDiffering(src, dst string) error {
	entries, err := os.ReadDir(dst)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(dst, entry.Name())
		if !alike(filepath.Join(src, entry.Name()), path) {
			if err := os.RemoveAll(path); err != nil {
				return err
			}
		}
	}
	return nil
}

func alike(original, duplicate string) bool {
	a, errA := os.Lstat(original)
	b, errB := os.Lstat(duplicate)
	if errA != nil || errB != nil {
		return false
	}
	return a.IsDir() && b.IsDir() || b.Mode().IsRegular() && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// copyWithTime sets the modification time last, so that a copy cut short is never taken for whole.
func copyWithTime(from, to string) error {
	info, err := disk.Copy(from, to)
	if err != nil {
		return err
	}
	return os.Chtimes(to, time.Time{}, info.ModTime())
}

// copyLink keeps a link within the index pointing into the copy, or a write through it would reach the original.
func copyLink(root, from, to string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	if inside, err := filepath.Rel(root, target); err == nil && filepath.IsLocal(inside) {
		target, _ = filepath.Rel(filepath.Dir(from), target) // both lie under root
	}
	return os.Symlink(target, to)
}
