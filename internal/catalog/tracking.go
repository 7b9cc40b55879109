package catalog

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/database"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Mode says what becomes of something newer than the accepted definition.
type Mode string

// The modes.
const (
	Off   Mode = "off"   // it is not looked for
	Check Mode = "check" // it is noted
	Auto  Mode = "auto"  // it is taken, where that is safe
)

// ParseMode reads a mode as a user types it.
func ParseMode(word string) (Mode, error) {
	mode := Mode(strings.ToLower(word))
	if mode != Off && mode != Check && mode != Auto {
		return "", fault.New(fault.Invalid, "invalid-mode", "%q is not a way of tracking", word).WithHint("Use off, check or auto.")
	}
	return mode, nil
}

const (
	defaultMinAge = 72 * time.Hour
	// CheckInterval is just under a day, so that a nightly run never finds itself a moment early.
	CheckInterval = 23*time.Hour + 30*time.Minute
)

// Tracking is how an entry follows its source, and what the last look found.
type Tracking struct {
	Mode Mode `json:"mode"`
	// MinAgeSec is how old a release must be before auto takes it.
	MinAgeSec int64 `json:"min_age_sec"`
	// Range replaces the range or tag in the entry's spec.
	Range     string    `json:"range,omitempty"`
	CheckedAt time.Time `json:"checked_at,omitzero"`
	// DueAt is when the next unattended look may happen. Zero means at once.
	DueAt  time.Time `json:"due_at,omitzero"`
	Access Access    `json:"access,omitzero"`
	// Registry is where the entry's packages come from. No other is asked.
	Registry server.Registry `json:"registry,omitzero"`
	// Locked is the last revision whose own settings the person put in the project's lock file.
	Locked string `json:"locked,omitempty"`

	// Newer is the newest release within the range, if it is newer than the entry's.
	Newer *Release `json:"newer,omitempty"`
	// OutOfRange is a still newer version that the range leaves out.
	OutOfRange string `json:"out_of_range,omitempty"`
	Held       *Held  `json:"held,omitempty"`
	// HeldTools has what was held since a person last chose a release.
	HeldTools Sightings `json:"held_tools,omitempty"`
	// ListedTools has what checks saw the server list, other than its pinned tools.
	ListedTools Sightings `json:"listed_tools,omitempty"`
	// Failed lists the versions that auto won't try again.
	Failed []string `json:"failed,omitempty"`
	// RolledBack keeps auto from undoing a rollback. It lasts until the user updates.
	RolledBack bool `json:"rolled_back,omitempty"`
	// Error is why the last look or update failed.
	Error *fault.Error `json:"error,omitempty"`
}

// Sightings are the digests of the last two different lists of tools that a person may
// have read. With two, nobody can tell which an approval means.
type Sightings []string

// Add notes one more.
func (s *Sightings) Add(toolsDigest string) {
	others := s.Without(toolsDigest)
	*s = append(others[max(0, len(others)-1):], toolsDigest)
}

// Without returns the others.
func (s Sightings) Without(toolsDigest string) Sightings {
	return slices.DeleteFunc(slices.Clone(s), func(seen string) bool { return seen == toolsDigest })
}

// Access is how the user said to reach a source. It holds no secret value.
type Access struct {
	// Spec is the source that it was given for. No other may be sent its token.
	Spec     string `json:"spec"`
	Registry string `json:"registry,omitempty"`
	TokenEnv string `json:"token_env,omitempty"`
}

// Release is a version that an entry could move to.
type Release struct {
	Version string `json:"version"`
	// Published is when it came out or, where the source doesn't say, when it was first seen.
	Published time.Time `json:"published"`
}

// Held is an unattended update that waits for approval.
type Held struct {
	Version    string            `json:"version"`
	Definition server.Definition `json:"definition"`
	Reason     HoldReason        `json:"reason"`
	// ToolsDigest covers the tools that approving would pin.
	ToolsDigest string              `json:"tools_digest"`
	Changes     []server.ToolChange `json:"changes,omitempty"`
	// Files are the user's, in the generation that the update would leave behind.
	Files []string `json:"files,omitempty"`
}

// HoldReason says why an update waits for a person.
type HoldReason string

// The reasons for a hold.
const (
	ToolsChanged HoldReason = "tools-changed" // a tool was added, removed or changed
	ToolsUnknown HoldReason = "tools-unknown" // the accepted definition was never probed, so there is nothing to compare with
	UserData     HoldReason = "user-data"     // the server keeps files beside its code
	NoSnapshot   HoldReason = "no-snapshot"   // its data can't be copied
	NeedsAccess  HoldReason = "needs-access"  // it can't be built or started without the user's rights
)

// Explain puts the reason in words.
func (r HoldReason) Explain() string {
	switch r {
	case ToolsUnknown:
		return "the tools in use were never pinned, so there is nothing to compare with"
	case NoSnapshot:
		return "its data is too large to copy or can't be read, so there would be no way back"
	case NeedsAccess:
		return "it needs access that an unattended update doesn't get, so it is untried"
	case UserData:
		return "the server keeps files beside its code"
	}
	return "its tools changed"
}

// Tracked is an entry with its tracking.
type Tracked struct {
	server.Entry
	Tracking Tracking `json:"tracking"`
	// Publisher and Server are set if a publisher supplies the entry, and NeedsReview if its change is waiting.
	Publisher   string `json:"publisher,omitempty"`
	Server      string `json:"server,omitempty"`
	NeedsReview bool   `json:"needs_review,omitempty"`
}

// MinAge is how old a release must be before auto takes it.
func (t Tracking) MinAge() time.Duration { return time.Duration(t.MinAgeSec) * time.Second }

// HasFailed reports whether a version was tried unattended, and failed.
func (t Tracking) HasFailed(version string) bool { return slices.Contains(t.Failed, version) }

// WantsAuto reports whether an unattended update may switch the entry.
func (t Tracked) WantsAuto() bool {
	return t.Enabled && t.Tracking.Mode == Auto && !t.Tracking.RolledBack
}

// NoLongerWanted is the error of an unattended update whose terms changed while it was built.
func NoLongerWanted() error {
	return fault.New(fault.Conflict, "no-longer-wanted", "how the server is tracked has changed meanwhile")
}

const selectTracked = `SELECT scope, e.name, revision, definition, spec, enabled, coalesce(t.record, '{}'),
	coalesce(publisher, ''), coalesce(server, ''), p.record -> 'incoming' IS NOT NULL
	FROM entries e LEFT JOIN tracking t USING (scope, name) LEFT JOIN publishers p ON scope = '' AND p.name = e.name `

// Tracked returns one entry with its tracking.
func (s *Store) Tracked(ctx context.Context, scope, name string) (Tracked, error) {
	tracked, err := first(list(ctx, s, scanTracked, selectTracked+`WHERE scope = ? AND e.name = ?`, scope, name))
	if err == nil && tracked.Name == "" {
		return Tracked{}, UnknownServer(name)
	}
	return tracked, err
}

// AllTracked is All, with each entry's tracking.
func (s *Store) AllTracked(ctx context.Context) ([]Tracked, error) {
	return list(ctx, s, scanTracked, selectTracked+`ORDER BY scope, e.name`)
}

// EditTracking changes an entry's tracking in one transaction. change sees the entry as it stands then.
func (s *Store) EditTracking(ctx context.Context, scope, name string, change func(server.Entry, *Tracking)) (tracked Tracked, err error) {
	_, err = s.edit(ctx, scope, name, func(tx *sql.Tx, entry server.Entry) error {
		tracked, err = editTracking(ctx, tx, entry, func(tracking *Tracking) { change(entry, tracking) })
		return err
	})
	return tracked, err
}

// Note records what was learned about a definition, unless the name has another by now.
func (s *Store) Note(ctx context.Context, about server.Entry, change func(*Tracking)) error {
	_, err := s.EditTracking(ctx, about.Scope, about.Name, func(current server.Entry, t *Tracking) {
		if current.Revision == about.Revision {
			change(t)
		}
	})
	return err
}

func editTracking(ctx context.Context, tx *sql.Tx, entry server.Entry, change func(*Tracking)) (Tracked, error) {
	tracked, err := first(database.Collect(ctx, tx, scanTracked, selectTracked+`WHERE scope = ? AND e.name = ?`, entry.Scope, entry.Name))
	if err != nil {
		return Tracked{}, err
	}
	if held := tracked.Tracking.Held; held != nil { // The change may drop it, or put another in its place.
		tracked.Tracking.HeldTools.Add(held.ToolsDigest)
	}
	change(&tracked.Tracking)
	_, err = tx.ExecContext(ctx, `INSERT OR REPLACE INTO tracking (scope, name, record) VALUES (?, ?, ?)`, entry.Scope, entry.Name, encode(tracked.Tracking))
	return tracked, err
}

// UseRegistry records where the entry's packages come from, and forgets what another registry said.
func (t *Tracking) UseRegistry(registry server.Registry) {
	if !t.Registry.IsZero() && !t.Registry.Equal(registry) {
		t.Newer, t.OutOfRange, t.Held, t.Failed, t.Error = nil, "", nil, nil, nil
	}
	t.Registry = registry
}

// follow keeps tracking true to a new definition. It runs in the swap's own
// transaction, so that no crash can separate a rollback from its hold.
func (t *Tracking) follow(before, after server.Entry, cause server.Cause, now time.Time) {
	if before.Revision == "" {
		t.DueAt = now.Add(CheckInterval).UTC().Truncate(time.Second)
	} else if t.Held != nil && after.Definition.OlderThan(t.Held.Version) {
		t.DueAt = time.Time{} // What was held came from the old definition, so build it again.
	}
	t.Held, t.ListedTools, t.Error = nil, nil, nil
	if cause != server.CauseAuto && after.Definition.Release() != before.Definition.Release() {
		t.HeldTools = nil
	}
	if cause == server.CauseRollback {
		t.RolledBack = true
	} else if after.Definition.Release() != before.Definition.Release() {
		t.RolledBack = false
	}
	if cause != server.CauseAuto && cause != server.CauseRollback {
		t.Failed = nil // The user's change may be what they lacked.
	}
	if after.Spec != before.Spec && cause != server.CauseRollback {
		t.Range = ""
	}
	replaced := !before.Definition.HasPackageOf(after.Definition.Installation)
	if was, is := before.Definition.Installation, after.Definition.Installation; was == nil || is == nil || was.Type != is.Type {
		t.Registry = server.Registry{}
	}
	if replaced || t.Newer != nil && !after.Definition.OlderThan(t.Newer.Version) {
		t.Newer = nil
	}
	if replaced || !after.Definition.OlderThan(t.OutOfRange) {
		t.OutOfRange = ""
	}
}

func scanTracked(rows *sql.Rows) (t Tracked, err error) {
	var definition, record []byte
	if err := rows.Scan(&t.Scope, &t.Name, &t.Revision, &definition, &t.Spec, &t.Enabled, &record, &t.Publisher, &t.Server, &t.NeedsReview); err != nil {
		return Tracked{}, err
	}
	t.Tracking = Tracking{Mode: Check, MinAgeSec: int64(defaultMinAge / time.Second)}
	if err := json.Unmarshal(record, &t.Tracking); err != nil {
		return Tracked{}, err
	}
	t.Definition, err = storedDefinition(t.Name, definition)
	return t, err
}
