package goals

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/catalog"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/jobs"
	"github.com/mcpprep/mcpprep/preparation"
	"github.com/mcpprep/mcpprep/preparation/install"
	"github.com/mcpprep/mcpprep/sources"
	"github.com/mcpprep/mcpprep/sources/releases"
)

// UpdateRequest asks for newer releases.
type UpdateRequest struct {
	// Names are the servers. With none, it means all that nobody has pinned.
	Names []string `json:"names,omitempty"`
	// Check only notes what is newer.
	Check bool `json:"check,omitempty"`
	// Due is the unattended daily look, at the servers of every scope whose turn it is.
	Due bool `json:"due,omitempty"`
	// StepTimeout bounds each install or index step; zero means 30 minutes.
	StepTimeout time.Duration `json:"step_timeout,omitempty"`
}

// ToUpdate returns the servers that a request is about. It uses no network.
func (d Decider) ToUpdate(ctx context.Context, request UpdateRequest) ([]catalog.Tracked, error) {
	if request.Due {
		all, err := d.Catalog.AllTracked(ctx)
		return slices.DeleteFunc(all, func(tracked catalog.Tracked) bool { return !releases.Due(tracked, time.Now()) }), err
	}
	entries, err := d.Catalog.Select(ctx, d.In.Project, server.Selection{Names: request.Names})
	servers := make([]catalog.Tracked, len(entries))
	for i := 0; i < len(entries) && err == nil; i++ {
		servers[i], err = d.Catalog.Tracked(ctx, entries[i].Scope, entries[i].Name)
	}
	return slices.DeleteFunc(servers, func(tracked catalog.Tracked) bool {
		return len(request.Names) == 0 && (!tracked.Enabled || releases.Unfollowable(tracked) != "")
	}), err
}

// Update looks at a server's source. It returns the goal of the release to take, or else the server's result.
func (d Decider) Update(ctx context.Context, request UpdateRequest, tracked catalog.Tracked) (_ *preparation.Goal, result jobs.Result) {
	everyServer := len(request.Names) == 0 && !request.Due
	if why := releases.Unfollowable(tracked); why != "" {
		return nil, d.unchanged(ctx, tracked, "has no releases to look for: "+why)
	}
	if everyServer && tracked.Tracking.Mode == catalog.Off {
		return nil, d.unchanged(ctx, tracked, "tracking is off")
	}
	checker := d.checker(request, tracked)
	var warnings []string
	checker.Withheld = func(version string) {
		warnings = []string{version + " is published, but is too recent for before or min-release-age in npm's settings"}
	}
	defer func() { result.Warnings = warnings }()
	found, err := checker.Look(ctx, tracked)
	if err != nil {
		return nil, jobs.Failure(tracked.Name, tracked.Definition.Version(), err)
	}
	tracked = found.Server
	if found.Newest == nil {
		return nil, d.upToDate(ctx, request, tracked)
	}
	next, obstacle := found.Newest, ""
	switch {
	case request.Check, request.Due && tracked.Tracking.Mode != catalog.Auto:
		next = nil
	case request.Due:
		next, obstacle = checker.Unattended(ctx, found)
	case everyServer && releases.Pinned(tracked) != "":
		next, obstacle = nil, releases.Pinned(tracked)
	}
	// A pool's followers go where its first host went.
	if next != nil && len(request.Names) == 0 && len(d.Parcel.Pins) == 0 {
		history, err := d.Catalog.History(ctx, tracked.Scope, tracked.Name)
		if err != nil {
			return nil, jobs.Failure(tracked.Name, tracked.Definition.Version(), err)
		}
		if releases.RolledBackFrom(history, next.Release.Version) {
			next, obstacle = nil, "you rolled back from "+next.Release.Version
		}
	}
	if next == nil {
		return nil, d.available(ctx, tracked, obstacle)
	}
	goal := d.change(tracked.Entry, next.Definition, server.CauseUpdate)
	if goal.StepTimeout = request.StepTimeout; request.Due {
		goal.Cause, goal.Unattended, goal.Gate.Review = server.CauseAuto, true, true
		if age := tracked.Tracking.MinAge(); age > 0 {
			goal.Cutoff = time.Now().Add(-age)
		}
	}
	return &goal, jobs.Result{}
}

func (d Decider) checker(request UpdateRequest, tracked catalog.Tracked) releases.Checker {
	entry := tracked.Entry
	lookup := func(ctx context.Context, recipe server.Recipe) (installations.Release, error) {
		if release, known := d.Parcel.recall(tracked, recipe); known {
			return release, nil
		}
		registry, err := d.RegistryOf(ctx, entry)
		if err != nil {
			return installations.Release{}, err
		}
		installer := installations.Installer{Store: d.Store, Log: d.Watch.Log(), LookupWith: d.ProgramInUse(ctx, entry).Runtime, Registry: registry}
		release, err := installer.Lookup(ctx, recipe)
		return release, install.BlameRegistry(err, entry, registry)
	}
	finder := sources.Finder{Store: d.Store, Log: d.Watch.Log()}
	return releases.Checker{Catalog: d.Catalog, Lookup: lookup, Finder: finder, Now: time.Now, Daily: request.Due}
}

func (d Decider) upToDate(ctx context.Context, request UpdateRequest, tracked catalog.Tracked) jobs.Result {
	if tracked.Tracking.RolledBack && !request.Check && !request.Due {
		if err := d.Catalog.Note(ctx, tracked.Entry, func(t *catalog.Tracking) { t.RolledBack = false }); err != nil {
			return jobs.Failure(tracked.Name, tracked.Definition.Version(), err)
		}
	}
	if beyond := tracked.Tracking.OutOfRange; beyond != "" {
		return d.unchanged(ctx, tracked, "the newest within "+releases.Range(tracked)+"; "+beyond+" is outside it")
	}
	return d.unchanged(ctx, tracked, "up to date")
}

func (d Decider) available(ctx context.Context, tracked catalog.Tracked, obstacle string) jobs.Result {
	summary := tracked.Tracking.Newer.Version + " is available"
	if obstacle != "" {
		summary += ", but " + obstacle
	}
	next := "mcpprep update " + tracked.Name
	result := d.unchanged(ctx, tracked, summary+"; to take it now: "+next)
	result.Next = next
	return result
}

func (d Decider) unchanged(ctx context.Context, tracked catalog.Tracked, summary string) jobs.Result {
	_, state := d.Plan(ctx, tracked.Entry, cmp.Or(tracked.Scope, d.In.Project))
	return jobs.Result{Name: tracked.Name, Outcome: jobs.OutcomeUnchanged, Version: state.Version, Generation: state.Generation, Summary: summary}
}
