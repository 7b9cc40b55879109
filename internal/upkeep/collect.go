package upkeep

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/generations"
	"github.com/mcpprep/mcpprep/generations/beside"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/filelock"
	"github.com/mcpprep/mcpprep/internal/launch"
)

// Collection is what clean-up removed, or would remove, and which generations it kept.
type Collection struct {
	Removed []Removal `json:"removed"`
	Kept    []Keeping `json:"kept"`
	Bytes   int64     `json:"bytes"`
}

// Removal is one thing that clean-up removed.
type Removal struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

// Keeping is one generation that clean-up kept.
type Keeping struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

type collector struct {
	Collection
	service launch.Launcher
	GCOptions
	// cutoff spares whatever was built or started after it.
	cutoff time.Time
	// doomed holds the generations that go. Their claims are nil in a report.
	doomed map[string]*generations.Claim
}

func (c *collector) release() {
	for id := range c.doomed {
		c.spare(id)
	}
}

// condemn decides, claims, and decides again: a job may have published a generation just before it was claimed.
func (c *collector) condemn(ctx context.Context, all []generations.Standing) (needed *needs, err error) {
	for _, decide := range []func(*needs, generations.Standing) error{c.claim, c.confirm} {
		if needed, err = findNeeds(ctx, c.service, c.Keep); err != nil {
			return nil, err
		}
		if err = needed.addDoubtful(ctx, c.service, all); err != nil {
			return nil, err
		}
		for _, standing := range all {
			if err := decide(needed, standing); err != nil {
				return nil, err
			}
		}
	}
	return needed, nil
}

func (c *collector) claim(needs *needs, standing generations.Standing) error {
	reason := c.reasonToKeep(needs, standing)
	if reason != "" {
		c.Kept = append(c.Kept, Keeping{standing.Path, reason})
		return nil
	}
	if !c.Yes {
		c.doomed[standing.ID] = nil
		return nil
	}
	claim, err := c.service.Store.Claim(standing.ID)
	if errors.Is(err, filelock.ErrHeld) {
		c.Kept = append(c.Kept, Keeping{standing.Path, keptRunning})
		return nil
	}
	if err == nil {
		c.doomed[standing.ID] = claim
	}
	return err
}

func (c *collector) reasonToKeep(needs *needs, standing generations.Standing) string {
	switch {
	case needs.reasons[standing.ID] != "":
		return needs.reasons[standing.ID]
	case standing.Leased && standing.Complete:
		return keptRunning
	case standing.Leased:
		return keptBuilding
	case standing.LastUsed.After(c.cutoff):
		return keptRecent
	}
	return ""
}

// confirm runs under the claim, when no server can write and no job can publish.
func (c *collector) confirm(needs *needs, standing generations.Standing) error {
	if _, doomed := c.doomed[standing.ID]; !doomed {
		return nil
	}
	reason := needs.reasons[standing.ID]
	if reason == "" && c.service.Store.WasSealed(standing.ID) {
		// Without its listing there is no telling what is the user's.
		if files, err := beside.Unsaved(c.service.Store, standing.ID); err != nil || len(files) > 0 {
			reason = keptUserData
		}
	}
	if reason != "" {
		c.spare(standing.ID)
		c.Kept = append(c.Kept, Keeping{standing.Path, reason})
	}
	return nil
}

func (c *collector) spare(id string) {
	if claim := c.doomed[id]; claim != nil {
		claim.Release()
	}
	delete(c.doomed, id)
}

func (c *collector) isDoomed(id string) bool {
	_, doomed := c.doomed[id]
	return doomed
}

// withdrawManifests goes first, so that no manifest ever names a generation that is half gone.
func (c *collector) withdrawManifests(needs *needs) error {
	for _, published := range needs.manifests {
		if c.Yes && !needs.wanted[published.Key] && slices.ContainsFunc(published.Generations(), c.isDoomed) {
			if err := c.service.Manifests.WithdrawIfStill(published); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *collector) removeGenerations(all []generations.Standing) (err error) {
	for _, standing := range all {
		if claim, doomed := c.doomed[standing.ID]; doomed {
			err = errors.Join(err, c.remove(standing.Path, func(string) error { return claim.Remove() }))
		}
	}
	return err
}

func (c *collector) removeLooseFiles(all []generations.Standing, needs *needs) error {
	for _, standing := range all {
		if generation, err := c.service.Store.Read(standing.ID); err == nil && !c.isDoomed(standing.ID) {
			for _, sum := range generation.Artifacts {
				needs.artifacts[digest.Hex(sum)] = true
			}
		}
	}
	loose, err := c.service.Store.Loose(c.cutoff, func(name string) bool {
		sum, _, _ := strings.Cut(name, ".")                            // a note beside an artifact stays as long as it does
		return needs.artifacts[digest.Hex(sum)] || len(needs.lost) > 0 // a lost definition may have named any
	})
	for _, path := range loose {
		err = errors.Join(err, c.remove(path, os.Remove))
	}
	return errors.Join(err, c.removeRuntimeLinks(loose))
}

// removeRuntimeLinks takes the links to retained interpreters that are gone, or in a report would be.
func (c *collector) removeRuntimeLinks(loose []string) (err error) {
	root := filepath.Join(c.service.Store.Home(), "runtimes")
	dirs, _ := os.ReadDir(root)
	for _, entry := range dirs {
		dir := filepath.Join(root, entry.Name())
		target, notLink := os.Readlink(filepath.Join(dir, "node"))
		artifact := filepath.Join(dir, target)
		_, gone := os.Lstat(artifact)
		if notLink == nil && (errors.Is(gone, fs.ErrNotExist) || !c.Yes && slices.Contains(loose, artifact)) {
			err = errors.Join(err, c.remove(dir, os.RemoveAll))
		}
	}
	return err
}

// removeCopies takes the working copies of indexes that no server uses; the next start makes one again.
func (c *collector) removeCopies() error {
	return c.service.Copies().EachIdle(func(dir string) error {
		if info, err := os.Stat(dir); err == nil && info.ModTime().Before(c.cutoff) {
			return c.remove(dir, os.RemoveAll)
		}
		return nil
	})
}

func (c *collector) remove(path string, remove func(string) error) error {
	removal := Removal{path, generations.DiskUse(path)}
	if c.Yes {
		if err := remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	c.record(removal)
	return nil
}

// record also notes a deletion in the home's gc.log, if there is room: a full disk must not stop clean-up.
func (c *collector) record(removal Removal) {
	c.Removed, c.Bytes = append(c.Removed, removal), c.Bytes+removal.Bytes
	if !c.Yes {
		return
	}
	home := c.service.Store.Home()
	if log, err := os.OpenFile(c.logPath(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		defer log.Close()
		fmt.Fprintf(log, "%s removed %q, %d bytes\n", time.Now().UTC().Format(time.RFC3339), strings.TrimPrefix(removal.Path, home+"/"), removal.Bytes)
	}
}
