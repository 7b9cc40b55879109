package kinds

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"

	"github.com/mcpprep/mcpprep/generations/pack"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/scratch"
	"github.com/mcpprep/mcpprep/jobs"
	"github.com/mcpprep/mcpprep/preparation"
	"github.com/mcpprep/mcpprep/worker/fleet"
)

// trees are what a rollout's first host has installed, by name. Each is a pack that waits in the queue.
// They only save the followers work: without one, a host installs from the lock.
type trees map[string]fleet.Cargo

// installs reports whether a kind's followers may need what its first host has installed.
func installs(kind Kind) bool {
	switch kind := kind.(type) {
	case *Prepare, *Sync:
		return true
	case *Update:
		return !kind.Check
	}
	return false
}

// sendTrees stows the installations that a job has left in use.
func (h host) sendTrees(ctx context.Context, j *job, done jobs.Job) trees {
	sent := trees{}
	for _, result := range done.Results {
		entry, err := j.Catalog.Lookup(ctx, j.In.Project, result.Name)
		if err != nil || entry.Definition.Installation == nil || result.Generation == "" || result.Outcome == jobs.OutcomeHeld {
			continue
		}
		if !j.MayTravel(ctx, entry) {
			continue
		}
		cargo, err := h.queue.Stow(ctx, func(out io.Writer) error {
			_, err := pack.WriteOne(ctx, out, j.Store, entry.Name, j.ProgramInUse(ctx, entry))
			return err
		})
		if err == nil {
			sent[entry.Name] = cargo
		} else if !fault.HasReason(err, "not-packable") {
			h.log.Warn("the other hosts get no tree, and install from the lock", "key", done.ID, "server", entry.Name, "error", err)
		}
	}
	return sent
}

// offerTree gives a goal the first host's tree, if it has a use for one. Call done once it has been reached.
func (e guestEngine) offerTree(ctx context.Context, goal *preparation.Goal) (done func()) {
	cargo, sent := e.job.trees[goal.Wanted.Name]
	if !sent || goal.Pack != nil {
		return func() {}
	}
	if _, isIdle := e.Idle(ctx, *goal); isIdle {
		return func() {}
	}
	dir, err := scratch.New("tree")
	if err == nil {
		goal.Pack, err = fetchTree(ctx, e.job.queue, cargo, filepath.Join(dir.Path, "tree.mcppack"))
	}
	if err != nil {
		note := "the first host's tree was not used: " + err.Error()
		if errors.Is(err, fleet.ErrCargoAltered) {
			note += "; find out who else can write to Redis"
		}
		goal.Notes = append(slices.Clip(goal.Notes), note)
		return dir.Remove
	}
	goal.PackOptional = true
	return func() { goal.Pack.Close(); dir.Remove() }
}

func fetchTree(ctx context.Context, queue *fleet.Queue, cargo fleet.Cargo, path string) (*pack.File, error) {
	if err := queue.Fetch(ctx, cargo, path); err != nil {
		return nil, err
	}
	return pack.Open(ctx, path, cargo.Digest)
}
