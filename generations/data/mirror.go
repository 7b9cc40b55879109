package data

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpprep/mcpprep/internal/base/crashpoint"
)

const (
	maxBytes = 4 << 30
	maxFiles = 200_000

	// passes bounds how often a copy catches up with a server that goes on writing.
	passes      = 4
	filesAtOnce = 4
	// stretch is how much of a file is copied before the disk is told to start on it.
	stretch = 8 << 20
	// tick is longer than a step of the clock that stamps files.
	tick = 20 * time.Millisecond
	// maxOmissions bounds how many are named.
	maxOmissions = 5
)

// ErrTooLarge says that data is past the limit, above which nothing is copied.
var ErrTooLarge = errors.New("it is over 4 GiB or 200,000 files")

// Uncopyable reports whether an error says that the data can't be copied however often that is tried.
func Uncopyable(err error) bool {
	return errors.Is(err, ErrTooLarge) || errors.Is(err, fs.ErrPermission)
}

type links bool

const (
	linksAsTheyAre links = false
	linksWithin    links = true
)

// mirror makes target a copy of source, which it only reads, and returns what the copy lacks. A file is
// copied with its time, so one that either side has written since differs in the next pass. A pass that finds
// nothing to do shows that the copy is of one instant, as a power cut would have left the data.
func mirror(ctx context.Context, source, target string, links links) ([]string, error) {
	if resolved, err := filepath.EvalSymlinks(source); err == nil {
		source = resolved
	}
	err := measure(source)
	if err == nil {
		err = crashpoint.Around("copy-data", func() error { return os.MkdirAll(target, 0o700) })
	}
	for n := 1; err == nil; n++ {
		p := pass{source: source, target: target, links: links, last: n == passes, done: map[string]bool{}}
		if err = p.run(ctx); err == nil && (!p.changed || p.last) {
			return p.omitted, nil
		}
	}
	return nil, fmt.Errorf("copying %s: %w", source, err)
}

func measure(root string) error {
	var size Extent
	return filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return unlessGone(err)
		}
		info, err := entry.Info()
		if err != nil {
			return unlessGone(err)
		}
		return size.Add(info)
	})
}

// Extent counts files against the limit.
type Extent struct{ bytes, files int64 }

// Add gives ErrTooLarge once they are past it.
func (e *Extent) Add(info fs.FileInfo) error {
	if e.files++; info.Mode().IsRegular() {
		e.bytes += info.Size()
	}
	if e.bytes > maxBytes || e.files > maxFiles {
		return ErrTooLarge
	}
	return nil
}

// unlessGone forgives a path that the server has removed or replaced meanwhile. The next pass sees what is there.
func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP) {
		return nil
	}
	return err
}

// pass is one walk over the data. Its paths are relative to source and target.
type pass struct {
	source, target string
	links          links
	last           bool

	copies  *errgroup.Group
	size    Extent
	changed bool
	omitted []string
	// done marks the parts of databases, which the last pass takes whole.
	done map[string]bool
}

func (p *pass) run(ctx context.Context) error {
	p.copies, ctx = errgroup.WithContext(ctx)
	p.copies.SetLimit(filesAtOnce)
	err := p.directory(ctx, ".")
	return cmp.Or(p.copies.Wait(), err)
}

func (p *pass) from(path string) string { return filepath.Join(p.source, path) }
func (p *pass) to(path string) string   { return filepath.Join(p.target, path) }

func (p *pass) omit(path, why string) {
	if len(p.omitted) < maxOmissions {
		p.omitted = append(p.omitted, fmt.Sprintf("%q %s", path, why))
	} else if len(p.omitted) == maxOmissions {
		p.omitted = append(p.omitted, "and more")
	}
}

func (p *pass) directory(ctx context.Context, dir string) error {
	wanted, err := names(p.from(dir))
	if unlessGone(err) != nil {
		return err
	}
	wanted = slices.DeleteFunc(wanted, func(name string) bool { return isWALIndex(p.from(filepath.Join(dir, name))) })
	if p.last {
		if wanted, err = p.backUpBusyDatabases(ctx, dir, wanted); err != nil {
			return err
		}
	}
	present, err := names(p.to(dir))
	for _, name := range present {
		if _, found := slices.BinarySearch(wanted, name); !found && !p.done[filepath.Join(dir, name)] && err == nil {
			err = p.remove(filepath.Join(dir, name))
		}
	}
	for i := 0; i < len(wanted) && err == nil; i++ {
		err = p.entry(ctx, filepath.Join(dir, wanted[i]))
	}
	return err
}

func names(path string) ([]string, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	all, err := dir.Readdirnames(0)
	slices.Sort(all)
	return all, err
}

func (p *pass) remove(path string) error {
	p.changed = true
	return removeAll(p.to(path))
}

func (p *pass) entry(ctx context.Context, path string) error {
	if p.done[path] {
		return nil
	}
	info, err := os.Lstat(p.from(path))
	if err != nil {
		return cmp.Or(unlessGone(err), p.remove(path))
	}
	if err := cmp.Or(ctx.Err(), p.size.Add(info)); err != nil {
		return err
	}
	copied, _ := os.Lstat(p.to(path))
	if copied != nil && copied.Mode().Type() != info.Mode().Type() {
		if err := p.remove(path); err != nil {
			return err
		}
		copied = nil
	}
	switch mode := info.Mode(); {
	case mode.IsDir():
		if perm := mode.Perm() | 0o700; copied == nil || copied.Mode().Perm() != perm {
			p.changed = true
			if err := cmp.Or(os.MkdirAll(p.to(path), perm), os.Chmod(p.to(path), perm)); err != nil {
				return err
			}
		}
		return p.directory(ctx, path)
	case mode.IsRegular():
		p.file(path, info, copied)
	case mode&fs.ModeSymlink != 0:
		return p.link(path)
	default:
		p.omit(path, "is a socket, pipe or device")
	}
	return nil
}

func (p *pass) file(path string, info, copied fs.FileInfo) {
	if same(info, copied) {
		return
	}
	if p.changed = true; p.last {
		p.omit(path, "kept changing, and may be cut short")
	}
	p.copies.Go(func() error {
		return crashpoint.Around("copy-data", func() error {
			if copied != nil {
				if err := os.Remove(p.to(path)); err != nil {
					return err
				}
			}
			return copyFile(p.from(path), p.to(path))
		})
	})
}

// same reports whether b is still a copy of a. It takes nil for a file that isn't there.
func same(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	// A file that was moved into place, or given its time back, shows that only in its inode.
	changed := inodeTime(a)
	replaced := changed.After(inodeTime(b)) && changed.Before(time.Now())
	return !replaced && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode().Perm() == b.Mode().Perm()
}

func (p *pass) link(path string) error {
	target, err := os.Readlink(p.from(path))
	if err != nil {
		return p.remove(path)
	}
	if p.links == linksWithin {
		resolved, err := filepath.EvalSymlinks(p.from(path))
		if err != nil || !strings.HasPrefix(resolved+"/", p.source+"/") {
			p.omit(path, "is a link that leads outside")
			return removeAll(p.to(path))
		}
		target, _ = filepath.Rel(filepath.Dir(p.from(path)), resolved)
	}
	if copied, _ := os.Readlink(p.to(path)); copied == target {
		return nil
	}
	if err := p.remove(path); err != nil {
		return err
	}
	return crashpoint.Around("copy-data", func() error { return os.Symlink(target, p.to(path)) })
}

// copyFile stops at the size that the file had when it was opened.
func copyFile(from, to string) error {
	source, err := os.OpenFile(from, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return unlessGone(err)
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	// A write within the same tick would leave the file's time as it is.
	if age := time.Since(info.ModTime()); age >= 0 && age < tick {
		time.Sleep(tick - age)
	}
	// A write through a memory map moves that time only if it is the page's first since it went to the disk.
	startWriting(source)
	if !clone(source, to) {
		target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, 0o600)
		if err != nil {
			return err
		}
		err = copyBytes(target, source, info.Size())
		if err := cmp.Or(err, target.Chmod(info.Mode().Perm()), target.Close()); err != nil {
			return err
		}
	}
	return os.Chtimes(to, time.Time{}, info.ModTime())
}

func copyBytes(target, source *os.File, size int64) error {
	for ; size > 0; size -= stretch {
		if _, err := io.Copy(target, io.LimitReader(source, min(size, stretch))); err != nil {
			return err
		}
		startWriting(target)
	}
	return nil
}
