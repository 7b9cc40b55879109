package upkeep

import (
	"context"
	"errors"
	"time"

	"github.com/mcpprep/mcpprep/generations"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/worker"
)

// What the command, and the schedule, spare by default.
const (
	DefaultAge  = 14 * 24 * time.Hour
	DefaultKeep = 2
)

// GCOptions says what GC spares. The command's defaults are 336 hours and 2 revisions.
type GCOptions struct {
	// Yes deletes; without it GC only reports.
	Yes bool
	// OlderThan spares whatever was built or started more recently.
	OlderThan time.Duration
	// Keep is how many of each server's revisions stay ready: the current one, and those that rollback would reach.
	Keep int
}

// GC frees generations, artifacts and logs that nothing needs. It is safe beside any other command, and when killed.
func GC(ctx context.Context, s launch.Launcher, runner *worker.Runner, options GCOptions) (Collection, error) {
	if options.OlderThan < 0 || options.Keep < 0 {
		return Collection{}, fault.New(fault.Invalid, "usage", "--older-than and --keep can't be negative").WithHint("Give 0 to spare the least.")
	}
	if err := s.Catalog.Check(ctx); err != nil {
		return Collection{}, err
	}
	c := &collector{Collection: Collection{Removed: []Removal{}, Kept: []Keeping{}}, service: s, GCOptions: options,
		cutoff: time.Now().Add(-options.OlderThan), doomed: map[string]*generations.Claim{}}
	defer c.release()
	logs, err := runner.PruneLogs(ctx, c.cutoff, c.Yes)
	if err != nil {
		return Collection{}, err
	}
	for _, log := range logs {
		c.record(Removal(log))
	}
	all, err := s.Store.List()
	if err != nil {
		return c.Collection, err
	}
	needed, err := c.condemn(ctx, all)
	if err != nil {
		return c.Collection, err
	}
	if err := c.withdrawManifests(needed); err != nil {
		return c.Collection, err
	}
	err = errors.Join(c.removeSnapshots(needed), c.removeGenerations(all), c.removeLooseFiles(all, needed), c.removeCopies(), c.removeDebris())
	return c.Collection, err
}
