package kinds

import (
	"context"
	"fmt"

	"github.com/mcpprep/mcpprep/generations/pack"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/jobs"
	"github.com/mcpprep/mcpprep/preparation"
	"github.com/mcpprep/mcpprep/preparation/goals"
	"github.com/mcpprep/mcpprep/preparation/lockfile"
	"github.com/mcpprep/mcpprep/sources"
)

// A pack is no kind of job. This is what prepare, sync and discover do when they are given one.

// packFile returns the pack among the request's targets, or "".
func (p *Prepare) packFile() string {
	for _, target := range p.Targets {
		if path := goals.PackAt(target); path != "" {
			return path
		}
	}
	return ""
}

// opener is glance or inspect.
type opener func(ctx context.Context, path string) (*pack.File, error)

// glance is enough where nothing will be taken from the pack.
func glance(ctx context.Context, path string) (*pack.File, error) { return pack.Open(ctx, path, "") }

// inspect also reads every path, so that no server is taken from a pack with an unsafe one.
func inspect(ctx context.Context, path string) (*pack.File, error) {
	from, err := glance(ctx, path)
	if err != nil {
		return nil, err
	}
	if err := from.CheckPaths(ctx); err != nil {
		from.Close()
		return nil, err
	}
	return from, nil
}

// withPack keeps the pack open while its goals are in use.
func (p *Prepare) withPack(ctx context.Context, j *job, open opener, use func([]goals.Packed)) error {
	from, err := open(ctx, p.packFile())
	if err != nil {
		return err
	}
	defer from.Close()
	wanted, err := j.FromPack(ctx, goals.PrepareRequest(*p), from)
	if err == nil {
		use(wanted)
	}
	return err
}

func (p *Prepare) idleFromPack(ctx context.Context, j *job) (results []jobs.Result, isIdle bool, err error) {
	err = p.withPack(ctx, j, glance, func(packed []goals.Packed) {
		var wanted []preparation.Goal
		for _, next := range packed {
			wanted = append(wanted, next.Goal)
		}
		results, isIdle = j.allIdle(ctx, wanted)
	})
	return results, isIdle && !p.Shared, err
}

func (p *Prepare) runFromPack(ctx context.Context, j *job) error {
	if p.Shared {
		if err := j.Store.Share(); err != nil {
			return err
		}
	}
	err := p.withPack(ctx, j, inspect, func(wanted []goals.Packed) {
		sideBySide(buildsAtOnce, wanted, func(next goals.Packed) {
			j.Result(j.reach(ctx, next.Wanted.Name, next.Goal, j.RetainLock(next.Locked)))
		})
	})
	if err == nil && p.Shared {
		err = j.Store.Share()
	}
	return err
}

func packStaysHere() error {
	return fault.New(fault.Invalid, "usage", "a pack can't go to a fleet with --on").
		WithHint("Prepare it here and then send its servers by name, or copy it to each host.")
}

// withPack gives use the request's pack, or nil if it names none.
func (s *Sync) withPack(ctx context.Context, open opener, use func(*pack.File)) error {
	if s.From == "" {
		use(nil)
		return nil
	}
	from, err := open(ctx, s.From)
	if err == nil {
		defer from.Close()
		use(from)
	}
	return err
}

// discoverPack lists a pack's servers as candidates. It retains nothing, so there is nothing to import.
func discoverPack(ctx context.Context, path string) (sources.Discovery, error) {
	from, err := inspect(ctx, path)
	if err != nil {
		return sources.Discovery{}, err
	}
	defer from.Close()
	file, err := lockfile.FromPack(path, from.LockFile)
	if err != nil {
		return sources.Discovery{}, err
	}
	entries, err := file.Entries("")
	discovery := sources.NewDiscovery(sources.Provenance{Spec: path, URL: path, Digest: from.Digest})
	for _, entry := range entries {
		found := sources.Candidate{
			ID: entry.Name, Name: entry.Name, Title: entry.Name, Path: entry.Name,
			Version: entry.Definition.Version(), Definition: entry.Definition, Description: "its definition only",
		}
		if recipe := entry.Definition.Installation; recipe != nil {
			tree, refusal := from.Find(*recipe)
			if tree.Name != "" {
				found.Description = fmt.Sprintf("%s, for %s", text.Count(tree.Files.Entries+tree.Artifacts.Entries, "file"), tree.Needs)
			}
			if fault.HasReason(refusal, pack.Unfit) {
				found.Unsupported = refusal.Error()
			}
		}
		discovery.Candidates = append(discovery.Candidates, found)
	}
	return discovery, err
}
