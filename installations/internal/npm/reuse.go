package npm

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/disk"
)

// stampFile, in node_modules, holds the digest of all that decided what is in there.
const stampFile = ".mcpprep-dependencies"

// stamp digests what decides a checkout's dependencies. It is empty where that
// includes the checkout's own files, which are copied in for a file: dependency.
func (c *checkout) stamp() string {
	if regexp.MustCompile(`\bfile:\S`).Match(c.lock) {
		return ""
	}
	parts := []any{c.lock, c.name, c.named, c.Runtime.ABI, c.Recipe.AllowScripts}
	patches, _ := fs.Glob(os.DirFS(c.root), "patches/*")
	for _, name := range append(patches, ".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", "pnpm-workspace.yaml") {
		content, _ := os.ReadFile(filepath.Join(c.root, name))
		parts = append(parts, name, content)
	}
	return digest.JSON(parts)
}

func (c *checkout) writeStamp(stamp string) error {
	if modules := filepath.Join(c.root, "node_modules"); stamp != "" && disk.Exists(modules) {
		return c.WriteFile(filepath.Join(modules, stampFile), []byte(stamp))
	}
	return nil
}

// reusable reports whether the previous installation has these very dependencies, and its server has written nothing among them.
func (c *checkout) reusable(stamp string) bool {
	previous, store := c.Installer.Previous, c.Installer.Store
	if previous == "" || stamp == "" || disk.Exists(c.root, "node_modules") {
		return false
	}
	theirs, _ := os.ReadFile(filepath.Join(previous, strings.TrimPrefix(c.root, c.Dir), "node_modules", stampFile))
	if string(theirs) != stamp {
		return false
	}
	written, err := store.UserData(filepath.Base(filepath.Dir(previous)))
	return err == nil && !slices.ContainsFunc(written, func(path string) bool { return strings.Contains(path, "node_modules/") })
}

// copyDependencies copies each node_modules of the previous installation. The manager then finds nothing left to fetch.
func (c *checkout) copyDependencies(ctx context.Context) error {
	previous := c.Installer.Previous
	err := filepath.WalkDir(previous, func(from string, entry fs.DirEntry, err error) error {
		if err = errors.Join(err, ctx.Err()); err != nil || entry.Name() != "node_modules" || !entry.IsDir() {
			return err
		}
		if to := c.Dir + strings.TrimPrefix(from, previous); disk.Exists(filepath.Dir(to)) && !disk.Exists(to) {
			if err := c.copyModules(ctx, from); err != nil {
				return err
			}
		}
		return fs.SkipDir
	})
	// npm believes its list of what is installed only if nothing is newer.
	_ = os.Chtimes(filepath.Join(c.root, "node_modules", ".package-lock.json"), time.Now(), time.Now())
	return err
}

func (c *checkout) copyModules(ctx context.Context, modules string) error {
	previous := c.Installer.Previous
	return filepath.WalkDir(modules, func(from string, entry fs.DirEntry, err error) error {
		to := c.Dir + strings.TrimPrefix(from, previous)
		switch err = errors.Join(err, ctx.Err()); {
		case err != nil:
			return err
		case entry.IsDir() && filepath.Dir(from) == modules && slices.Contains([]string{".cache", ".tmp"}, entry.Name()):
			return fs.SkipDir // What a compiler remembers there is about the old code.
		case entry.IsDir():
			return os.Mkdir(to, 0o755)
		case entry.Type() == fs.ModeSymlink:
			target, err := os.Readlink(from)
			return errors.Join(err, os.Symlink(strings.Replace(target, previous, c.Dir, 1), to))
		case !entry.Type().IsRegular() || strings.HasPrefix(entry.Name(), ".pnpm-workspace-state"):
			return nil
		case filepath.Base(filepath.Dir(from)) == ".bin": // pnpm's launchers name their directory.
			launcher, err := os.ReadFile(from)
			return errors.Join(err, os.WriteFile(to, bytes.ReplaceAll(launcher, []byte(previous), []byte(c.Dir)), 0o755))
		}
		_, err = disk.Copy(from, to)
		return err
	})
}
