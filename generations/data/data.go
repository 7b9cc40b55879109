package data

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/crashpoint"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/filelock"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/base/scratch"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

const (
	runningDir   = "running"
	snapshotsDir = "snapshots"
	asideDir     = "set-aside"
	// besideDir, in asideDir, has NAME/TIME for files from beside a server's code.
	besideDir = "beside"

	// stopGrace is how long a server that was just told to stop may take.
	stopGrace = 2 * time.Second
)

// Place is one name's data.
type Place struct{ root, name string }

// At returns the place of a server's ${data}, which is ROOT/data/NAME. It touches nothing.
func At(dir string) Place { return Place{filepath.Dir(filepath.Dir(dir)), filepath.Base(dir)} }

// Dir is the server's ${data}.
func (p Place) Dir() string { return filepath.Join(p.root, "data", p.name) }

func (p Place) runningLock() string { return filepath.Join(p.root, runningDir, p.name) }

func (p Place) changeLock() string { return p.runningLock() + ".change" }

func (p Place) inSnapshots(name string) string {
	return filepath.Join(p.root, snapshotsDir, p.name, name)
}

// Empty reports whether the server has stored nothing.
func (p Place) Empty() bool {
	dir, err := os.Open(p.Dir())
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(1)
	return len(names) == 0
}

// Use marks the data as a running server's, until the file is closed or its last holder ends.
// The file is nil on a disk that has no room for it, where nothing can be moved either.
func (p Place) Use(ctx context.Context) (*os.File, error) {
	path := p.runningLock()
	if !exists(path) && !create(path) {
		return nil, nil
	}
	return filelock.Wait(ctx, path, filelock.Shared)
}

func create(path string) (made bool) {
	return os.MkdirAll(filepath.Dir(path), 0o700) == nil && os.WriteFile(path, nil, 0o600) == nil
}

// InUse reports whether a server is running on the data.
func (p Place) InUse() bool {
	lock, err := filelock.Seize(p.runningLock())
	if _ = lock.Close(); errors.Is(err, filelock.ErrHeld) {
		return true
	}
	_, found := process.ListOthers().WithOpenFiles().Using(p.Dir())
	return found
}

// Vacate makes sure that no server is running on the data. None of ours starts until the file is closed.
// One that someone else started holds no lock, and is known by the data or by one of its code's directories.
func (p Place) Vacate(ctx context.Context, code ...string) (*os.File, error) {
	brief, cancel := context.WithTimeout(ctx, stopGrace)
	defer cancel()
	lock, err := filelock.Wait(brief, p.runningLock(), filelock.Exclusive)
	if ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
		return nil, p.running().WithHint("Stop it in the clients that use it, then try again.")
	} else if err != nil {
		return nil, err
	}
	if other, found := process.ListOthers().WithOpenFiles().Using(append(code, p.Dir())...); found {
		_ = lock.Close()
		return nil, p.running().WithHint("Process %d (%q) uses its files. Stop that, then try again.", other.PID, text.Line(other.Name(), 40))
	}
	return lock, nil
}

func (p Place) running() *fault.Error {
	name := p.name[:strings.IndexAny(p.name+"@", "@+~")]
	return fault.New(fault.Busy, "server-running", "%s is running, and its data can't be taken from under it", name)
}

// Held is a place that nobody else copies or moves. Servers may still be running on it.
type Held struct {
	Place
	lock *os.File
}

// Hold waits for its turn.
func (p Place) Hold(ctx context.Context) (*Held, error) {
	lock, err := filelock.Wait(ctx, p.changeLock(), filelock.Exclusive)
	if err != nil {
		return nil, err
	}
	return &Held{p, lock}, nil
}

// Close drops a copy that was not kept, and lets the next one in.
func (h *Held) Close() {
	_ = h.clearScratch()
	_ = h.lock.Close()
}

// freeAside is as deep as ${data}, so that relative links still lead where they did.
func (p Place) freeAside() string {
	first := filepath.Join(p.root, asideDir, p.name+"."+time.Now().UTC().Format("20060102-150405"))
	path := first
	for n := 2; exists(path); n++ {
		path = fmt.Sprint(first, "-", n)
	}
	return path
}

// Delete removes the data and every copy of it. The caller has vacated it.
func (h *Held) Delete() error {
	err := errors.Join(removeAll(h.inSnapshots("")), removeAll(h.Dir()))
	for _, aside := range h.Aside() {
		err = errors.Join(err, removeAll(aside))
	}
	return err
}

// Aside lists the directories in which this name's data was set aside, oldest first.
func (p Place) Aside() (paths []string) {
	for _, path := range SetAside(p.root) {
		if strings.HasPrefix(filepath.Base(path), p.name+".") {
			paths = append(paths, path)
		}
	}
	return paths
}

// SetAside lists all the data that was set aside below a data root.
func SetAside(root string) (paths []string) {
	for _, path := range children(filepath.Join(root, asideDir)) {
		if filepath.Base(path) != besideDir {
			paths = append(paths, path)
			continue
		}
		for _, name := range children(path) {
			paths = append(paths, children(name)...)
		}
	}
	return paths
}

func children(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		paths = append(paths, filepath.Join(dir, entry.Name()))
	}
	return paths
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// move renames durably.
func move(from, to string) error {
	if err := atomicfile.MkdirAll(filepath.Dir(to)); err != nil {
		return err
	}
	if err := crashpoint.Around("move-data", func() error { return os.Rename(from, to) }); err != nil {
		return err
	}
	if err := atomicfile.SyncDir(filepath.Dir(to)); err != nil || filepath.Dir(from) == filepath.Dir(to) {
		return err
	}
	return atomicfile.SyncDir(filepath.Dir(from))
}

func removeAll(path string) error {
	if !exists(path) {
		return nil
	}
	return crashpoint.Around("remove-data", func() error { return scratch.RemoveTree(path) })
}
