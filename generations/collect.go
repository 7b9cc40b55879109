package generations

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/crashpoint"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/filelock"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/base/scratch"
)

// Standing is what clean-up needs to know of a generation, complete or not.
type Standing struct {
	ID   string
	Path string
	// Leased means that a server runs from it, or a job is at work on it.
	// Started means that a server has started from it at some time, probes aside.
	Complete, Leased, Started bool
	// LastUsed is when it was staged, or a server last started from it.
	LastUsed time.Time
}

// Root returns the directory of a generation's files, records and cache.
func (s *Store) Root(id string) string { return s.path(generationsDir, id) }

// List returns every generation in the home.
func (s *Store) List() ([]Standing, error) {
	entries, err := os.ReadDir(s.path(generationsDir))
	if err != nil {
		return nil, disk.IgnoreMissing(err)
	}
	var all []Standing
	others := process.ListOthers()
	for _, entry := range entries {
		id := entry.Name()
		standing := Standing{ID: id, Path: s.path(generationsDir, id), Complete: s.Complete(id)}
		lease := s.path(generationsDir, id, leaseFile)
		info, err := os.Stat(lease)
		if err != nil {
			info, err = entry.Info()
		}
		if err != nil || !entry.IsDir() {
			continue
		}
		lock, err := filelock.Seize(lease)
		if standing.Leased, standing.LastUsed = errors.Is(err, filelock.ErrHeld), info.ModTime(); err == nil {
			_ = lock.Close()
		}
		if record, err := os.Stat(s.path(generationsDir, id, recordFile)); err == nil {
			standing.Started = standing.LastUsed.After(record.ModTime())
		}
		if _, found := others.Using(standing.Path); found && standing.Complete { // started from what resolve prints
			standing.Leased, standing.Started = true, true
		}
		all = append(all, standing)
	}
	return all, nil
}

// Claim is the sole right to a generation. While it is held, nobody can take a lease.
type Claim struct {
	root string
	lock *os.File
}

// Claim fails with filelock.ErrHeld while the generation is leased.
func (s *Store) Claim(id string) (*Claim, error) {
	lock, err := filelock.Try(s.path(generationsDir, id, leaseFile), filelock.Exclusive)
	if err != nil {
		return nil, err
	}
	return &Claim{root: s.path(generationsDir, id), lock: lock}, nil
}

// Remove deletes the generation. Killed halfway, it leaves one that is plainly incomplete.
func (c *Claim) Remove() error {
	// Unlike writing the marker, this needs no room on the disk.
	if err := disk.IgnoreMissing(remove(filepath.Join(c.root, recordFile))); err != nil {
		return err
	}
	if err := atomicfile.SyncDir(c.root); err != nil {
		return err
	}
	// The lease goes last, so that whoever waits for it finds nothing.
	if err := removeTree(filepath.Join(c.root, filesDir)); err != nil {
		return err
	}
	return removeTree(c.root)
}

// Release gives the claim up.
func (c *Claim) Release() { _ = c.lock.Close() }

func removeTree(root string) error {
	return crashpoint.Around("remove-tree", func() error { return scratch.RemoveTree(root) })
}

// WasSealed reports whether a server may have run from a generation's files, even if it has lost its record since.
func (s *Store) WasSealed(id string) bool {
	_, files := os.Lstat(s.Dir(id))
	_, marker := os.Lstat(s.path(generationsDir, id, markerFile))
	return files == nil && marker != nil
}

// ManifestPath returns the file of the manifest at key.
func (s *Store) ManifestPath(key string) string { return s.path(manifestsDir, key) }

// RemoveIdleLocks removes the files that Lock has made, one for each subject there ever was, unless they are held.
func (s *Store) RemoveIdleLocks() {
	entries, _ := os.ReadDir(s.path(locksDir))
	for _, entry := range entries {
		if digest.Valid("sha256:" + entry.Name()) {
			filelock.RemoveIdle(s.path(locksDir, entry.Name()))
		}
	}
}

const keptDir = "kept"

// Keep exempts an artifact from clean-up, for one that the user asked to retain.
func (s *Store) Keep(artifact Artifact) error {
	return atomicfile.Write(s.path(artifactsDir, keptDir, digest.Hex(artifact.Digest)), nil, 0o644)
}

// Loose returns the files from before cutoff that nothing needs: artifacts
// that needed doesn't claim, and what killed writes left behind.
func (s *Store) Loose(cutoff time.Time, needed func(digest string) bool) ([]string, error) {
	// A job may be about to name an artifact, or finish a write, whatever the cutoff.
	if recently := time.Now().Add(-time.Hour); cutoff.After(recently) {
		cutoff = recently
	}
	var loose []string
	visit := func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return disk.IgnoreMissing(err)
		}
		if info, err := entry.Info(); err == nil && info.ModTime().Before(cutoff) && s.isLoose(path, needed) {
			loose = append(loose, path)
		}
		return nil
	}
	for _, dir := range []string{artifactsDir, manifestsDir, recipesDir} {
		if err := filepath.WalkDir(s.path(dir), visit); err != nil {
			return nil, err
		}
	}
	entries, _ := os.ReadDir(s.home)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".pending") {
			_ = visit(s.path(entry.Name()), entry, nil)
		}
	}
	return loose, nil
}

func (s *Store) isLoose(path string, needed func(digest string) bool) bool {
	dir, name := filepath.Dir(path), filepath.Base(path)
	switch {
	case strings.HasPrefix(name, "."):
		return true
	case dir == s.path(recipesDir):
		return s.Recall(name) == ""
	case dir == s.path(artifactsDir):
		name = strings.TrimSuffix(name, filepath.Ext(name)) // A note on an artifact stays with it.
		_, err := os.Lstat(filepath.Join(dir, keptDir, name))
		return err != nil && !needed("sha256:"+name)
	}
	return false
}

// DiskUse returns the size of a file, or of all the files in a directory.
func DiskUse(root string) (bytes int64) {
	_ = filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}
