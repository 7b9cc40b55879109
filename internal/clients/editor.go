package clients

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
)

// Editor edits clients' files on behalf of one home.
type Editor struct {
	// Home keeps the records, and is named in a user's entries.
	Home string
	// Program is the absolute path of mcpprep, for a user's entries.
	Program string
	// Data is MCPPREP_DATA, where that is set.
	Data string
	// DryRun reports what would change, and writes nothing.
	DryRun bool
	// Spared are files whose entries Disconnect and Eject only list.
	Spared []File
	// Stored names the secrets that are kept for a server, as a project sees it. It may be nil.
	Stored func(project, name string) []string
}

// An edit changes a config and its record in memory. It may be called again, on
// what a client wrote in the meantime.
type edit func(*config, *record) ([]Change, error)

const editAttempts = 10

func (ed Editor) edit(ctx context.Context, file File, apply edit) (Report, error) {
	if ed.DryRun {
		return ed.attempt(file, apply)
	}
	if err := file.moveBackupsOut(); err != nil {
		return Report{}, err
	}
	if trial := ed; !disk.Exists(ed.Home) {
		// No home is created just to find that there is nothing to do.
		trial.DryRun = true
		if report, err := trial.attempt(file, apply); err != nil || report.Diff == "" {
			return report, err
		}
	}
	lock, err := ed.lock(ctx)
	if err != nil {
		return Report{}, err
	}
	defer lock.Close()
	for range editAttempts {
		if err := file.putBack(); err != nil {
			return Report{}, err
		}
		if report, err := ed.attempt(file, apply); !errors.Is(err, atomicfile.ErrChanged) {
			return report, err
		}
	}
	return Report{}, fault.New(fault.Busy, "config-changing", "%s keeps writing %s, so mcpprep has left it as it is", file.Client, file.Path).
		WithRetry().WithHint("Quit the client and try again.")
}

func (ed Editor) lock(ctx context.Context) (io.Closer, error) {
	return atomicfile.Lock(ctx, filepath.Join(ed.Home, "locks", "clients.lock"))
}

func (ed Editor) attempt(file File, apply edit) (Report, error) {
	c, err := load(file)
	if err != nil {
		return Report{}, err
	}
	rec, err := ed.loadRecord(file)
	if err != nil {
		return Report{}, err
	}
	rec.dropUndone(c)
	report := newReport()
	changes, err := apply(c, rec)
	if err != nil {
		return Report{}, err
	}
	report.Changes = append(report.Changes, changes...)
	if c.doc == nil {
		return report, nil
	}
	content := c.doc.Bytes()
	switch {
	case bytes.Equal(content, c.saved):
		return report, nil
	case ed.DryRun:
		report.Diff, err = c.diff(content)
		return report, err
	}
	return report, commit(c, rec, content)
}

// commit orders its two writes so that, wherever it is killed, an entry that
// starts mcpprep has its way back on record.
func commit(c *config, rec *record, content []byte) error {
	if rec.isShrinking {
		if rec.Created && len(content) == 0 {
			content, rec.Created = nil, false
		}
		if err := c.replaceFile(content, rec); err != nil {
			return err
		}
		return rec.save()
	}
	rec.Created = rec.Created || c.saved == nil
	if err := rec.save(); err != nil {
		return err
	}
	return c.replaceFile(content, rec)
}

// launcherFor names mcpprep in full in a user's file, since desktop clients have
// another PATH and environment, and by name alone in a file that a team shares.
func (ed Editor) launcherFor(file File, servers ...string) launcher {
	if file.Project != "" {
		return launcher{program: "mcpprep", servers: servers}
	}
	return launcher{program: ed.Program, home: ed.Home, servers: servers}
}

// owns reports whether an entry is this home's to change. So is one whose own
// home is gone.
func (ed Editor) owns(l launcher) bool {
	if l.home == "" || !disk.Exists(l.home) {
		return true
	}
	theirs, _ := filepath.EvalSymlinks(l.home)
	ours, _ := filepath.EvalSymlinks(ed.Home)
	return theirs == ours
}

// replaceFile puts content in place of what was read, or removes the file if content is nil.
func (c *config) replaceFile(content []byte, rec *record) error {
	target := followLinks(c.Path)
	if info, err := os.Stat(target); err == nil {
		// A rename would get round the file's own permissions.
		if info.Mode().Perm()&0o222 == 0 || unix.Access(target, unix.W_OK) != nil {
			return fault.New(fault.Failed, "read-only-config", "%s is read-only", target).
				WithHint("Make it writable, or see the change with --dry-run and make it wherever the file is generated.")
		}
		if err := c.backUpBefore(rec); err != nil {
			return err
		}
	}
	return atomicfile.Swap(target, c.saved, content)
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
