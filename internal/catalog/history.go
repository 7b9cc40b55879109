package catalog

import (
	"context"
	"database/sql"
	"slices"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
)

const selectRevisions = `SELECT scope, name, h.revision, h.definition, h.spec, coalesce(e.enabled, 0), sequence, cause, time
	FROM history h LEFT JOIN entries e USING (scope, name) WHERE `

// History returns every revision that a name has had, newest first. It outlives the name's removal.
func (s *Store) History(ctx context.Context, scope, name string) ([]server.Entry, error) {
	history, err := list(ctx, s, scanHistory, selectRevisions+`scope = ? AND name = ? ORDER BY sequence DESC`, scope, name)
	if err == nil && len(history) == 0 {
		return nil, UnknownServer(name)
	}
	return history, err
}

// HistoryFrom is History of the name as a project sees it or, if it is gone, as the project last saw it.
func (s *Store) HistoryFrom(ctx context.Context, project, name string) ([]server.Entry, error) {
	entry, err := s.Lookup(ctx, project, name)
	if err == nil {
		return s.History(ctx, entry.Scope, entry.Name)
	}
	if !fault.Is(err, fault.NotFound) {
		return nil, err
	}
	for _, scope := range []string{project, ""} {
		if history, err := s.History(ctx, scope, name); !fault.Is(err, fault.NotFound) {
			return history, err
		}
	}
	return nil, err
}

// RollbackTarget returns the revision to go back to: the one named by to, a
// version, a digest or a unique prefix of one, or else the previous one. Like undo,
// rolling back twice goes back two steps; it never returns to what was just left.
func (s *Store) RollbackTarget(ctx context.Context, scope, name, to string) (server.Entry, error) {
	history, err := s.History(ctx, scope, name)
	if err != nil {
		return server.Entry{}, err
	}
	if to != "" {
		hasVersion := func(row server.Entry) bool {
			release := row.Definition.Release()
			return row.Definition.Version() == to || release != "" && strings.TrimPrefix(release, "v") == strings.TrimPrefix(to, "v")
		}
		if i := slices.IndexFunc(history, hasVersion); i >= 0 {
			return history[i], nil
		}
		return findRevision(history, to)
	}
	steps := undoSteps(history)
	if len(steps) < 2 {
		return server.Entry{}, fault.New(fault.NotFound, "no-earlier-revision", "%s has no earlier revision", name).
			WithHint("mcpprep history %s lists its revisions; --to chooses any of them.", name)
	}
	return steps[len(steps)-2], nil
}

// WayBack returns a name's current revision, and then the ones that rollback after rollback would reach.
func (s *Store) WayBack(ctx context.Context, scope, name string) ([]server.Entry, error) {
	history, err := s.History(ctx, scope, name)
	steps := undoSteps(history)
	slices.Reverse(steps)
	return steps, err
}

// undoSteps returns the revisions that led to the current one, oldest first, without those that were rolled back.
func undoSteps(history []server.Entry) []server.Entry {
	var steps []server.Entry
	for _, row := range slices.Backward(history) {
		if row.Cause == server.CauseRemove {
			steps = nil
			continue
		}
		for i := len(steps) - 1; i >= 0 && row.Cause == server.CauseRollback; i-- {
			if steps[i].Revision == row.Revision {
				steps = steps[:i]
				break
			}
		}
		steps = append(steps, row)
	}
	return steps
}

func findRevision(history []server.Entry, prefix string) (server.Entry, error) {
	name, digits := history[0].Name, strings.ToLower(digest.Hex(prefix))
	var found server.Entry
	for _, row := range history {
		switch {
		case digits == "" || !strings.HasPrefix(digest.Hex(row.Revision), digits):
		case found.Revision == "":
			found = row
		case found.Revision != row.Revision:
			return server.Entry{}, fault.New(fault.Invalid, "ambiguous-revision", "several revisions of %s start with %q", name, prefix).
				WithHint("Give more of it; mcpprep history %s lists them.", name)
		}
	}
	if found.Revision == "" {
		return server.Entry{}, fault.New(fault.NotFound, "unknown-revision", "%s never had the version or revision %q", name, prefix).
			WithHint("mcpprep history %s lists its revisions.", name)
	}
	return found, nil
}

func (s *Store) record(ctx context.Context, tx *sql.Tx, entry server.Entry, cause server.Cause) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO history (scope, name, revision, definition, spec, cause, time) VALUES (?, ?, ?, ?, ?, ?, ?)`,
		entry.Scope, entry.Name, entry.Revision, encode(entry.Definition), entry.Spec, cause, s.now().Unix())
	return err
}

func scanHistory(rows *sql.Rows) (entry server.Entry, err error) {
	var definition []byte
	var seconds int64
	err = rows.Scan(&entry.Scope, &entry.Name, &entry.Revision, &definition, &entry.Spec, &entry.Enabled, &entry.Sequence, &entry.Cause, &seconds)
	if err != nil {
		return server.Entry{}, err
	}
	entry.Time = time.Unix(seconds, 0).UTC()
	entry.Definition, err = storedDefinition(entry.Name, definition)
	return entry, err
}
