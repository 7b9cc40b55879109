package kinds

import (
	"context"
	"path/filepath"

	"github.com/mcpprep/mcpprep/generations/pack"
	"github.com/mcpprep/mcpprep/jobs"
	"github.com/mcpprep/mcpprep/preparation"
	"github.com/mcpprep/mcpprep/preparation/goals"
	"github.com/mcpprep/mcpprep/preparation/lockfile"
)

// Sync builds a lock file's servers, in the project's scope alone. It holds the file as it stood, so that what runs is what was read.
type Sync struct {
	goals.SyncRequest
	File lockfile.File `json:"file"`
}

// Kind is "sync".
func (*Sync) Kind() string { return "sync" }

func (*Sync) names() []string { return nil }

func (s *Sync) check() (_ any, err error) {
	if s.From != "" {
		s.From, err = filepath.Abs(s.From)
	}
	return s.SyncRequest, err
}

func (s *Sync) idle(ctx context.Context, j *job) ([]jobs.Result, bool, error) {
	wanted, dropped, err := j.Sync(ctx, s.SyncRequest, s.File)
	if err == nil {
		err = s.withPack(ctx, glance, func(*pack.File) {}) // A bad one is refused before there is a job.
	}
	if err != nil || len(dropped) > 0 {
		return nil, false, err
	}
	results, isIdle := j.allIdle(ctx, wanted)
	return results, isIdle, nil
}

func (s *Sync) run(ctx context.Context, j *job) error {
	if err := s.File.Validate(); err != nil {
		return err
	}
	wanted, dropped, err := j.Sync(ctx, s.SyncRequest, s.File)
	if err != nil {
		return err
	}
	if err := j.Manifests.NoteProject(j.In.Project); err != nil {
		return err
	}
	err = s.withPack(ctx, inspect, func(from *pack.File) {
		sideBySide(buildsAtOnce, wanted, func(goal preparation.Goal) {
			name := goal.Wanted.Name
			if goal.Pack = from; from != nil {
				j.Result(j.reach(ctx, name, goal, j.RetainLock(s.File.Servers[name])))
			} else {
				j.Result(j.reach(ctx, name, goal, j.Gather(ctx, s.File.Servers[name], goal.Wanted)))
			}
		})
	})
	if err != nil {
		return err
	}
	if len(dropped) > 0 {
		defer j.Hold()()
		if err := j.Confirm(); err != nil {
			return err
		}
	}
	for _, name := range dropped {
		if _, err := j.Catalog.Remove(ctx, j.In.Project, name); err != nil {
			j.Result(jobs.Failure(name, "", err))
		} else {
			j.Result(jobs.Result{Name: name, Outcome: jobs.OutcomePublished, Summary: "removed from the project, as it left the lock file"})
		}
	}
	return nil
}
