package catalog

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/database"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
)

const selectEntries = `SELECT scope, name, revision, definition, spec, enabled FROM entries `

// Lookup finds a name in the project's scope, then in the user's. The project
// may be empty. PUBLISHER/SERVER finds a publisher's definition.
func (s *Store) Lookup(ctx context.Context, project, name string) (server.Entry, error) {
	query, args := selectEntries+`WHERE scope IN (?, '') AND name = ? ORDER BY scope DESC`, []any{project, name}
	if publisher, serverName, ok := strings.Cut(name, "/"); ok {
		query = selectEntries + `WHERE scope = '' AND name = (SELECT name FROM publishers WHERE publisher = ? AND server = ?)`
		args = []any{publisher, serverName}
	} else if err := server.ValidateName(name); err != nil {
		return server.Entry{}, err
	}
	entry, err := first(list(ctx, s, scanEntry, query, args...))
	if err == nil && entry.Name == "" {
		return server.Entry{}, s.Unknown(ctx, project, name)
	}
	return entry, err
}

// Get finds a name in exactly one scope.
func (s *Store) Get(ctx context.Context, scope, name string) (server.Entry, error) {
	entry, err := s.Lookup(ctx, scope, name)
	if err == nil && entry.Scope != scope {
		return server.Entry{}, UnknownServer(name)
	}
	return entry, err
}

// List returns, by name, what Lookup finds from a project: its entries, and those of the user's that they don't hide.
func (s *Store) List(ctx context.Context, project string) ([]server.Entry, error) {
	return list(ctx, s, scanEntry, selectEntries+
		`WHERE scope = ?1 OR scope = '' AND name NOT IN (SELECT name FROM entries WHERE scope = ?1) ORDER BY name`, project)
}

// All returns the entries of every scope, the user's first.
func (s *Store) All(ctx context.Context) ([]server.Entry, error) {
	return list(ctx, s, scanEntry, selectEntries+`ORDER BY scope, name`)
}

// findEntry returns the zero Entry for an absent name.
func findEntry(ctx context.Context, q database.Querier, scope, name string) (server.Entry, error) {
	return first(database.Collect(ctx, q, scanEntry, selectEntries+`WHERE scope = ? AND name = ?`, scope, name))
}

func scanEntry(rows *sql.Rows) (entry server.Entry, err error) {
	var definition []byte
	if err := rows.Scan(&entry.Scope, &entry.Name, &entry.Revision, &definition, &entry.Spec, &entry.Enabled); err != nil {
		return server.Entry{}, err
	}
	entry.Definition, err = storedDefinition(entry.Name, definition)
	return entry, err
}

// storedDefinition refuses fields that a later release added: a server must not start without part of its definition.
func storedDefinition(name string, data []byte) (server.Definition, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	var definition server.Definition
	if err := decoder.Decode(&definition); err != nil {
		return server.Definition{}, fault.New(fault.Unsupported, "newer-home", "the definition of %s was written by a newer mcpprep (%w)", name, err).
			WithHint("Upgrade mcpprep, or choose another home with --home.")
	}
	return definition.Normalize(), nil
}

// UnknownServer is the error for a name that the catalog lacks.
func UnknownServer(name string) error {
	return fault.New(fault.NotFound, "unknown-server", "no server is named %q", name).
		WithHint("mcpprep catalog lists the names; mcpprep prepare SPEC adds one, and mcpprep sync those in a lock file.")
}

// Unknown is UnknownServer that also asks after a similar name that the project sees.
func (s *Store) Unknown(ctx context.Context, project, name string) error {
	scanName := func(rows *sql.Rows) (name string, err error) {
		err = rows.Scan(&name)
		return name, err
	}
	names, _ := list(ctx, s, scanName, `SELECT name FROM entries WHERE scope IN (?, '') ORDER BY name`, project)
	unknown := fault.From(UnknownServer(name))
	unknown.Message += text.DidYouMean(name, names)
	return unknown
}

// CheckSpelling refuses a new name that differs only in letter case from one in
// its scope: on macOS the two would share their data. Every change does the
// same, so only work that comes before a change needs it.
func (s *Store) CheckSpelling(ctx context.Context, scope, name string) error {
	return s.read(ctx, func(q database.Querier) error { return checkSpelling(ctx, q, scope, name) })
}

func checkSpelling(ctx context.Context, q database.Querier, scope, name string) error {
	alike, err := database.Collect(ctx, q, scanEntry, selectEntries+`WHERE scope = ? AND name = ? COLLATE NOCASE`, scope, name)
	if err != nil || len(alike) == 0 || slices.ContainsFunc(alike, func(entry server.Entry) bool { return entry.Name == name }) {
		return err
	}
	return fault.New(fault.Conflict, "name-taken", "a server named %s already exists, and %s differs only in letter case", alike[0].Name, name).
		WithHint("Write %s if you mean that server, or choose another name.", alike[0].Name)
}

// Select returns a selection's entries as a project sees them, in order and once each.
func (s *Store) Select(ctx context.Context, project string, selection server.Selection) ([]server.Entry, error) {
	entries, err := s.SelectAny(ctx, project, selection)
	if i := slices.IndexFunc(entries, func(entry server.Entry) bool { return entry.Revision == "" }); i >= 0 {
		return nil, s.Unknown(ctx, project, entries[i].Name)
	}
	return entries, err
}

// SelectAny is Select, but gives an unknown name an entry with no revision.
func (s *Store) SelectAny(ctx context.Context, project string, selection server.Selection) ([]server.Entry, error) {
	if selection.IsAll() {
		return s.List(ctx, project)
	}
	names := selection.Names
	if selection.Profile != "" {
		profile, err := s.Profile(ctx, selection.Profile)
		if err != nil {
			return nil, err
		}
		names = slices.Concat(profile.Servers, names)
	}
	names, err := server.Distinct(names)
	if err != nil {
		return nil, err
	}
	entries := []server.Entry{}
	for _, name := range names {
		entry, err := s.Lookup(ctx, project, name)
		if fault.Is(err, fault.NotFound) {
			entry.Name = name
		} else if err != nil {
			return nil, err
		}
		// PUBLISHER/SERVER is a second way to write a name.
		if !slices.ContainsFunc(entries, func(other server.Entry) bool { return other.Name == entry.Name }) {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// Enabled returns the entries that a project sees and that are offered there.
func (s *Store) Enabled(ctx context.Context, project string) ([]server.Entry, error) {
	entries, err := s.List(ctx, project)
	return slices.DeleteFunc(entries, func(entry server.Entry) bool {
		return !entry.Enabled
	}), err
}

// Preparable names the enabled servers, but for those that keep an index if there is no project.
func (s *Store) Preparable(ctx context.Context, project string) (names []string, err error) {
	entries, err := s.Enabled(ctx, project)
	for _, entry := range entries {
		if project != "" || !entry.Definition.IsIndexed() {
			names = append(names, entry.Name)
		}
	}
	return names, err
}
