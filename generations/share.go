package generations

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/disk"
)

const (
	sharedMarker = "shared"
	runtimesDir  = "runtimes"
	modelsDir    = "models"
)

// servingParts are what a start reads. All else in a shared home, such as jobs, logs, data and tokens, stays private.
var servingParts = []string{sharedMarker, "catalog.db", generationsDir, manifestsDir, artifactsDir, runtimesDir, modelsDir}

// Share lets every user start the home's servers, those that are published later too.
func (s *Store) Share() error {
	if err := atomicfile.Write(s.path(sharedMarker), nil, 0o644); err != nil {
		return err
	}
	if err := atomicfile.MkdirAll(s.path(generationsDir)); err != nil {
		return err
	}
	entries, err := os.ReadDir(s.home)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "jobs.db") {
			err = errors.Join(err, disk.IgnoreMissing(os.Chmod(s.path(entry.Name()), 0o600)))
		}
	}
	for _, part := range servingParts {
		err = errors.Join(err, openToAll(s.path(part)))
	}
	if err != nil {
		return err
	}
	// Others may pass through the home, but not list it.
	return os.Chmod(s.home, 0o711)
}

// Shared reports whether Share has been called on the home.
func (s *Store) Shared() bool { return disk.Exists(s.path(sharedMarker)) }

func (s *Store) openIfShared(roots ...string) (err error) {
	if s.Shared() {
		for _, root := range roots {
			err = errors.Join(err, openToAll(root))
		}
	}
	return err
}

// openToAll is chmod -R go+rX.
func openToAll(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return disk.IgnoreMissing(err)
		}
		info, err := entry.Info()
		if err != nil {
			return disk.IgnoreMissing(err)
		}
		mode := info.Mode().Perm()
		if open := mode | mode&0o500>>3 | mode&0o500>>6; open != mode {
			return disk.IgnoreMissing(os.Chmod(path, open))
		}
		return nil
	})
}
