package generations

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/crashpoint"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/filelock"
)

// What stands in generations/ID.
const (
	generationsDir = "generations"
	filesDir       = "files"           // the tree itself
	markerFile     = "incomplete"      // there until sealing ends
	recordFile     = "generation.json" // the Generation
	sealedList     = "files.sum"       // the tree as it was sealed
	probedList     = "probed.sum"      // what its first probe added
	leaseFile      = "lease"           // locked, shared, by whoever uses the generation
)

// Generation describes a directory that one job built and that never changes again.
type Generation struct {
	ID       string    `json:"id"`
	SealedAt time.Time `json:"sealed_at"`
	// Files is how many its listing has, where that was recorded.
	Files int `json:"files,omitempty"`
	// EmptyDirs are the directories that it was built with, and that its listing doesn't imply.
	EmptyDirs []string `json:"empty_dirs,omitempty"`
	// Artifacts are the digests of what it can be rebuilt from.
	Artifacts []string `json:"artifacts,omitempty"`
	// Details belong to whoever built it.
	Details json.RawMessage `json:"details,omitempty"`
}

// Lease keeps clean-up away from a generation until it is released or its process ends.
type Lease struct {
	ID  string
	Dir string

	lock, attached *os.File
	hashed         map[string]string
}

// Dir returns the directory that holds a generation's files.
func (s *Store) Dir(id string) string { return s.path(generationsDir, id, filesDir) }

// CacheDir returns a place for what a runtime derives from a generation's files. It goes when they do.
func (s *Store) CacheDir(id string) string { return s.path(generationsDir, id, "cache") }

// Stage creates an empty generation, at its final path since installers record
// absolute ones. The label starts its id, for people to recognize.
func (s *Store) Stage(ctx context.Context, label string) (*Lease, error) {
	for {
		id := plainName(label) + "-" + strings.ToLower(rand.Text()[:8])
		if err := atomicfile.MkdirAll(s.path(generationsDir)); err != nil {
			return nil, err
		}
		if err := os.Mkdir(s.path(generationsDir, id), 0o755); err != nil {
			return nil, err
		}
		lease, err := s.furnish(ctx, id)
		// Clean-up may take the bare directory for debris before the lease is ours.
		if !errors.Is(err, fs.ErrNotExist) {
			return lease, err
		}
	}
}

func (s *Store) furnish(ctx context.Context, id string) (*Lease, error) {
	if err := writeFile(s.path(generationsDir, id, leaseFile), nil, 0o644); err != nil {
		return nil, err
	}
	lease, err := s.lock(ctx, id)
	if err != nil {
		return nil, err
	}
	if err = writeFile(s.path(generationsDir, id, markerFile), nil, 0o644); err == nil {
		err = os.Mkdir(lease.Dir, 0o755)
	}
	if err != nil {
		lease.Release()
		return nil, err
	}
	return lease, nil
}

// Seal makes a staged generation's files read-only, lists them with their
// digests, syncs them, and only then declares the generation complete.
func (s *Store) Seal(ctx context.Context, staged *Lease, artifacts []string, details any) error {
	encoded, err := json.Marshal(details)
	if err != nil {
		return err
	}
	files, empty, err := walkTree(staged.Dir)
	if err != nil {
		return err
	}
	files = slices.DeleteFunc(files, func(f file) bool { return isBytecode(f.path) && !pythonKeeps(staged.Dir, f.path) })
	record, err := json.Marshal(Generation{ID: staged.ID, SealedAt: time.Now().UTC(), Files: len(files), EmptyDirs: empty, Artifacts: artifacts, Details: encoded})
	if err != nil {
		return err
	}
	if err := eachFile(ctx, files, staged.seal); err != nil {
		return err
	}
	root := filepath.Dir(staged.Dir)
	if err := writeFile(filepath.Join(root, sealedList), formatListing(files), 0o444); err != nil {
		return err
	}
	if err := writeFile(filepath.Join(root, recordFile), record, 0o444); err != nil {
		return err
	}
	if err := s.openIfShared(root, s.path(artifactsDir), s.path(runtimesDir), s.path(modelsDir)); err != nil {
		return err
	}
	if err := crashpoint.Around("sync-tree", func() error { return syncTree(root) }); err != nil {
		return err
	}
	if err := remove(filepath.Join(root, markerFile)); err != nil {
		return err
	}
	return atomicfile.SyncDir(root)
}

// Complete reports whether a generation is sealed and still there.
func (s *Store) Complete(id string) bool {
	if id == "" || id != plainName(id) {
		return false
	}
	// Sealing writes the record before it takes the marker away; removal takes the record first.
	if _, err := os.Lstat(s.path(generationsDir, id, recordFile)); err != nil {
		return false
	}
	_, err := os.Lstat(s.path(generationsDir, id, markerFile))
	return errors.Is(err, fs.ErrNotExist)
}

// Read returns a complete generation's record.
func (s *Store) Read(id string) (Generation, error) {
	if !s.Complete(id) {
		return Generation{}, gone(id)
	}
	data, err := os.ReadFile(s.path(generationsDir, id, recordFile))
	if err != nil {
		return Generation{}, err
	}
	var generation Generation
	if err := json.Unmarshal(data, &generation); err != nil {
		return generation, fmt.Errorf("%s is damaged: %w", s.path(generationsDir, id, recordFile), err)
	}
	return generation, nil
}

// Lease takes a lease on a complete generation. It writes nothing, unless the file to lock was lost.
func (s *Store) Lease(ctx context.Context, id string) (*Lease, error) {
	if !s.Complete(id) {
		return nil, gone(id)
	}
	lease, err := s.lock(ctx, id)
	if errors.Is(err, fs.ErrNotExist) && s.Complete(id) && writeFile(s.path(generationsDir, id, leaseFile), nil, 0o644) == nil {
		lease, err = s.lock(ctx, id)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, gone(id)
	}
	if err == nil && !s.Complete(id) {
		lease.Release()
		return nil, gone(id)
	}
	return lease, err
}

func (s *Store) lock(ctx context.Context, id string) (*Lease, error) {
	path := s.path(generationsDir, id, leaseFile)
	lock, err := filelock.Wait(ctx, path, filelock.Shared)
	if err != nil {
		return nil, err
	}
	// Clean-up may have held the lock first.
	if _, err := os.Lstat(path); err != nil {
		_ = lock.Close()
		return nil, err
	}
	return &Lease{ID: id, Dir: s.Dir(id), lock: lock}, nil
}

// MarkUsed tells clean-up that a server started from the generation just now.
// On a read-only home there is no clean-up to tell.
func (l *Lease) MarkUsed() { _ = os.Chtimes(l.lock.Name(), time.Time{}, time.Now()) }

// Attach makes another lock last exactly as long as the lease.
func (l *Lease) Attach(lock *os.File) { l.attached = lock }

// KeepAcrossExec passes the lease to the program that this process becomes.
func (l *Lease) KeepAcrossExec() error {
	if l.attached == nil {
		return filelock.KeepAcrossExec(l.lock)
	}
	return errors.Join(filelock.KeepAcrossExec(l.lock), filelock.KeepAcrossExec(l.attached))
}

// Release ends the lease.
func (l *Lease) Release() { _, _ = l.attached.Close(), l.lock.Close() }

func gone(id string) error {
	return fault.New(fault.NotPrepared, "generation-gone", "generation %s is no longer in the home", id).
		WithHint("Prepare the server again.")
}

// plainName reduces a label to one harmless path element.
func plainName(label string) string {
	plain := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '.' || r == '_' {
			return r
		}
		return '-'
	}, label)
	return cmp.Or(strings.TrimLeft(plain, ".-"), "generation")
}
