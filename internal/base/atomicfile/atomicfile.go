// Package atomicfile is the one place that renames: a file is replaced whole,
// durably, or not at all.
package atomicfile

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/mcpprep/mcpprep/internal/base/crashpoint"
	"github.com/mcpprep/mcpprep/internal/base/filelock"
)

// Write replaces path with data, creating private parent directories as needed.
func Write(path string, data []byte, mode fs.FileMode) error {
	return Create(filepath.Dir(path), mode, func(file *os.File) (string, error) {
		_, err := file.Write(data)
		return filepath.Base(path), err
	})
}

// WriteJSON is Write for a private record.
func WriteJSON(path string, record any) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return Write(path, data, 0o600)
}

// Lock waits for an exclusive lock beside durable files, and so makes its directory as Write would.
func Lock(ctx context.Context, path string) (*os.File, error) {
	if err := MkdirAll(filepath.Dir(path)); err != nil {
		return nil, err
	}
	return filelock.Wait(ctx, path, filelock.Exclusive)
}

// Create lets fill write a file in dir and then choose its name, for content
// that is named by its digest.
func Create(dir string, mode fs.FileMode, fill func(*os.File) (name string, err error)) error {
	if err := MkdirAll(dir); err != nil {
		return err
	}
	pending, err := renameio.NewPendingFile(filepath.Join(dir, "pending"),
		renameio.WithTempDir(dir), renameio.WithStaticPermissions(mode))
	if err != nil {
		return err
	}
	var name string
	err = crashpoint.Around("write", func() (err error) {
		name, err = fill(pending.File)
		return err
	})
	if err == nil {
		err = crashpoint.Around("sync", pending.Sync)
	}
	if err == nil {
		err = crashpoint.Around("rename", func() error { return os.Rename(pending.Name(), filepath.Join(dir, name)) })
	}
	if err != nil {
		_ = pending.Cleanup()
		return err
	}
	return errors.Join(pending.Close(), SyncDir(dir))
}

// MkdirAll creates dir and its parents, private to the user, so that they survive a power cut.
func MkdirAll(dir string) error {
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return nil
	}
	parent := filepath.Dir(dir)
	if parent != dir {
		if err := MkdirAll(parent); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return SyncDir(parent)
}

// SyncDir makes the entries of dir durable.
func SyncDir(dir string) error {
	handle, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(crashpoint.Around("sync-dir", handle.Sync), handle.Close())
}
