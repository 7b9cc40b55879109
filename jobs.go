package mcpprep

import (
	"context"
	"io"
	"path/filepath"

	"github.com/mcpprep/mcpprep/jobs"
)

// JobFilter selects jobs. Its zero value selects all.
type JobFilter struct {
	// Project is a directory, which need not exist any longer.
	Project string
	// Status is queued, running, completed, failed, cancelled or interrupted.
	Status string
	// Limit keeps only so many of the newest, if above 0.
	Limit int
}

// Job returns the job with this key.
func (m *Manager) Job(ctx context.Context, key string) (Job, error) { return m.runner.Job(ctx, key) }

// Jobs returns jobs, newest first.
func (m *Manager) Jobs(ctx context.Context, filter JobFilter) ([]Job, error) {
	selected := jobs.Filter{Limit: filter.Limit}
	var err error
	if filter.Status != "" {
		if selected.Status, err = jobs.ParseStatus(filter.Status); err != nil {
			return nil, err
		}
	}
	if filter.Project != "" {
		if selected.Project, err = m.service.FindProject(Project{Dir: filter.Project}); err != nil {
			selected.Project, _ = filepath.Abs(filter.Project)
		}
	}
	return m.runner.Jobs(ctx, selected)
}

// Wait returns the job once it has finished. If ctx ends first, the job goes
// on, and Wait returns it as it then stands, with ctx's error.
func (m *Manager) Wait(ctx context.Context, key string) (Job, error) { return m.runner.Wait(ctx, key) }

// Follow is Wait that meanwhile copies the job's log to log, and shows progress
// the job several times a second. Either may be nil.
func (m *Manager) Follow(ctx context.Context, key string, log io.Writer, progress func(Job)) (Job, error) {
	return m.runner.Follow(ctx, key, log, progress)
}

// Log writes what a job's log holds so far.
func (m *Manager) Log(ctx context.Context, key string, w io.Writer) error {
	return m.runner.Log(ctx, key, w)
}

// Cancel stops a job, and returns it once its children are gone. A finished job stays as it is.
func (m *Manager) Cancel(ctx context.Context, key string) (Job, error) {
	return m.runner.Cancel(ctx, key)
}
