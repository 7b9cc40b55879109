package tree

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// FromDirectory lists a working directory without what git would not hand out
// either: history, installed dependencies, caches and files of secrets. It also
// leaves out the directory home, which may lie within.
func FromDirectory(ctx context.Context, root, home string) (*Tree, error) {
	listed := new(Tree)
	homeInfo, _ := os.Stat(home)
	err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == root {
			return err
		}
		info, err := entry.Info()
		switch {
		case err != nil:
			return err
		case info.IsDir() && (isLocalState(name) || os.SameFile(info, homeInfo)):
			return filepath.SkipDir
		case info.IsDir():
			return ctx.Err()
		case isLocalState(name) || holdsSecrets(name):
			return nil
		}
		return listed.addLocal(root, name, info)
	})
	return listed, err
}

// addLocal passes over sockets, pipes and devices.
func (t *Tree) addLocal(root, name string, info fs.FileInfo) error {
	relative, _ := filepath.Rel(root, name) // the walk found it there
	file := File{Path: filepath.ToSlash(relative), Mode: info.Mode(), Size: info.Size()}
	switch info.Mode().Type() {
	case 0:
		file.Open = func() (io.ReadCloser, error) { return os.Open(name) }
	case fs.ModeSymlink:
		target, err := os.Readlink(name)
		if err != nil {
			return err
		}
		file.Size, file.Open = int64(len(target)), opener(target)
	default:
		return nil
	}
	return t.Add(file)
}

func isLocalState(name string) bool {
	switch filepath.Base(name) {
	case ".git", ".hg", ".jj", ".venv", ".tox", ".direnv", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".DS_Store":
		return true
	case "mcpprep.lock":
		// It may hold this very capture's digest.
		return true
	case "node_modules":
		// An unpacked bundle is made of its dependencies.
		return !contains(filepath.Join(filepath.Dir(name), "manifest.json"), "mcp_config")
	case "venv", "env":
		return contains(filepath.Join(name, "pyvenv.cfg"), "home")
	}
	return false
}

func contains(name, word string) bool { return strings.Contains(smallFile(name), word) }

// smallFile returns the text of a regular file of up to 1 MiB, and none for any other.
func smallFile(name string) string {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return ""
	}
	data, _ := os.ReadFile(name)
	return string(data)
}
