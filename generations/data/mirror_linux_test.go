package data

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// snapshotAfter lends a copy, lets the server change its data, and returns a file of the snapshot that is then kept.
func snapshotAfter(t *testing.T, place Place, file string, change func()) string {
	held, err := place.Hold(t.Context())
	must(t, err)
	defer held.Close()
	_, _, err = held.Lend(t.Context(), place.Dir())
	must(t, err)
	time.Sleep(tick)
	change()
	snapshot, _ := keep(t, held)
	kept, err := os.ReadFile(filepath.Join(snapshot, file))
	must(t, err)
	return string(kept)
}

func TestASnapshotSeesAFileOfTheSameSizeAndTimeMovedIn(t *testing.T) {
	place := At(filepath.Join(t.TempDir(), "data", "notes"))
	current, next, then := place.Dir()+"/current", place.Dir()+"/next", time.Unix(1e9, 0)
	must(t, write(current, "old"), write(next, "new"), os.Chtimes(current, then, then), os.Chtimes(next, then, then))
	if got := snapshotAfter(t, place, "current", func() { must(t, os.Rename(next, current)) }); got != "new" {
		t.Errorf("the snapshot has %q", got)
	}
}

func TestASnapshotSeesAWriteThroughAMemoryMap(t *testing.T) {
	place := At(filepath.Join(t.TempDir(), "data", "notes"))
	must(t, write(place.Dir()+"/mapped", "..."))
	file, err := os.OpenFile(place.Dir()+"/mapped", os.O_RDWR, 0)
	must(t, err)
	defer file.Close()
	var disk unix.Statfs_t
	if must(t, unix.Fstatfs(int(file.Fd()), &disk)); disk.Type == unix.TMPFS_MAGIC {
		t.Skip("tmpfs keeps no time of such a write")
	}
	mapped, err := unix.Mmap(int(file.Fd()), 0, 3, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	must(t, err)
	copy(mapped, "old")
	if got := snapshotAfter(t, place, "mapped", func() { copy(mapped, "new"); must(t, unix.Munmap(mapped)) }); got != "new" {
		t.Errorf("the snapshot has %q", got)
	}
}
