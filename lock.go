package mcpprep

import (
	"context"

	"github.com/mcpprep/mcpprep/preparation"
	"github.com/mcpprep/mcpprep/worker"
)

type (
	// LockRequest says what to write into a project's mcpprep.lock.
	LockRequest = preparation.LockRequest
	// Locked describes a project's mcpprep.lock.
	Locked = preparation.Locked
	// SyncRequest says how to apply a project's mcpprep.lock.
	SyncRequest = preparation.SyncRequest
)

// Lock records prepared servers in a project's mcpprep.lock.
func (m *Manager) Lock(ctx context.Context, request LockRequest, project Project) (Locked, error) {
	dir, err := m.service.FindProject(project)
	if err != nil {
		return Locked{}, err
	}
	return m.service.Lock(ctx, request, dir)
}

// PreviewSync returns the entries that Sync would give the project. It runs nothing.
func (m *Manager) PreviewSync(project Project) ([]Entry, error) {
	order, dir, err := m.syncOrder(SyncRequest{}, project)
	if err != nil {
		return nil, err
	}
	return order.Entries(dir)
}

// Sync submits a job that builds what a project's mcpprep.lock holds, and returns without waiting for it.
func (m *Manager) Sync(ctx context.Context, request SyncRequest, options JobOptions) (Job, error) {
	order, dir, err := m.syncOrder(request, options.Project)
	if err != nil {
		return Job{}, err
	}
	options.Project = Project{Dir: dir}
	settled := func(in preparation.Setting) ([]preparation.Outcome, bool, error) {
		return m.service.Synced(ctx, order, in.Project)
	}
	return m.submit(ctx, submission{kind: "sync", typed: request, checked: order, settled: settled}, options)
}

func (m *Manager) syncOrder(request SyncRequest, project Project) (preparation.SyncOrder, string, error) {
	dir, err := m.service.FindProject(project)
	if err != nil {
		return preparation.SyncOrder{}, "", err
	}
	order, err := preparation.ReadSyncOrder(request, dir)
	return order, dir, err
}

func (m *Manager) sync(ctx context.Context, run *worker.Run, order preparation.SyncOrder, in preparation.Setting) error {
	return m.service.Sync(ctx, order, in.Project, run, func(outcome preparation.Outcome) { run.Result(resultOf(outcome)) })
}
