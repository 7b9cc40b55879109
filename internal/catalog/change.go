package catalog

import (
	"cmp"
	"context"
	"database/sql"

	"github.com/mcpprep/mcpprep/internal/base/database"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/secret"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Change asks that a name take a definition, provided that nobody else got there first.
type Change struct {
	Scope      string
	Name       string
	Definition server.Definition
	// Spec is what the user typed. If empty, the entry keeps its spec while it keeps its package.
	Spec  string
	Cause server.Cause
	// Expected is the revision that the change was made from, or empty if the name was absent.
	Expected string
	// Access, unless zero, replaces the one in the entry's tracking.
	Access Access
	// Registry, unless zero, is where its packages come from now.
	Registry server.Registry
}

// Accept is the commit point of every change to a definition: a compare-and-swap.
// A name that already has the definition is no conflict, whatever was expected.
func (s *Store) Accept(ctx context.Context, change Change) (entry server.Entry, err error) {
	if err := change.validate(); err != nil {
		return server.Entry{}, err
	}
	err = s.write(ctx, func(tx *sql.Tx) error {
		if entry, err = s.swap(ctx, tx, change); err != nil || change.Access == (Access{}) && change.Registry.IsZero() {
			return err
		}
		_, err = editTracking(ctx, tx, entry, func(t *Tracking) {
			if t.Access = cmp.Or(change.Access, t.Access); !change.Registry.IsZero() {
				t.UseRegistry(change.Registry)
			}
		})
		return err
	})
	return entry, err
}

// Add creates an absent name.
func (s *Store) Add(ctx context.Context, scope, name string, definition server.Definition) (entry server.Entry, err error) {
	change := Change{Scope: scope, Name: name, Definition: definition, Cause: server.CauseAdd}
	if err := change.validate(); err != nil {
		return server.Entry{}, err
	}
	err = s.write(ctx, func(tx *sql.Tx) error {
		if entry, err = findEntry(ctx, tx, scope, name); err != nil {
			return err
		}
		if entry.Revision != "" {
			return nameTaken(entry)
		}
		entry, err = s.swap(ctx, tx, change)
		return err
	})
	return entry, err
}

// Configure patches a definition. An existing name needs its current revision,
// whole or as tables shorten it; an absent one is created, and needs none.
func (s *Store) Configure(ctx context.Context, scope, name string, patch []byte, expected string) (server.Entry, error) {
	current, err := s.Get(ctx, scope, name)
	if err != nil && (expected != "" || !fault.Is(err, fault.NotFound)) {
		return server.Entry{}, err
	}
	definition, err := server.Patch(current.Definition, patch)
	if err != nil {
		return server.Entry{}, err
	}
	if current.Revision != "" {
		if err := current.Expect(expected); err != nil {
			return server.Entry{}, err
		}
		name = current.Name
	}
	return s.Accept(ctx, Change{Scope: scope, Name: name, Definition: definition, Cause: server.CauseConfigure, Expected: current.Revision})
}

// SetEnabled says whether a server is offered. Its revision stays the same.
func (s *Store) SetEnabled(ctx context.Context, scope, name string, enabled bool) (server.Entry, error) {
	entry, err := s.edit(ctx, scope, name, func(tx *sql.Tx, entry server.Entry) error {
		_, err := tx.ExecContext(ctx, `UPDATE entries SET enabled = ? WHERE scope = ? AND name = ?`, enabled, scope, entry.Name)
		return err
	})
	entry.Enabled = enabled
	return entry, err
}

// Remove takes a name out, with its tracking, its publisher and its place in
// profiles, and returns what it was. Its history stays.
func (s *Store) Remove(ctx context.Context, scope, name string) (server.Entry, error) {
	return s.edit(ctx, scope, name, func(tx *sql.Tx, entry server.Entry) error {
		for _, statement := range []string{
			`DELETE FROM entries WHERE scope = ?1 AND name = ?2`,
			`DELETE FROM tracking WHERE scope = ?1 AND name = ?2`,
			`DELETE FROM publishers WHERE ?1 = '' AND name = ?2`,
			`UPDATE profiles SET servers = (SELECT json_group_array(value) FROM json_each(servers) WHERE value <> ?2)
			 WHERE NOT EXISTS (SELECT 1 FROM entries WHERE name = ?2)`,
		} {
			if _, err := tx.ExecContext(ctx, statement, scope, entry.Name); err != nil {
				return err
			}
		}
		return s.record(ctx, tx, entry, server.CauseRemove)
	})
}

// edit runs change on an existing entry. It looks first, so that a mistyped name creates no home.
func (s *Store) edit(ctx context.Context, scope, name string, change func(*sql.Tx, server.Entry) error) (server.Entry, error) {
	entry, err := s.Get(ctx, scope, name)
	if err != nil {
		return server.Entry{}, err
	}
	err = s.write(ctx, func(tx *sql.Tx) error {
		if entry, err = findEntry(ctx, tx, scope, entry.Name); err != nil {
			return err
		}
		if entry.Revision == "" {
			return UnknownServer(name)
		}
		return change(tx, entry)
	})
	return entry, err
}

func (c Change) validate() error { return cmp.Or(server.ValidateName(c.Name), c.Definition.Validate()) }

func (s *Store) swap(ctx context.Context, tx *sql.Tx, change Change) (server.Entry, error) {
	current, err := findEntry(ctx, tx, change.Scope, change.Name)
	if err != nil {
		return server.Entry{}, err
	}
	next := change.applyTo(current)
	switch {
	case current.Revision == next.Revision && current.Spec == next.Spec:
		return current, nil
	case current.Revision == next.Revision, current.Revision == change.Expected:
	case current.Revision == "":
		return server.Entry{}, fault.New(fault.Conflict, "revision-conflict", "%s was removed in the meantime", change.Name).
			WithHint("Add it again with mcpprep prepare SPEC.")
	case change.Expected == "":
		return server.Entry{}, nameTaken(current)
	default:
		return server.Entry{}, server.StaleRevision(current)
	}
	if err := change.admit(ctx, tx, current); err != nil {
		return server.Entry{}, err
	}
	_, err = tx.ExecContext(ctx, `INSERT OR REPLACE INTO entries (scope, name, revision, definition, spec, enabled) VALUES (?, ?, ?, ?, ?, ?)`,
		next.Scope, next.Name, next.Revision, encode(next.Definition), next.Spec, next.Enabled)
	if err != nil || current.Revision == next.Revision {
		return next, err
	}
	if _, err := editTracking(ctx, tx, next, func(t *Tracking) { t.follow(current, next, change.Cause, s.now()) }); err != nil {
		return server.Entry{}, err
	}
	if err := advanceImport(ctx, tx, next, change.Cause); err != nil {
		return server.Entry{}, err
	}
	return next, s.record(ctx, tx, next, change.Cause)
}

// admit holds what is new in a change to the rules that stored entries may break.
func (c Change) admit(ctx context.Context, q database.Querier, current server.Entry) error {
	if c.Cause == server.CauseAdd || c.Cause == server.CauseConfigure || c.Cause == server.CauseApply {
		if err := c.Definition.CheckSecrets(current.Definition); err != nil {
			return err
		}
	}
	if c.Cause == server.CauseAuto {
		tracked, err := first(database.Collect(ctx, q, scanTracked, selectTracked+`WHERE scope = ? AND e.name = ?`, c.Scope, c.Name))
		if err != nil || !tracked.WantsAuto() {
			return cmp.Or(err, NoLongerWanted())
		}
	}
	return checkSpelling(ctx, q, c.Scope, c.Name)
}

func (c Change) applyTo(current server.Entry) server.Entry {
	next := server.Entry{
		Scope: c.Scope, Name: c.Name, Spec: withoutPassword(c.Spec),
		Definition: c.Definition.Normalize(), Revision: c.Definition.Revision(),
		Enabled: current.Enabled || current.Revision == "",
	}
	if c.Spec == "" && current.Definition.HasPackageOf(next.Definition.Installation) {
		next.Spec = current.Spec
	}
	return next
}

func withoutPassword(spec string) string {
	if len(secret.URLPasswords(spec)) > 0 {
		return secret.RedactURLs(spec)
	}
	return spec
}

// encode returns the JSON of a record, all of whose parts have been validated.
func encode(record any) string { return string(rawjson.Must(record)) }

func nameTaken(entry server.Entry) error {
	return fault.New(fault.Conflict, "name-taken", "a server named %s already exists", entry.Name).
		WithHint("Choose another name, or change this one: mcpprep configure %s --expected-revision %s --definition JSON",
			entry.Name, digest.Short(entry.Revision))
}
