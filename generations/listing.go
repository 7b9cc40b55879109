package generations

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/mcpprep/mcpprep/internal/base/digest"
)

// file is one line of a listing: digest, size, time of change, mode, quoted path.
type file struct {
	digest  string // of a symlink's target, for a symlink
	size    int64
	changed int64       // Unix nanoseconds
	mode    fs.FileMode // zero in the first release's listings, which have none
	path    string
}

// walkTree names the regular files and symlinks under dir, in a stable order, and the empty directories.
func walkTree(dir string) (files []file, empty []string, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		path = path[len(dir)+1:]
		if last := len(empty) - 1; last >= 0 && empty[last] == filepath.Dir(path) {
			empty = empty[:last]
		}
		if entry.IsDir() {
			empty = append(empty, path)
		} else if entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink {
			files = append(files, file{path: path})
		}
		return nil
	})
	return files, empty, err
}

// measure fills in everything but the path.
func (f *file) measure(dir string) (fs.FileInfo, error) {
	path := filepath.Join(dir, f.path)
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	f.size, f.changed, f.mode = info.Size(), info.ModTime().UnixNano(), info.Mode().Perm()
	if info.Mode().IsRegular() {
		f.digest, _, err = digest.File(path)
		return info, err
	}
	target, err := os.Readlink(path)
	f.digest = digest.Bytes([]byte("symlink " + target))
	return info, err
}

func (f *file) seal(dir string) error {
	info, err := f.measure(dir)
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	f.mode &^= 0o222
	return os.Chmod(filepath.Join(dir, f.path), f.mode)
}

// eachFile visits files on every core, and stops at the first error.
func eachFile(ctx context.Context, files []file, visit func(*file) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() error {
			for ctx.Err() == nil {
				next := int(taken.Add(1)) - 1
				if next >= len(files) {
					return nil
				}
				if err := visit(&files[next]); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

func formatListing(files []file) []byte {
	var listing []byte
	for _, f := range files {
		listing = fmt.Appendf(listing, "%s %d %d %o %q\n", f.digest, f.size, f.changed, uint32(f.mode), f.path)
	}
	return listing
}

func readListing(path string) ([]file, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	listing := string(data)
	files := make([]file, 0, strings.Count(listing, "\n"))
	for line := range strings.Lines(listing) {
		f, ok := parseLine(strings.TrimSuffix(line, "\n"))
		if !ok {
			return nil, fmt.Errorf("%s is damaged at line %d", path, len(files)+1)
		}
		files = append(files, f)
	}
	return files, nil
}

func parseLine(line string) (file, bool) {
	fields := strings.SplitN(line, " ", 4)
	if len(fields) != 4 {
		return file{}, false
	}
	size, sizeErr := strconv.ParseInt(fields[1], 10, 64)
	changed, changedErr := strconv.ParseInt(fields[2], 10, 64)
	octal, quoted, _ := strings.Cut(fields[3], " ")
	if strings.HasPrefix(octal, `"`) {
		octal, quoted = "0", fields[3]
	}
	mode, modeErr := strconv.ParseUint(octal, 8, 9)
	path, pathErr := strconv.Unquote(quoted)
	return file{fields[0], size, changed, fs.FileMode(mode), path}, errors.Join(sizeErr, changedErr, modeErr, pathErr) == nil
}
