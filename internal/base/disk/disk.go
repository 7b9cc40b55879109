// Package disk asks the file system the small questions that os leaves to its callers.
package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Exists reports whether the joined path leads to anything.
func Exists(elements ...string) bool {
	_, err := os.Stat(filepath.Join(elements...))
	return err == nil
}

// SameFile reports whether two paths lead to one file.
func SameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// IgnoreMissing returns err, unless it says that a file doesn't exist.
func IgnoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Real returns a path without links, or as it is if it leads nowhere.
func Real(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil && path != "" {
		return resolved
	}
	return path
}

// ExpandHome replaces a leading ~/, as a shell would have.
func ExpandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return filepath.Join(home, path[2:])
	}
	return path
}

// Copy makes a new file that its owner may read and write, and returns what the original was when it was opened.
func Copy(from, to string) (fs.FileInfo, error) {
	source, err := os.Open(from)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return nil, err
	}
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return nil, err
	}
	// On Linux this is copy_file_range, which shares blocks where the file system can.
	_, err = io.Copy(copied, source)
	return info, errors.Join(err, copied.Close())
}

// Upward lists dir and each directory above it.
func Upward(dir string) []string {
	if parent := filepath.Dir(dir); parent != dir {
		return append([]string{dir}, Upward(parent)...)
	}
	return []string{dir}
}
