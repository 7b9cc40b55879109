package launch

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpprep/mcpprep/generations/beside"
	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/crashpoint"
	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/server"
)

// overridden reports whether the environment names a place for the memory server's graph.
func overridden(definition server.Definition, env []string) bool {
	return definition.LacksGraphPath() && process.Getenv(env, server.MemoryVariable) != ""
}

// joinGraph gives every release of the memory server the one graph in ${data}. One that was
// written beside the code moves there, and a release that would write there gets a link.
func (l Launcher) joinGraph(ctx context.Context, entry server.Entry, id string, keeper beside.Keeper) error {
	definition := entry.Definition
	if !definition.LacksGraphPath() {
		return nil
	}
	old := filepath.Join(l.Store.Dir(id), "node_modules", server.MemoryPackage, "dist", server.OldMemoryFile)
	graph, needsLink := filepath.Join(l.DataDir(entry), server.MemoryFile), strings.HasPrefix(definition.Version(), "0.")
	joined := func() bool {
		target, err := os.Readlink(old)
		return needsLink && target == graph || !needsLink && errors.Is(err, fs.ErrNotExist)
	}
	if joined() || beside.KeeperOf(l.Store, id) != keeper.Name {
		return nil
	}
	lock, err := keeper.Lock(ctx)
	if err != nil {
		return nil //nolint:nilerr // the home is read-only
	}
	defer lock.Close()
	if joined() {
		return nil
	}
	if info, err := os.Lstat(old); err == nil {
		if info.Mode().IsRegular() {
			if err := moveGraph(old, graph, keeper); err != nil {
				return err
			}
		}
		if err := crashpoint.Around("remove", func() error { return os.Remove(old) }); err != nil {
			return err
		}
	}
	if !needsLink || !disk.Exists(filepath.Dir(old)) {
		return nil // it writes nothing there
	}
	return crashpoint.Around("link", func() error { return os.Symlink(graph, old) })
}

// moveGraph sets the old graph aside if there is another, which lacks any of its lines.
func moveGraph(old, graph string, keeper beside.Keeper) error {
	earlier, err := os.ReadFile(old)
	if err != nil {
		return err
	}
	current, err := os.ReadFile(graph)
	if errors.Is(err, fs.ErrNotExist) {
		return atomicfile.Write(graph, earlier, 0o600)
	}
	known := map[string]bool{}
	for line := range bytes.SplitSeq(current, []byte("\n")) {
		known[string(line)] = true
	}
	for line := range bytes.SplitSeq(earlier, []byte("\n")) {
		if len(line) > 0 && !known[string(line)] {
			return keeper.SetAside(old)
		}
	}
	return nil
}
