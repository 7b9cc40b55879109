package releases

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/catalog"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/sources"
)

// Unfollowable says why a server has no releases to follow, or returns "" if it has.
func Unfollowable(server catalog.Tracked) string {
	_, fromPackage := askedFor(server.Entry)
	switch recipe := server.Definition.Installation; {
	case server.Definition.IsRemote():
		return "it runs elsewhere"
	case recipe == nil:
		return "it is a plain command"
	case recipe.Source != "" && !sources.IsSpec(server.Spec):
		return "where its source came from is not on record"
	case recipe.Type == "oci" && !fromPackage && server.Tracking.Range == "":
		// Digests have no order, so the latest tag may well be a step back.
		return "its image's tag is not on record; track --range TAG names one"
	case !recipe.Exact():
		return "it has no version until it is prepared"
	}
	return ""
}

// Due reports whether the daily look at a server should happen now.
func Due(server catalog.Tracked, now time.Time) bool {
	mode, dueAt := server.Tracking.Mode, server.Tracking.DueAt
	// A time further off than any that is ever set comes from a clock that was wrong.
	if mode == catalog.Off || dueAt.After(now) && dueAt.Sub(now) <= catalog.CheckInterval {
		return false
	}
	if !server.Enabled || Unfollowable(server) != "" {
		return false
	}
	return mode == catalog.Auto || worthNoting(server.Entry)
}

// worthNoting leaves out an image, which can only be looked at by pulling it,
// and a directory on this machine, whose every edit is no news to its author.
func worthNoting(entry server.Entry) bool {
	spec, _ := sources.ParseSpec(entry.Spec)
	recipe := entry.Definition.Installation
	return recipe.Type != "oci" && (recipe.Source == "" || spec.Kind != sources.Local)
}

// Pinned says who chose a server's version, where an update of all servers
// should respect that. Naming the server, or tracking it with auto, overrides it.
func Pinned(server catalog.Tracked) string {
	asked, ok := askedFor(server.Entry)
	switch {
	case server.Tracking.Mode == catalog.Auto:
	case server.Tracking.Mode == catalog.Off:
		return "tracking is off"
	case server.Scope != "":
		return "the project's lock file sets its version"
	case server.Publisher != "" && server.Publisher != catalog.ImportPublisher:
		return server.Publisher + " sets its version"
	case ok && asked.Exact() && server.Tracking.Range == "":
		return "you asked for an exact version"
	}
	return ""
}

// Range returns the range or tag that updates stay within; "" means the latest.
// An exact version is only where the server started.
func Range(server catalog.Tracked) string {
	if asked, ok := askedFor(server.Entry); ok && !asked.Exact() && server.Tracking.Range == "" {
		return asked.Version
	}
	return server.Tracking.Range
}

func askedFor(entry server.Entry) (server.Recipe, bool) {
	spec, _ := sources.ParseSpec(entry.Spec) // a malformed one is empty, and has no recipe
	return spec.Recipe()
}

// RolledBackFrom reports whether a name last left a release by a rollback. Its history is newest first.
func RolledBackFrom(history []server.Entry, release string) bool {
	last := slices.IndexFunc(history, func(row server.Entry) bool {
		return row.Cause == server.CauseRemove || row.Definition.Release() == release
	})
	return last > 0 && history[last-1].Cause == server.CauseRollback
}

// StillWanted reports whether an unattended update that was decided for a server as it was suits the server as it is.
func StillWanted(was, is catalog.Tracked) bool {
	return is.WantsAuto() && Range(is) == Range(was) && is.Tracking.MinAge() <= was.Tracking.MinAge()
}

// obstacleTo says why auto must leave a release alone for now, or returns "".
func obstacleTo(tracking catalog.Tracking, release catalog.Release, now time.Time) string {
	switch {
	case tracking.RolledBack:
		return "the rollback holds until you update"
	case tracking.HasFailed(release.Version):
		return "it failed before"
	case tracking.Held != nil && tracking.Held.Reason == catalog.NeedsAccess && tracking.Held.Version == release.Version:
		return "it is held for want of access"
	case tooYoung(tracking, release, now):
		return fmt.Sprintf("it is too young until %s", release.Published.Add(tracking.MinAge()).UTC().Format(time.RFC3339))
	}
	return ""
}

func tooYoung(tracking catalog.Tracking, release catalog.Release, now time.Time) bool {
	return tracking.MinAge() > 0 && now.Sub(release.Published) < tracking.MinAge()
}

// Note is what status tells of a server's updates.
type Note struct {
	Mode      catalog.Mode `json:"mode"`
	CheckedAt time.Time    `json:"checked_at,omitzero"`
	// Available is the newest version within the range, and OutOfRange a newer one beyond it.
	Available  string `json:"available,omitempty"`
	OutOfRange string `json:"out_of_range,omitempty"`
	// Waiting says why auto hasn't taken what is available.
	Waiting string        `json:"waiting,omitempty"`
	Held    *catalog.Held `json:"held,omitempty"`
	// Review is PUBLISHER/SERVER if a publisher's change waits for review.
	Review string `json:"review,omitempty"`
	// Error is why the last look or update failed.
	Error *fault.Error `json:"error,omitempty"`
}

// NoteOf returns nil where there is nothing to tell.
func NoteOf(server catalog.Tracked, now time.Time) *Note {
	t := server.Tracking
	note := Note{Mode: t.Mode, CheckedAt: t.CheckedAt, OutOfRange: t.OutOfRange, Held: t.Held, Error: t.Error}
	if t.Newer != nil {
		note.Available = t.Newer.Version
	}
	if t.Newer != nil && t.Mode == catalog.Auto {
		note.Waiting = obstacleTo(t, *t.Newer, now)
	}
	if server.NeedsReview {
		note.Review = server.Publisher + "/" + server.Server
	}
	if note == (Note{Mode: catalog.Check}) {
		return nil
	}
	return &note
}

// Settings are a user's choices for one server. What is nil stays as it is.
type Settings struct {
	Mode catalog.Mode
	// MinAge is how old a release must be before auto takes it.
	MinAge *time.Duration
	// Range is the range or tag to stay within. Empty goes back to that of the server's spec.
	Range *string
}

// Set stores a server's settings, and makes its next look due at once.
func Set(ctx context.Context, store *catalog.Store, tracked catalog.Tracked, settings Settings) (catalog.Tracked, error) {
	mode, err := catalog.ParseMode(string(settings.Mode))
	if err != nil {
		return catalog.Tracked{}, err
	}
	settings.Mode = mode
	if err := settings.check(tracked); err != nil {
		return catalog.Tracked{}, err
	}
	return store.EditTracking(ctx, tracked.Scope, tracked.Name, func(_ server.Entry, t *catalog.Tracking) {
		t.Mode, t.DueAt = mode, time.Time{}
		if settings.MinAge != nil {
			t.MinAgeSec = int64(*settings.MinAge / time.Second)
		}
		newRange := settings.Range != nil && *settings.Range != t.Range
		if newRange {
			t.Range = *settings.Range
		}
		if newRange || mode == catalog.Off {
			t.Newer, t.OutOfRange, t.Held, t.Error = nil, "", nil, nil
		}
	})
}

func (s Settings) check(server catalog.Tracked) error {
	if s.Range != nil {
		server.Tracking.Range = *s.Range
	}
	// A recipe that is still to be pinned will have releases once it is prepared.
	recipe := server.Definition.Installation
	if why := Unfollowable(server); why != "" && s.Mode != catalog.Off && (recipe == nil || recipe.Exact()) {
		return fault.New(fault.Unsupported, "no-releases", "%s has no releases to track: %s", server.Name, why).
			WithHint("mcpprep tracks servers that it prepared from a spec.")
	}
	if s.MinAge != nil && *s.MinAge < 0 {
		return fault.New(fault.Invalid, "invalid-duration", "the minimum age is negative").WithHint("Give one such as 72h, or 0 for no wait.")
	}
	if s.Range == nil || *s.Range == "" {
		return nil
	}
	if recipe == nil || recipe.Source != "" {
		return fault.New(fault.Invalid, "invalid-range", "%s is not a published package, so it takes no range", server.Name).
			WithHint("Leave --range out.")
	}
	ranged := *recipe
	ranged.Version = *s.Range
	return ranged.Validate()
}
