package atomicfile

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/mcpprep/mcpprep/internal/base/crashpoint"
)

// ErrChanged says that a file no longer holds what its editor read.
var ErrChanged = errors.New("the file changed while it was being edited")

// tryExchange is a variable, so that a test can be a file system without it.
var tryExchange = exchange

// Swap replaces old with content in a file that another program writes without a
// lock; nil stands for no file. If that program got in between, its write stays
// and the error is ErrChanged. The file keeps its mode and owner; a new one is private.
// The caller must first have dealt with any file at Aside(path).
func Swap(path string, old, content []byte) error {
	dir := filepath.Dir(path)
	if err := MkdirAll(dir); err != nil {
		return err
	}
	pending, err := os.CreateTemp(dir, ".pending")
	if err != nil {
		return err
	}
	defer os.Remove(pending.Name())
	if err := errors.Join(fillLike(pending, path, content), pending.Close()); err != nil {
		return err
	}
	if !holds(path, old) {
		return ErrChanged
	}
	if err := crashpoint.Around("rename", func() error { return swap(pending.Name(), path, old, content) }); err != nil {
		return err
	}
	return SyncDir(dir)
}

func fillLike(file *os.File, model string, content []byte) error {
	if info, err := os.Stat(model); err == nil {
		owner := info.Sys().(*syscall.Stat_t)
		_ = file.Chown(int(owner.Uid), int(owner.Gid)) // matters under sudo, the one case where it can differ and succeed
		if err := file.Chmod(info.Mode().Perm()); err != nil {
			return err
		}
	}
	err := crashpoint.Around("write", func() error {
		_, err := file.Write(content)
		return err
	})
	if err != nil {
		return err
	}
	return crashpoint.Around("sync", file.Sync)
}

// swap checks the file that it displaces afterwards, since no check made before a rename still holds at it.
func swap(pending, path string, old, content []byte) error {
	switch {
	case old == nil:
		return placeNew(pending, path)
	case content == nil:
		return swapAside(pending, path, old, nil)
	}
	switch err := tryExchange(pending, path); {
	case errors.Is(err, fs.ErrNotExist):
		return ErrChanged
	case err != nil: // as on NFS, which can't exchange
		return swapAside(pending, path, old, content)
	case holds(pending, old):
		return nil
	}
	err := exchange(pending, path)
	if err == nil && !holds(pending, content) {
		err = exchange(pending, path) // it has written once more, and the later write counts
	}
	if err != nil {
		return err
	}
	return ErrChanged
}

func holds(path string, content []byte) bool {
	info, err := os.Stat(path)
	if err != nil || content == nil {
		return content == nil && errors.Is(err, fs.ErrNotExist)
	}
	if info.Size() != int64(len(content)) {
		return false
	}
	current, err := os.ReadFile(path)
	return err == nil && bytes.Equal(current, content)
}
