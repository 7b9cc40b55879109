package data

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/mcpprep/mcpprep/generations"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/filelock"
)

// What stands in snapshots/NAME beside the snapshots. Only the holder writes there, so a kill leaves one of each at most.
const (
	scratchDir = "scratch" // the copy in hand
	trashDir   = "trash"   // a snapshot on its way out, since half of one must never come back
)

// Snapshot is the data as it was when a name left a revision.
type Snapshot struct {
	Dir   string
	Taken time.Time
}

// Snapshot returns the one kept for a revision. Its Dir is set even if there is none.
func (p Place) Snapshot(revision string) (Snapshot, bool) {
	dir := p.inSnapshots(digest.Hex(revision))
	info, err := os.Stat(dir)
	if err != nil || revision == "" {
		return Snapshot{Dir: dir}, false
	}
	return Snapshot{dir, info.ModTime()}, true
}

// Lend returns a copy of source, which is the data or a snapshot, for a server to be tried on. No link in it leads
// outside. Each call undoes what was done to the last one's, and copies only the files that differ.
func (h *Held) Lend(ctx context.Context, source string) (dir string, omitted []string, err error) {
	dir = h.Lent()
	omitted, err = mirror(ctx, source, dir, linksWithin)
	return dir, omitted, err
}

// Lent is where Lend puts its copy.
func (p Place) Lent() string { return p.inSnapshots(scratchDir) }

// CopyAhead starts on the copy that Lend and Keep will then only bring up to date. It holds the data for no longer than
// it copies, so its caller may wait for other locks meanwhile. end stops it, and drops a copy that nobody has taken up.
func (p Place) CopyAhead(ctx context.Context) (end func()) {
	if p.Empty() || !hasRoomToSpare(p.root) {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var copying sync.WaitGroup
	if lock, err := filelock.Try(p.changeLock(), filelock.Exclusive); err == nil {
		copying.Go(func() {
			defer lock.Close()
			_, _ = mirror(ctx, p.Dir(), p.Lent(), linksWithin) // whoever needs it meets the same error
		})
	}
	return func() {
		cancel()
		copying.Wait()
		if lock, err := filelock.Try(p.changeLock(), filelock.Exclusive); err == nil {
			(&Held{p, lock}).Close()
		}
	}
}

// hasRoomToSpare reports whether the largest copy would leave room for an install beside it.
func hasRoomToSpare(dir string) bool {
	var disk syscall.Statfs_t
	return syscall.Statfs(dir, &disk) == nil && float64(disk.Bavail)*float64(disk.Bsize) > 2*maxBytes
}

// Flush starts to write the lent copy to the disk, so that Keep has less to wait for.
func (h *Held) Flush() (wait func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = generations.SyncTree(h.Lent()) // Keep syncs again
	}()
	return func() { <-done }
}

// Keep makes the data as it is now a revision's snapshot, and returns what that lacks.
func (h *Held) Keep(ctx context.Context, revision string) (omitted []string, err error) {
	scratch, snapshot := h.Lent(), h.inSnapshots(digest.Hex(revision))
	if omitted, err = mirror(ctx, h.Dir(), scratch, linksAsTheyAre); err != nil {
		return nil, err
	}
	if err = os.Chtimes(scratch, time.Time{}, time.Now()); err == nil && len(children(scratch)) > 0 {
		err = generations.SyncTree(scratch)
	}
	if err == nil && exists(snapshot) {
		err = h.discard(snapshot)
	}
	if err != nil {
		return nil, err
	}
	return omitted, move(scratch, snapshot)
}

func (h *Held) discard(path string) error {
	trash := h.inSnapshots(trashDir)
	if err := removeAll(trash); err != nil {
		return err
	}
	if err := move(path, trash); err != nil {
		return err
	}
	return removeAll(trash)
}

func (h *Held) clearScratch() error {
	return cmp.Or(removeAll(h.Lent()), removeAll(h.inSnapshots(trashDir)))
}

// Collect finds the snapshots below a data root other than those in kept, and the copies that kills have left.
// It reports each, and deletes it if told to. A name whose data is being copied or brought back is passed over.
func Collect(root string, kept map[string]bool, remove bool, report func(path string, bytes int64)) (err error) {
	for _, dir := range children(filepath.Join(root, snapshotsDir)) {
		place := Place{root, filepath.Base(dir)}
		lock, failed := filelock.Try(place.changeLock(), filelock.Exclusive)
		if failed != nil {
			continue
		}
		if _, pending := place.Pending(); !pending {
			err = errors.Join(err, (&Held{place, lock}).collect(kept, remove, report))
		}
		_ = lock.Close()
	}
	return err
}

func (h *Held) collect(kept map[string]bool, remove bool, report func(string, int64)) (err error) {
	for _, path := range children(h.inSnapshots("")) {
		if info, gone := os.Lstat(path); gone != nil || kept[path] || !info.IsDir() {
			continue
		}
		bytes := generations.DiskUse(path)
		if remove && filepath.Base(path) == trashDir {
			err = removeAll(path)
		} else if remove {
			err = h.discard(path)
		}
		if err != nil {
			return err
		}
		report(path, bytes)
	}
	return nil
}
