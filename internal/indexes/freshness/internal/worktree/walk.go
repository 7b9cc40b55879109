package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/mcpprep/mcpprep/internal/base/gitignore"
)

// File is a regular file or a symbolic link, which is never followed.
type File struct {
	Path              string // relative to the walk's root
	Size              int64
	Modified, Changed time.Time
}

// Visitor is told what a walk finds, in no order and from several goroutines.
type Visitor interface {
	File(File)
	// Repository is called for the repository around the root and for each one
	// below it, with the contents of its HEAD file.
	Repository(path, head string)
}

// Options says what a walk leaves out besides what repositories ignore.
type Options struct {
	Ignore       []string // gitignore patterns that hide even tracked files
	Skip         []string // canonical directories
	UserExcludes string
}

// Walk visits what git sees below a canonical root, nested repositories included.
// Outside a repository, .gitignore files still count. As in git, files that vanish
// during the walk and subdirectories that may not be read are left out.
func Walk(ctx context.Context, root string, options Options, visitor Visitor) error {
	w := &walker{Options: options, visitor: visitor, root: withSlash(root)}
	w.hidden = w.hidden.With(w.root, strings.Join(options.Ignore, "\n"))
	start, err := w.surroundings()
	if err != nil {
		return err
	}
	w.group, ctx = errgroup.WithContext(ctx)
	w.group.SetLimit(min(runtime.GOMAXPROCS(0), 16))
	w.group.Go(func() error { return w.walk(ctx, w.root, start) })
	return w.group.Wait()
}

type walker struct {
	Options
	visitor Visitor
	root    string // ends in "/", as every directory's path does here
	hidden  *gitignore.Rules
	group   *errgroup.Group
}

// scope is what a directory inherits from those above it.
type scope struct {
	repository *repository
	rules      *gitignore.Rules
	ignored    bool // only tracked files count
}

// surroundings returns the scope that a root inside a repository inherits. A root
// that its repository ignores stands alone, or it would have no files at all.
func (w *walker) surroundings() (scope, error) {
	var around *repository
	for dir := w.root; around == nil && dir != "/"; {
		if readLine(dir+".git") != "" || readLine(dir+".git/HEAD") != "" {
			if dir == w.root {
				return scope{}, nil
			}
			var err error
			if around, err = openRepository(dir, w.UserExcludes); err != nil {
				return scope{}, err
			}
		}
		dir = withSlash(filepath.Dir(filepath.Clean(dir)))
	}
	if around == nil {
		return scope{}, nil
	}
	inherited, dir := around.excludes, around.root
	for name := range strings.SplitSeq(strings.Trim(w.root[len(dir):], "/"), "/") {
		inherited = inherited.With(dir, readIgnoreFile(dir))
		if inherited.Ignores(dir+name, true) {
			return scope{}, nil
		}
		dir += name + "/"
	}
	w.visitor.Repository("", around.head)
	return scope{repository: around, rules: inherited}, nil
}

func (w *walker) walk(ctx context.Context, dir string, s scope) error {
	subdirs, s, err := w.visitFiles(ctx, dir, s)
	if err != nil && (dir == w.root || !isOutOfSight(err)) {
		return err
	}
	for _, path := range subdirs {
		below := s
		below.ignored = s.ignored || s.rules.Ignores(path, true)
		if below.ignored && !s.repository.tracks(path) || w.hidden.Ignores(path, true) || slices.Contains(w.Skip, path) {
			continue
		}
		descend := func() error { return w.walk(ctx, path+"/", below) }
		if !w.group.TryGo(descend) {
			if err := descend(); err != nil {
				return err
			}
		}
	}
	return nil
}

// visitFiles reports the files of one directory, and returns its subdirectories and their scope.
func (w *walker) visitFiles(ctx context.Context, dir string, s scope) (subdirs []string, _ scope, _ error) {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, s, &fs.PathError{Op: "open", Path: filepath.Clean(dir), Err: err}
	}
	handle := os.NewFile(uintptr(fd), dir)
	defer handle.Close()
	entries, err := handle.ReadDir(-1)
	if err != nil {
		return nil, s, err
	}
	if s, err = w.enter(dir, entries, s); err != nil {
		return nil, s, err
	}
	for _, entry := range entries {
		switch path := dir + entry.Name(); {
		case entry.Name() == ".git":
		case entry.IsDir():
			subdirs = append(subdirs, path)
		case w.sees(path, s):
			if err := w.visitFile(fd, entry.Name(), path); err != nil {
				return nil, s, err
			}
		}
	}
	return subdirs, s, ctx.Err()
}

// enter adds a directory's own repository and ignore file to its scope.
func (w *walker) enter(dir string, entries []fs.DirEntry, s scope) (scope, error) {
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".git" }) {
		nested, err := openRepository(dir, w.UserExcludes)
		if err != nil {
			return s, err
		}
		if nested != nil {
			w.visitor.Repository(dir[len(w.root):], nested.head)
			s = scope{repository: nested, rules: nested.excludes}
		}
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".gitignore" }) {
		s.rules = s.rules.With(dir, readIgnoreFile(dir))
	}
	return s, nil
}

func (w *walker) sees(file string, s scope) bool {
	if w.hidden.Ignores(file, false) {
		return false
	}
	return s.repository.tracks(file) || !s.ignored && !s.rules.Ignores(file, false)
}

func (w *walker) visitFile(dirFD int, name, path string) error {
	var stat unix.Stat_t
	if err := unix.Fstatat(dirFD, name, &stat, unix.AT_SYMLINK_NOFOLLOW); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	if kind := stat.Mode & unix.S_IFMT; kind == unix.S_IFREG || kind == unix.S_IFLNK {
		w.visitor.File(File{
			Path:     path[len(w.root):],
			Size:     stat.Size,
			Modified: time.Unix(stat.Mtim.Unix()),
			Changed:  time.Unix(stat.Ctim.Unix()),
		})
	}
	return nil
}

// isOutOfSight reports whether a directory is forbidden, or was removed or replaced under the walk.
func isOutOfSight(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) ||
		errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

func withSlash(dir string) string { return strings.TrimSuffix(dir, "/") + "/" }
