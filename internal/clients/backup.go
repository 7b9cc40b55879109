package clients

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
)

// backupSuffix names the copy of a file as it was before the last edit.
const backupSuffix = ".mcpprep-backup"

// earlierSuffix follows it in the name of one that was moved out of a project.
const earlierSuffix = ".earlier"

// backupsDir holds the backups that can't lie beside their files. It is not in
// the home, which holds no secrets and may be shared.
func backupsDir() string {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "mcpprep-backups")
	}
	return resolvePlace("~/.local/state/mcpprep-backups")
}

// mayBeCommitted reports whether what lies beside the file is in a project or a repository.
func (f File) mayBeCommitted() bool {
	if f.Project != "" {
		return true
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(f.Path))
	return err == nil && slices.ContainsFunc(disk.Upward(dir), func(dir string) bool { return disk.Exists(dir, ".git") })
}

// backUpBefore keeps no backup if the edit moves entries to the gateway, and deletes the earlier ones. The
// copy among the home's secrets serves instead, which is then the one place to delete a value from.
func (c *config) backUpBefore(rec *record) (err error) {
	if !slices.ContainsFunc(rec.Moves, func(m move) bool { return m.content != nil }) {
		if c.mayBeCommitted() {
			return keepAway(c.Path+backupSuffix, c.saved)
		}
		return atomicfile.Write(c.Path+backupSuffix, c.saved, 0o600)
	}
	backups := []string{c.Path + backupSuffix}
	if dir := backupsDir(); dir != "" {
		away := filepath.Join(dir, c.Path+backupSuffix)
		backups = append(backups, away, away+earlierSuffix)
	}
	for _, path := range backups {
		if disk.Exists(path) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

// aside is where the file is during an edit on NFS, or after a power cut in one.
func (f File) aside() string {
	if _, err := os.Stat(f.Path); errors.Is(err, syscall.ELOOP) {
		return ""
	}
	return atomicfile.Aside(followLinks(f.Path))
}

// putBack returns a file that was left aside. If the client has written another by then, it
// may have started from nothing, so the user is to compare the two.
func (f File) putBack() error {
	if !disk.Exists(f.aside()) {
		return nil
	}
	if err := atomicfile.PutBack(followLinks(f.Path)); !errors.Is(err, atomicfile.ErrChanged) {
		return err
	}
	kept := f.Path + backupSuffix + time.Now().Format(".20060102T150405.000")
	if err := moveAway(f.aside(), kept); err != nil {
		return err
	}
	return fault.New(fault.Busy, "config-changing", "%s was written anew during an edit, and may lack what it held before", f.Path).
		WithHint("Compare it with %s, and try again.", filepath.Join(backupsDir(), kept))
}

// keepAway stores content under its full path within backupsDir.
func keepAway(path string, content []byte) error {
	dir := backupsDir()
	if dir == "" {
		return fault.New(fault.Failed, "no-backup", "there is no private place for %s", filepath.Base(path)).
			WithHint("Set HOME or XDG_STATE_HOME.")
	}
	// Some keep their whole home directory in git.
	if ignore := filepath.Join(dir, ".gitignore"); !disk.Exists(ignore) {
		if err := atomicfile.Write(ignore, []byte("*\n"), 0o600); err != nil {
			return err
		}
	}
	return atomicfile.Write(filepath.Join(dir, path), content, 0o600)
}

// moveAway is keepAway for the file at from, which it then removes.
func moveAway(from, path string) error {
	content, err := readFile(from)
	if err != nil {
		return err
	}
	if err := keepAway(path, content); err != nil {
		return err
	}
	return os.Remove(from)
}

// moveBackupsOut clears the file's project of the backups that lie in it.
func (f File) moveBackupsOut() error {
	if !f.mayBeCommitted() {
		return nil
	}
	files := []File{f}
	if f.Project != "" {
		for _, c := range table() {
			files = append(files, c.files(f.Project)...)
		}
	}
	for _, file := range files {
		path := file.Path + backupSuffix
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if err := moveAway(path, path+earlierSuffix); err != nil {
			return err
		}
	}
	return nil
}
