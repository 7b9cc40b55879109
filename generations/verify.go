package generations

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
)

// Verify reads every sealed file, and returns those that are gone, have lost a permission or no longer match their digests.
func (s *Store) Verify(ctx context.Context, id string) ([]string, error) {
	dir := s.Dir(id)
	return s.damaged(ctx, id, func(sealed *file, _ fs.FileInfo) bool { return sealed.matches(dir) })
}

// LooksIntact is a quick Verify: it trusts a file whose size and time are as they were sealed.
func (s *Store) LooksIntact(ctx context.Context, id string) bool {
	dir := s.Dir(id)
	damaged, err := s.damaged(ctx, id, func(sealed *file, info fs.FileInfo) bool {
		return info.Size() == sealed.size && (info.ModTime().UnixNano() == sealed.changed || sealed.matches(dir))
	})
	return err == nil && len(damaged) == 0
}

func (s *Store) damaged(ctx context.Context, id string, unchanged func(*file, fs.FileInfo) bool) ([]string, error) {
	files, err := s.sealed(id)
	if err == nil {
		_, err = os.Lstat(s.path(generationsDir, id, leaseFile))
	}
	if err != nil {
		return nil, err
	}
	dir, times := s.Dir(id), sync.OnceValue(func() map[string]int64 { return timesOf(files) })
	intact := func(sealed *file) bool {
		// Sharing a home adds permissions, and so do servers that make their own helpers executable.
		info, err := os.Lstat(dir + "/" + sealed.path)
		return err == nil && sealed.mode&0o500&^info.Mode() == 0 && unchanged(sealed, info) || s.savedOver(id, sealed.path) ||
			isBytecode(sealed.path) && pythonMayReplace(dir, sealed.path, times())
	}
	var mu sync.Mutex
	var damaged []string
	err = eachFile(ctx, files, func(sealed *file) error {
		if !intact(sealed) {
			mu.Lock()
			defer mu.Unlock()
			damaged = append(damaged, sealed.path)
		}
		return nil
	})
	slices.Sort(damaged)
	return damaged, err
}

// sealed returns a complete generation's listing, provided that it is whole.
func (s *Store) sealed(id string) ([]file, error) {
	generation, err := s.Read(id)
	if err != nil {
		return nil, err
	}
	path := s.path(generationsDir, id, sealedList)
	files, err := readListing(path)
	if err == nil && len(files) < generation.Files {
		return nil, fmt.Errorf("%s is cut short", path)
	}
	return files, err
}

func (f *file) matches(dir string) bool {
	now := file{path: f.path}
	_, err := now.measure(dir)
	return err == nil && now.digest == f.digest
}

// NoteProbed records what a new generation's first probe wrote into it, which is not the user's data.
func (s *Store) NoteProbed(ctx context.Context, id string) error {
	added, err := s.additions(id)
	if err != nil || len(added) == 0 {
		return err
	}
	err = eachFile(ctx, added, func(f *file) error {
		_, err := f.measure(s.Dir(id))
		return err
	})
	if err != nil {
		return err
	}
	return atomicfile.Write(s.path(generationsDir, id, probedList), formatListing(added), 0o444)
}

// UserData returns the files that a server has added to a generation since its probe, caches aside.
func (s *Store) UserData(id string) ([]string, error) {
	added, err := s.additions(id)
	if err != nil {
		return nil, err
	}
	probed, err := readListing(s.path(generationsDir, id, probedList))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	probed = slices.DeleteFunc(probed, func(f file) bool { return !f.matches(s.Dir(id)) })
	var paths []string
	for _, f := range without(added, probed) {
		paths = append(paths, f.path)
	}
	return paths, nil
}

func (s *Store) additions(id string) ([]file, error) {
	sealed, err := readListing(s.path(generationsDir, id, sealedList))
	if err != nil {
		return nil, err
	}
	present, _, err := walkTree(s.Dir(id))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return slices.DeleteFunc(without(present, sealed), func(f file) bool { return isCache(f.path) }), nil
}

func without(files, unwanted []file) []file {
	paths := make(map[string]bool, len(unwanted))
	for _, f := range unwanted {
		paths[f.path] = true
	}
	return slices.DeleteFunc(files, func(f file) bool { return paths[f.path] })
}

func isCache(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(element string) bool {
		return element == "__pycache__" || element == ".cache"
	})
}
