package generations

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/filelock"
)

const (
	manifestsDir = "manifests"
	recipesDir   = "recipes"
	locksDir     = "locks"
)

// Publish replaces the manifest at key, a relative path, in one step, with what write writes.
func (s *Store) Publish(key string, write func(io.Writer) error) error {
	path := s.path(manifestsDir, key)
	if err := atomicfile.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	if err := s.openIfShared(s.path(manifestsDir)); err != nil {
		return err
	}
	return atomicfile.Create(filepath.Dir(path), 0o644, func(file *os.File) (string, error) {
		buffered := bufio.NewWriterSize(file, 64<<10)
		return filepath.Base(path), cmp.Or(write(buffered), buffered.Flush())
	})
}

// OpenManifest opens the manifest at key.
func (s *Store) OpenManifest(key string) (*os.File, error) { return os.Open(s.path(manifestsDir, key)) }

// Manifests returns the keys of the manifests under prefix, a directory.
func (s *Store) Manifests(prefix string) ([]string, error) {
	root := s.path(manifestsDir)
	var keys []string
	err := filepath.WalkDir(filepath.Join(root, prefix), func(path string, entry fs.DirEntry, err error) error {
		// A name that starts with a dot is a write that has not finished.
		if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			keys = append(keys, path[len(root)+1:])
		}
		return disk.IgnoreMissing(err)
	})
	return keys, err
}

// Withdraw removes the manifest at key.
func (s *Store) Withdraw(key string) error {
	return disk.IgnoreMissing(remove(s.path(manifestsDir, key)))
}

// Remember makes a generation the one that Recall finds for identity, the digest of what built it.
func (s *Store) Remember(identity, id string) error {
	return atomicfile.Write(s.path(recipesDir, digest.Hex(identity)), []byte(id), 0o644)
}

// Recall returns the complete generation remembered for identity, or "".
func (s *Store) Recall(identity string) string {
	id, err := os.ReadFile(s.path(recipesDir, digest.Hex(identity)))
	if err != nil || !s.Complete(string(id)) {
		return ""
	}
	return string(id)
}

// Forget undoes Remember, so that the next job builds afresh. The generation stays.
func (s *Store) Forget(identity string) { _ = remove(s.path(recipesDir, digest.Hex(identity))) }

// Lock waits until nobody else works on subject, any text. Closing the file lets the next one in.
func (s *Store) Lock(ctx context.Context, subject string) (*os.File, error) {
	return filelock.Wait(ctx, s.lockPath(subject), filelock.Exclusive)
}

// TryLock is Lock that gives filelock.ErrHeld instead of waiting.
func (s *Store) TryLock(subject string) (*os.File, error) {
	return filelock.Try(s.lockPath(subject), filelock.Exclusive)
}

func (s *Store) lockPath(subject string) string {
	return s.path(locksDir, digest.Hex(digest.Bytes([]byte(subject))))
}
