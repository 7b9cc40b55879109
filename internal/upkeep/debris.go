package upkeep

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/filelock"
	"github.com/mcpprep/mcpprep/internal/base/scratch"
)

const maxGCLog = 1 << 20

// removeDebris takes the scratch directories that killed commands left and, without a word, the lock files that nobody holds.
func (c *collector) removeDebris() (err error) {
	home := c.service.Home
	for _, parent := range slices.Compact([]string{home.Dir, home.DataRoot, os.TempDir()}) {
		for _, dir := range scratch.Abandoned(parent) {
			err = errors.Join(err, c.remove(dir, scratch.Clear))
		}
	}
	if c.Yes {
		c.service.Store.RemoveIdleLocks()
		c.removeCopyLocks()
		c.trimLog()
	}
	return err
}

// removeCopyLocks takes the locks of working copies that are gone.
func (c *collector) removeCopyLocks() {
	entries, _ := os.ReadDir(c.service.Home.Copies())
	for _, entry := range entries {
		path := filepath.Join(c.service.Home.Copies(), entry.Name())
		if slot, isLock := strings.CutSuffix(path, ".lock"); isLock {
			if _, gone := os.Lstat(slot); gone != nil {
				filelock.RemoveIdle(path)
			}
		}
	}
}

func (c *collector) logPath() string { return filepath.Join(c.service.Home.Dir, "gc.log") }

// trimLog drops the older half of a log that has grown too long, if there is room to.
func (c *collector) trimLog() {
	if log, err := os.ReadFile(c.logPath()); err == nil && len(log) > maxGCLog {
		_, newer, _ := bytes.Cut(log[len(log)-maxGCLog/2:], []byte("\n"))
		_ = atomicfile.Write(c.logPath(), newer, 0o600)
	}
}
