package clients

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/mcpprep/mcpprep/internal/atomicfile"
	"github.com/mcpprep/mcpprep/internal/fault"
)

// backupSuffix names the copy of a file as it was before the last edit.
const backupSuffix = ".mcpprep-backup"

var errChangedMeanwhile = errors.New("the file changed while it was being edited")

// replaceFile swaps saved for content, or removes the file if content is nil.
// Clients take no lock, so the file is compared once more just before the rename.
func replaceFile(path string, saved, content []byte) error {
	target := followLinks(path)
	mode := fs.FileMode(0o600)
	info, err := os.Stat(target)
	if err == nil {
		// A rename would get round the file's own permissions.
		if mode = info.Mode().Perm(); mode&0o222 == 0 || unix.Access(target, unix.W_OK) != nil {
			return fault.New(fault.Failed, "read-only-config", "%s is read-only", target).
				WithHint("Make it writable, or see the change with --dry-run and make it wherever the file is generated.")
		}
		if err := atomicfile.Write(path+backupSuffix, saved, 0o600); err != nil {
			return err
		}
	}
	if content == nil {
		if err := checkUnchanged(target, saved); err != nil {
			return err
		}
		return os.Remove(target)
	}
	return atomicfile.Create(filepath.Dir(target), mode, func(pending *os.File) (string, error) {
		if info != nil {
			owner := info.Sys().(*syscall.Stat_t)
			_ = pending.Chown(int(owner.Uid), int(owner.Gid)) // matters under sudo, the one case where it can differ and succeed
		}
		if _, err := pending.Write(content); err != nil {
			return "", err
		}
		if err := pending.Sync(); err != nil {
			return "", err
		}
		return filepath.Base(target), checkUnchanged(target, saved)
	})
}

func checkUnchanged(path string, saved []byte) error {
	current, err := readFile(path)
	if err == nil && !bytes.Equal(current, saved) {
		return errChangedMeanwhile
	}
	return err
}

// followLinks finds the file that path leads to, even if it doesn't exist yet.
// A loop has been refused by then, when the file was read.
func followLinks(path string) string {
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(dir, filepath.Base(path))
	}
	target, err := os.Readlink(path)
	if err != nil {
		return path
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(path), target)
	}
	return followLinks(target)
}
