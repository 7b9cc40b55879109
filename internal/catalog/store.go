package catalog

import (
	"context"
	"database/sql"
	"path/filepath"
	"sync"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/database"
	"github.com/mcpprep/mcpprep/internal/base/disk"
)

const firstSchema = `
CREATE TABLE entries (
	scope TEXT NOT NULL, name TEXT NOT NULL,
	revision TEXT NOT NULL, definition TEXT NOT NULL, spec TEXT NOT NULL,
	enabled INTEGER NOT NULL DEFAULT 1,
	PRIMARY KEY (scope, name)
) WITHOUT ROWID;
CREATE TABLE history (
	sequence INTEGER PRIMARY KEY, scope TEXT NOT NULL, name TEXT NOT NULL,
	revision TEXT NOT NULL, definition TEXT NOT NULL, spec TEXT NOT NULL,
	cause TEXT NOT NULL, time INTEGER NOT NULL
);
CREATE INDEX history_by_entry ON history (scope, name, sequence);
CREATE TABLE profiles (name TEXT PRIMARY KEY, servers TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE tracking (
	scope TEXT NOT NULL, name TEXT NOT NULL, record TEXT NOT NULL,
	PRIMARY KEY (scope, name)
) WITHOUT ROWID;
CREATE TABLE publishers (
	publisher TEXT NOT NULL, server TEXT NOT NULL, name TEXT NOT NULL UNIQUE, record TEXT NOT NULL,
	PRIMARY KEY (publisher, server)
) WITHOUT ROWID;`

// Store is a home's catalog. It is safe for concurrent use, by processes too.
type Store struct {
	schema database.Schema
	now    func() time.Time

	mutex sync.Mutex
	db    *sql.DB
}

// Open returns the catalog in home. It touches nothing: the first write creates
// the database, and until then every read finds an empty catalog.
func Open(home string) *Store {
	// A rollback journal, unlike WAL, can be read from a read-only home or a full disk.
	schema := database.Schema{Path: filepath.Join(home, "catalog.db"), Migrations: []string{firstSchema}}
	return &Store{schema: schema, now: time.Now}
}

// Close releases the database. A later call opens it again.
func (s *Store) Close() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	db := s.db
	if s.db = nil; db == nil {
		return nil
	}
	return db.Close()
}

// Check refuses a catalog that is damaged or from a newer release. Every other
// method does the same, so only work that starts elsewhere in the home needs it.
func (s *Store) Check(ctx context.Context) error {
	return s.read(ctx, func(database.Querier) error { return nil })
}

// Damage returns the catalog's file and, if that is damaged, how.
func (s *Store) Damage(ctx context.Context) (path, complaint string) {
	return s.schema.Path, database.Damage(ctx, s.schema)
}

// read calls look, unless there is no catalog yet.
func (s *Store) read(ctx context.Context, look func(database.Querier) error) error {
	db, err := s.connect(ctx, database.OpenExisting)
	if err != nil {
		return disk.IgnoreMissing(err)
	}
	return database.Explain(look(db))
}

func (s *Store) write(ctx context.Context, change func(*sql.Tx) error) error {
	db, err := s.connect(ctx, database.Open)
	if err != nil {
		return err
	}
	return database.Transact(ctx, db, change)
}

func (s *Store) connect(ctx context.Context, open func(context.Context, database.Schema) (*sql.DB, error)) (*sql.DB, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var err error
	if s.db == nil {
		s.db, err = open(ctx, s.schema)
	}
	return s.db, err
}

// list is database.Collect outside a transaction. Its result is never nil, so that it prints as [].
func list[T any](ctx context.Context, s *Store, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	all := []T{}
	err := s.read(ctx, func(q database.Querier) error {
		found, err := database.Collect(ctx, q, scan, query, args...)
		all = append(all, found...)
		return err
	})
	return all, err
}

// first returns a query's first row, or the zero value.
func first[T any](rows []T, err error) (row T, _ error) {
	if len(rows) > 0 {
		row = rows[0]
	}
	return row, err
}
