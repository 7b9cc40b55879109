package jobs

import (
	"context"
	"database/sql"
	"path/filepath"
	"sync"

	"github.com/mcpprep/mcpprep/internal/base/database"
	"github.com/mcpprep/mcpprep/internal/base/disk"
)

// Each way of listing has an index that ends in seq, so none slows as jobs pile up.
const firstSchema = `
CREATE TABLE jobs (
	seq           INTEGER PRIMARY KEY,
	key           TEXT NOT NULL UNIQUE,
	kind          TEXT NOT NULL,
	signature     TEXT NOT NULL,
	project       TEXT NOT NULL,
	project_bound INTEGER NOT NULL,
	owner         TEXT NOT NULL,
	attempt       INTEGER NOT NULL DEFAULT 1,
	pid           INTEGER NOT NULL,
	status        TEXT NOT NULL,
	step          TEXT NOT NULL DEFAULT '',
	stem          TEXT NOT NULL,
	created_at    INTEGER NOT NULL,
	updated_at    INTEGER NOT NULL,
	error         BLOB,
	output        BLOB,
	payload       BLOB
) STRICT;
CREATE INDEX jobs_by_status ON jobs (status);
CREATE INDEX jobs_by_project ON jobs (project);
CREATE INDEX jobs_by_project_status ON jobs (project, status);
CREATE TABLE results (
	seq      INTEGER PRIMARY KEY,
	job      INTEGER NOT NULL REFERENCES jobs,
	document TEXT NOT NULL
) STRICT;
CREATE INDEX results_by_job ON results (job);`

// Ledger is one home's record of jobs. It is safe for concurrent use, by any number of processes.
type Ledger struct {
	home string

	mu     sync.Mutex
	writer *sql.DB
	// committing keeps a transaction with the setting made for it.
	committing sync.Mutex
}

// NewLedger touches nothing: the first write creates the database.
func NewLedger(home string) *Ledger { return &Ledger{home: home} }

// Close releases the database. The ledger opens it again if it is used afterwards.
func (l *Ledger) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.writer == nil {
		return nil
	}
	err := l.writer.Close()
	l.writer = nil
	return err
}

// LogDir is the directory of all jobs' logs.
func (l *Ledger) LogDir() string { return filepath.Join(l.home, "logs") }

// LockDir is the directory of all jobs' locks.
func (l *Ledger) LockDir() string { return filepath.Join(l.home, "locks", "jobs") }

// LockPath is the file that a job's worker keeps locked for as long as it lives.
func (l *Ledger) LockPath(job Job) string { return filepath.Join(l.LockDir(), job.stem) }

func (l *Ledger) logPath(stem string) string { return filepath.Join(l.LogDir(), stem+".log") }

func (l *Ledger) schema() database.Schema {
	return database.Schema{Path: filepath.Join(l.home, "jobs.db"), WAL: true, Migrations: []string{firstSchema}}
}

// write commits a change that survives a power cut.
func (l *Ledger) write(ctx context.Context, change func(*sql.Tx) error) error {
	return l.commit(ctx, "FULL", change)
}

// note commits progress without waiting for the disk. It survives the death
// of this process, and the next write makes it as durable as itself.
func (l *Ledger) note(ctx context.Context, change func(*sql.Tx) error) error {
	return l.commit(ctx, "NORMAL", change)
}

func (l *Ledger) commit(ctx context.Context, synchronous string, change func(*sql.Tx) error) error {
	db, err := l.openWriter(ctx)
	if err != nil {
		return err
	}
	l.committing.Lock()
	defer l.committing.Unlock()
	if _, err := db.ExecContext(ctx, "PRAGMA synchronous = "+synchronous); err != nil {
		return database.Explain(err)
	}
	return database.Transact(ctx, db, change)
}

func (l *Ledger) openWriter(ctx context.Context) (*sql.DB, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.writer == nil {
		db, err := database.Open(ctx, l.schema())
		if err != nil {
			return nil, err
		}
		// Goroutines then queue for the connection instead of sleeping in SQLite's busy handler.
		db.SetMaxOpenConns(1)
		l.writer = db
	}
	return l.writer, nil
}

// read skips query in a home without jobs. It keeps no connection of its own,
// since one opened on a full disk would never see later changes.
func (l *Ledger) read(ctx context.Context, query func(*sql.DB) error) error {
	l.mu.Lock()
	db := l.writer
	l.mu.Unlock()
	if db != nil {
		return database.Explain(query(db))
	}
	db, err := database.OpenExisting(ctx, l.schema())
	if err != nil {
		return disk.IgnoreMissing(err)
	}
	defer db.Close()
	return database.Explain(query(db))
}
