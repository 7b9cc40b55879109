package catalog

import (
	"context"
	"database/sql"

	"github.com/mcpprep/mcpprep/internal/server"
)

// RecentChange is a row of a name's history, with the release that it had before and after.
type RecentChange struct {
	server.Entry
	Version string `json:"version"`
	// PreviousVersion is empty for a new name.
	PreviousVersion string `json:"previous_version,omitempty"`
}

// Recent returns the latest changes to the user's servers and the project's, newest first.
func (s *Store) Recent(ctx context.Context, project string, limit int) ([]RecentChange, error) {
	changes, err := list(ctx, s, func(rows *sql.Rows) (RecentChange, error) {
		entry, err := scanHistory(rows)
		return RecentChange{Entry: entry, Version: entry.Definition.Release()}, err
	}, selectRevisions+`scope IN (?, '') ORDER BY sequence DESC LIMIT ?`, project, limit)
	if err != nil {
		return nil, err
	}
	for i, change := range changes {
		before, err := first(list(ctx, s, scanHistory, selectRevisions+`scope = ? AND name = ? AND sequence < ? ORDER BY sequence DESC LIMIT 1`,
			change.Scope, change.Name, change.Sequence))
		if err != nil {
			return nil, err
		}
		if before.Cause != server.CauseRemove {
			changes[i].PreviousVersion = before.Definition.Release()
		}
	}
	return changes, nil
}
