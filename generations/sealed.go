package generations

import (
	"io/fs"
	"os"
	"path/filepath"
)

// SealedFile is a file or link as a generation was sealed with it.
type SealedFile struct {
	Path, Digest string
	// Mode is zero where it wasn't recorded.
	Mode fs.FileMode
}

// SealedFiles lists what was built, in a stable order, and nothing that was written there later.
func (s *Store) SealedFiles(id string) ([]SealedFile, error) {
	files, err := s.sealed(id)
	listed := make([]SealedFile, len(files))
	for i, f := range files {
		listed[i] = SealedFile{f.path, f.digest, f.mode}
	}
	return listed, err
}

// Hashed spares sealing from reading a staged file that was written read-only, as long as it still is.
func (l *Lease) Hashed(path, sum string) {
	if l.hashed == nil {
		l.hashed = map[string]string{}
	}
	l.hashed[path] = sum
}

func (l *Lease) seal(f *file) error {
	if sum := l.hashed[f.path]; sum != "" {
		if info, err := os.Lstat(filepath.Join(l.Dir, f.path)); err == nil && info.Mode()&(fs.ModeType|0o222) == 0 {
			f.digest, f.size, f.changed, f.mode = sum, info.Size(), info.ModTime().UnixNano(), info.Mode().Perm()
			return nil
		}
	}
	return f.seal(l.Dir)
}

// Discard ends the lease on a staged generation and removes it. What it can't remove is left to clean-up.
func (s *Store) Discard(staged *Lease) {
	staged.Release()
	if claim, err := s.Claim(staged.ID); err == nil {
		_ = claim.Remove()
		claim.Release()
	}
}
