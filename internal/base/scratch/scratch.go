// Package scratch makes temporary directories that don't outlast a kill for long.
// Each is locked while its maker lives, and whoever comes next removes those that aren't.
package scratch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/mcpprep/mcpprep/internal/base/filelock"
)

const prefix = "mcpprep-scratch-"

// Dir is a private directory that lasts until Remove, or until its maker has died.
type Dir struct {
	Path string
	// lock is on Path's parent, since a program may lock the directory that it is given.
	lock *os.File
}

// New is In the system's temporary directory.
func New(name string) (*Dir, error) { return In(os.TempDir(), name) }

// In makes an empty directory of that name below parent, after clearing away what was abandoned there.
func In(parent, name string) (*Dir, error) {
	for _, left := range Abandoned(parent) {
		_ = Clear(left)
	}
	for {
		root, err := os.MkdirTemp(parent, prefix)
		if err != nil {
			return nil, err
		}
		dir := &Dir{Path: filepath.Join(root, name)}
		if dir.lock, err = filelock.Seize(root); err == nil {
			if err = os.Mkdir(dir.Path, 0o700); err == nil {
				return dir, nil
			}
			dir.Remove()
		}
		// Until the lock is ours, another process may take the directory for abandoned.
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, filelock.ErrHeld) {
			return nil, err
		}
	}
}

// Remove deletes the directory, if there is one. What it can't delete counts as abandoned.
func (d *Dir) Remove() {
	if d != nil {
		_ = RemoveTree(d.lock.Name())
		_ = d.lock.Close()
	}
}

// KeepAcrossExec makes the directory last as long as the programs that this process starts or becomes.
func (d *Dir) KeepAcrossExec() error { return filelock.KeepAcrossExec(d.lock) }

// Abandoned returns this user's scratch directories in parent whose makers have died.
func Abandoned(parent string) (paths []string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		if info, err := entry.Info(); err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
			continue
		}
		if lock, err := filelock.Seize(filepath.Join(parent, entry.Name())); err == nil {
			paths = append(paths, lock.Name())
			_ = lock.Close()
		}
	}
	return paths
}

// Clear removes a directory that Abandoned named, unless its maker has locked it since.
func Clear(path string) error {
	lock, err := filelock.Seize(path)
	if errors.Is(err, filelock.ErrHeld) {
		return nil
	} else if err != nil {
		return err
	}
	defer lock.Close()
	return RemoveTree(path)
}

// RemoveTree is os.RemoveAll that also removes the read-only directories that some programs make.
func RemoveTree(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(root)
}
