package beside

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/crashpoint"
	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
)

const copyAttempts = 20

// copyItem returns the copy's sum. If the file stood still while its logs were read,
// the copy is what a power cut would have left, which a database recovers from.
// It syncs nothing: the caller syncs all its copies at once, before any record counts on them.
func copyItem(from, to string) (string, error) {
	for attempt := 1; ; attempt++ {
		header, hasLogs := walHeader(from), false
		err := errors.Join(removeAll(to+"-shm"), copyFile(from, to))
		for _, ending := range logs {
			hasLogs = hasLogs || !isEmpty(from+ending)
			err = errors.Join(err, copyFile(from+ending, to+ending))
		}
		if err != nil {
			return "", err
		}
		sum, original := sumOf(to), fileSum(from)
		steady := (sum == original || strings.HasPrefix(sum, original+"-")) && header == walHeader(from)
		// A plain file that never rests, such as a log, follows again once its server has stopped.
		if steady || attempt == copyAttempts && !hasLogs {
			return sum, nil
		}
		if attempt == copyAttempts {
			return "", fault.New(fault.Busy, "data-in-use", "%s changes faster than it can be copied", from).
				WithHint("Try again once its server is idle, or stopped.")
		}
	}
}

// walHeader changes whenever SQLite starts its log over.
func walHeader(database string) (header [32]byte) {
	if log, err := os.Open(database + "-wal"); err == nil {
		defer log.Close()
		_, _ = log.Read(header[:])
	}
	return header
}

// copyFile makes to what from is, which may be nothing.
func copyFile(from, to string) error {
	if target, err := os.Readlink(from); err == nil {
		if err := cmp.Or(os.MkdirAll(filepath.Dir(to), 0o700), removeAll(to)); err != nil {
			return err
		}
		return crashpoint.Around("link", func() error { return os.Symlink(target, to) })
	}
	source, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return removeAll(to)
	}
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err = cmp.Or(err, os.MkdirAll(filepath.Dir(to), 0o700)); err != nil {
		return err
	}
	copied, err := os.CreateTemp(filepath.Dir(to), ".pending")
	if err != nil {
		return err
	}
	err = crashpoint.Around("write", func() error { _, err := io.Copy(copied, source); return err })
	err = cmp.Or(err, copied.Chmod(info.Mode().Perm()|0o200), copied.Close(), os.Chtimes(copied.Name(), time.Time{}, info.ModTime()))
	if err == nil {
		err = crashpoint.Around("rename", func() error { return os.Rename(copied.Name(), to) })
	}
	if err != nil {
		_ = os.Remove(copied.Name())
	}
	return err
}

func removeAll(path string) error {
	if _, err := os.Lstat(path); err != nil {
		return disk.IgnoreMissing(err)
	}
	return crashpoint.Around("remove", func() error { return os.RemoveAll(path) })
}
