package mcpprep

import (
	"context"

	"github.com/mcpprep/mcpprep/internal/catalog"
	"github.com/mcpprep/mcpprep/internal/kinds"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation/goals"
	"github.com/mcpprep/mcpprep/preparation/lockfile"
	"github.com/mcpprep/mcpprep/preparation/packing"
	"github.com/mcpprep/mcpprep/sources/releases"
)

type (
	// PrepareRequest names the servers to make ready, and how.
	PrepareRequest = goals.PrepareRequest
	// OfferChange is the part of a PrepareRequest that says how clients are offered a server.
	OfferChange = goals.OfferChange
	// ConfineChange is the part of a PrepareRequest that confines a server.
	ConfineChange = goals.ConfineChange
	// RefreshRequest names the servers to build again, and how.
	RefreshRequest = goals.RefreshRequest
	// DueRequest adjusts RefreshDue.
	DueRequest = kinds.DueRequest
	// UpdateRequest names the servers to move to newer releases.
	UpdateRequest = goals.UpdateRequest
	// TrackingMode is off, check or auto.
	TrackingMode = catalog.Mode
	// TrackingSettings say how a server follows its source.
	TrackingSettings = releases.Settings
	// Tracked is an entry with its tracking.
	Tracked = catalog.Tracked
	// UpdateNote is what a State tells of a server's updates.
	UpdateNote = releases.Note
	// LockRequest says what to write into a project's mcpprep.lock.
	LockRequest = lockfile.Request
	// Locked describes a project's mcpprep.lock.
	Locked = lockfile.Locked
	// PackRequest says what to write into a pack.
	PackRequest = packing.Request
	// Packed describes a pack that was written.
	Packed = packing.Packed
	// SyncRequest says how to apply a project's mcpprep.lock.
	SyncRequest = goals.SyncRequest
	// Tracking is how an entry follows its source, and what the last look found.
	Tracking = catalog.Tracking
	// SourceAccess is how the user said to reach a source.
	SourceAccess = catalog.Access
	// PackageRegistry says where a server's packages come from.
	PackageRegistry = server.Registry
	// Release is a version that an entry could move to.
	Release = catalog.Release
	// Held is an unattended update that passed its probe and waits for approval.
	Held = catalog.Held
	// Sightings are the digests of the last lists of tools that waited for approval.
	Sightings = catalog.Sightings
	// RollbackRequest says where a name is to go back to.
	RollbackRequest = goals.RollbackRequest
	// RolledBack is an entry as a rollback left it, and what that undid.
	RolledBack = kinds.RolledBack
	// HoldReason says why an update waits for a person.
	HoldReason = catalog.HoldReason
)

// The ways of tracking.
const (
	TrackOff   = catalog.Off
	TrackCheck = catalog.Check
	TrackAuto  = catalog.Auto
)

// The reasons for a hold.
const (
	HoldToolsChanged = catalog.ToolsChanged
	HoldToolsUnknown = catalog.ToolsUnknown
	HoldNoSnapshot   = catalog.NoSnapshot
	HoldUserData     = catalog.UserData
)

// Prepare submits a job that makes servers ready, and returns without waiting for it.
func (m *Manager) Prepare(ctx context.Context, request PrepareRequest, options JobOptions) (Job, error) {
	return m.service.Submit(ctx, new(kinds.Prepare(request)), options)
}

// Refresh submits a job that builds new generations, and returns without waiting for it.
func (m *Manager) Refresh(ctx context.Context, request RefreshRequest, options JobOptions) (Job, error) {
	return m.service.Submit(ctx, new(kinds.Refresh(request)), options)
}

// RefreshDue makes the daily check of tracked servers, refreshes each stale index in
// every known project, and returns the jobs that it started. It starts none if
// nothing is due, or while another RefreshDue runs.
//
// A job that fails is no error, and an index that keeps failing is left to rest.
func (m *Manager) RefreshDue(ctx context.Context, request DueRequest) ([]Job, error) {
	return m.service.RefreshDue(ctx, request)
}

// Update submits a job that looks for newer releases and, unless it only checks, switches to those that pass their probe.
func (m *Manager) Update(ctx context.Context, request UpdateRequest, options JobOptions) (Job, error) {
	return m.service.Submit(ctx, new(kinds.Update(request)), options)
}

// Approve submits a job that accepts a server's held update or, if none is held, approves the tools that it lists now.
// It refuses where one list of tools has taken another's place, since either may be the one that was read.
func (m *Manager) Approve(ctx context.Context, name string, options JobOptions) (Job, error) {
	return m.service.Submit(ctx, &kinds.Approve{Name: name}, options)
}

// ApproveExpected is Approve of only the tools whose digest is expected, or starts with it.
func (m *Manager) ApproveExpected(ctx context.Context, name, expected string, options JobOptions) (Job, error) {
	return m.service.Submit(ctx, &kinds.Approve{Name: name, Expected: &expected}, options)
}

// Rollback gives a name an earlier revision: the one named by to, or else the previous one. It uses no network.
func (m *Manager) Rollback(ctx context.Context, name, to string, project Project) (Entry, error) {
	done, err := m.RollbackWith(ctx, RollbackRequest{Name: name, To: to}, project)
	return done.Entry, err
}

// RollbackWith is Rollback with every option, and says what it undid.
func (m *Manager) RollbackWith(ctx context.Context, request RollbackRequest, project Project) (RolledBack, error) {
	dir, err := m.service.FindProject(project)
	if err != nil {
		return RolledBack{}, err
	}
	return m.service.RollBack(ctx, request, dir)
}

// SubmitRollback is Rollback as a job, which can have a key and run on a fleet.
// In a rollout, the other hosts go to the version that the first one went to.
func (m *Manager) SubmitRollback(ctx context.Context, name, to string, options JobOptions) (Job, error) {
	return m.SubmitRollbackWith(ctx, RollbackRequest{Name: name, To: to}, options)
}

// SubmitRollbackWith is SubmitRollback with every option.
func (m *Manager) SubmitRollbackWith(ctx context.Context, request RollbackRequest, options JobOptions) (Job, error) {
	return m.service.Submit(ctx, new(kinds.Rollback(request)), options)
}

// Track sets how a server follows its source. The next refresh of what is due looks at it.
func (m *Manager) Track(ctx context.Context, name string, settings TrackingSettings, project Project) (Tracked, error) {
	server, err := m.Tracking(ctx, name, project)
	if err != nil {
		return Tracked{}, err
	}
	return releases.Set(ctx, m.service.Catalog, server, settings)
}

// TrackAll is Track of every server that has releases, and returns why it left each other one alone.
// Auto leaves those whose version somebody chose. Without a mode, each keeps its own.
func (m *Manager) TrackAll(ctx context.Context, settings TrackingSettings, project Project) (servers []Tracked, left map[string]string, err error) {
	entries, err := m.Catalog(ctx, project)
	if err != nil {
		return nil, nil, err
	}
	return releases.SetAll(ctx, m.service.Catalog, entries, settings)
}

// Tracking returns how a server follows its source, and what the last look found.
func (m *Manager) Tracking(ctx context.Context, name string, project Project) (Tracked, error) {
	entry, err := m.Show(ctx, name, project)
	if err != nil {
		return Tracked{}, err
	}
	return m.service.Catalog.Tracked(ctx, entry.Scope, entry.Name)
}

// Lock records prepared servers in a project's mcpprep.lock.
func (m *Manager) Lock(ctx context.Context, request LockRequest, project Project) (Locked, error) {
	dir, err := m.service.FindProject(project)
	if err != nil {
		return Locked{}, err
	}
	return lockfile.Lock(ctx, m.service.Launcher, request, dir)
}

// Pack writes prepared servers into one file, which Prepare takes as a target and Sync as its From.
func (m *Manager) Pack(ctx context.Context, request PackRequest, project Project) (Packed, error) {
	dir, err := m.service.FindProject(project)
	if err != nil {
		return Packed{}, err
	}
	return packing.Pack(ctx, m.service.Launcher, request, dir)
}

// PreviewSync returns the entries that Sync would give the project. It runs nothing.
func (m *Manager) PreviewSync(project Project) ([]Entry, error) {
	file, dir, err := m.lockFile(project)
	if err != nil {
		return nil, err
	}
	return file.HideSecrets(context.Background(), m.service.Launcher, dir).Entries(dir)
}

// Sync submits a job that builds what a project's mcpprep.lock holds, and returns without waiting for it.
func (m *Manager) Sync(ctx context.Context, request SyncRequest, options JobOptions) (Job, error) {
	file, dir, err := m.lockFile(options.Project)
	if err != nil {
		return Job{}, err
	}
	if options.On == "" {
		file, err = file.StoreSecrets(ctx, m.service.Launcher, dir)
	} else {
		err = file.CheckShareable()
	}
	if err != nil {
		return Job{}, err
	}
	options.Project = Project{Dir: dir}
	return m.service.Submit(ctx, &kinds.Sync{SyncRequest: request, File: file}, options)
}

func (m *Manager) lockFile(project Project) (file lockfile.File, dir string, err error) {
	if dir, err = m.service.FindProject(project); err == nil {
		file, err = lockfile.Read(dir)
	}
	return file, dir, err
}
