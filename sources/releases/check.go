package releases

import (
	"context"
	"time"

	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/catalog"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/sources"
)

// retryInterval is how soon a look is repeated that failed for a passing reason.
const retryInterval = time.Hour

// Checker looks for newer releases. It is safe for concurrent use.
type Checker struct {
	Catalog *catalog.Store
	// Lookup finds the release that a package's recipe selects.
	Lookup func(context.Context, server.Recipe) (installations.Release, error)
	// Withheld, if set, is told of a newer release that the installer's own settings keep back.
	Withheld func(version string)
	// Finder captures repositories, directories and bundles anew.
	Finder sources.Finder
	Now    func() time.Time
	// Daily makes a look count as the day's. One that the user asks for must not put off auto's turn.
	Daily bool
}

// Candidate is a server's definition with a newer release in it.
type Candidate struct {
	Release    catalog.Release
	Definition server.Definition
}

// Finding is what a look found, and the server with that noted in its tracking.
type Finding struct {
	Server catalog.Tracked
	// Newest is nil if the server has the newest release within its range.
	Newest *Candidate
}

// Look asks a server's source what is new, and notes the answer or the failure.
func (c Checker) Look(ctx context.Context, tracked catalog.Tracked) (Finding, error) {
	newest, outOfRange, failure := c.ask(ctx, tracked)
	if ctx.Err() != nil {
		return Finding{}, context.Cause(ctx)
	}
	now := c.Now().UTC().Truncate(time.Second)
	noted, err := c.Catalog.EditTracking(ctx, tracked.Scope, tracked.Name, func(current server.Entry, t *catalog.Tracking) {
		if current.Revision != tracked.Revision {
			return // The answer is about a definition that is gone.
		}
		rest := catalog.CheckInterval
		if failure == nil {
			note(t, newest, outOfRange, now)
		} else if t.Error = fault.From(failure); t.Error.Retryable {
			rest = retryInterval
		}
		if c.Daily {
			t.DueAt = now.Add(rest)
		}
	})
	if failure != nil {
		return Finding{}, failure
	}
	tracked.Tracking = noted.Tracking
	return Finding{Server: tracked, Newest: newest}, err
}

func note(t *catalog.Tracking, newest *Candidate, outOfRange string, now time.Time) {
	known := t.Newer
	t.CheckedAt, t.OutOfRange, t.Newer = now, outOfRange, nil
	if newest == nil {
		t.Held = nil // Its publisher withdrew it.
	} else {
		if newest.Release.Published.IsZero() {
			newest.Release.Published = now
			if known != nil && known.Version == newest.Release.Version {
				newest.Release.Published = known.Published
			}
		}
		t.Newer = &newest.Release
	}
	// A release's own failure is still news; that of an earlier look is not.
	if newest == nil || !t.HasFailed(newest.Release.Version) {
		t.Error = nil
	}
}

func (c Checker) ask(ctx context.Context, server catalog.Tracked) (newest *Candidate, outOfRange string, err error) {
	if server.Definition.Installation.Source != "" {
		newest, err = c.recapture(ctx, server)
		return newest, "", err
	}
	within := Range(server)
	if newest, err = c.find(ctx, server, within, ""); err != nil || within == "" || within == "latest" {
		return newest, "", err
	}
	// What lies outside the range is only for the user's information, so failing to learn it fails nothing.
	latest, _ := c.find(ctx, server, "", "")
	if latest != nil && (newest == nil || newest.Definition.OlderThan(latest.Release.Version)) {
		outOfRange = latest.Release.Version
	}
	return newest, outOfRange, nil
}

// recapture compares a server with what its repository, directory or bundle holds today.
func (c Checker) recapture(ctx context.Context, server catalog.Tracked) (*Candidate, error) {
	spec, err := sources.ParseSpec(server.Spec)
	if err != nil {
		return nil, err
	}
	found, err := c.Finder.Recall(server.Tracking.Access, spec).Follow(ctx, spec, server.Definition)
	if err != nil {
		return nil, err
	}
	if !found.Continues(server.Definition) {
		return nil, fault.New(fault.Failed, "source-changed", "%s now holds another server than %s", spec, server.Name).
			WithHint("See what it holds with mcpprep discover, or stop looking: mcpprep track %s off", server.Name)
	}
	return newer(server, found.Over(server.Definition), time.Time{}), nil
}

// Unattended returns the release that auto may try now: the newest or, while that
// is too young, the newest that is old enough, so that a package released every
// day still gets updated. Without one, it says what is in the way.
func (c Checker) Unattended(ctx context.Context, found Finding) (candidate *Candidate, obstacle string) {
	tracking, now := found.Server.Tracking, c.Now()
	if obstacle = obstacleTo(tracking, found.Newest.Release, now); obstacle == "" {
		return found.Newest, ""
	}
	if tracking.RolledBack || !tooYoung(tracking, found.Newest.Release, now) || found.Server.Definition.Installation.Source != "" {
		return nil, obstacle
	}
	// Not every ecosystem can look back in time. Those simply wait.
	older, _ := c.find(ctx, found.Server, Range(found.Server), now.Add(-tracking.MinAge()).UTC().Format(time.RFC3339))
	if older == nil || older.Release.Published.IsZero() || obstacleTo(tracking, older.Release, now) != "" {
		return nil, obstacle
	}
	return older, ""
}

func (c Checker) find(ctx context.Context, server catalog.Tracked, within, before string) (*Candidate, error) {
	query := *server.Definition.Installation
	query.Version, query.Before, query.Lock = within, before, ""
	release, err := c.Lookup(ctx, query)
	if err != nil {
		return nil, err
	}
	if release.Withheld != "" && c.Withheld != nil && server.Definition.OlderThan(release.Withheld) {
		c.Withheld(release.Withheld)
	}
	// The lock and the date described the old release's dependencies.
	definition := server.Definition.Normalize()
	definition.Installation.Version, definition.Installation.Before, definition.Installation.Lock = release.Version, "", ""
	return newer(server, definition, release.Published), nil
}

func newer(server catalog.Tracked, definition server.Definition, published time.Time) *Candidate {
	if !server.Definition.OlderThan(definition.Release()) {
		return nil
	}
	return &Candidate{catalog.Release{Version: definition.Release(), Published: published.UTC().Truncate(time.Second)}, definition}
}
