package jobs

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/fault"
)

const maxWaiting = 256

// Launch finds a new job its worker, and returns the worker's pid. It must
// leave the job's LockPath locked. Others see the job only once it returns.
type Launch func(Job) (pid int, err error)

// Create records a queued job, or returns the one that the request already has.
// Of simultaneous callers with one key, just one has launch called; if that fails, the key stays free.
func (l *Ledger) Create(ctx context.Context, request Request, owner string, launch Launch) (Job, error) {
	return l.once(ctx, request, func(tx *sql.Tx, job Job, signature string) (err error) {
		if err := checkRoom(ctx, tx); err != nil {
			return err
		}
		job.Status, job.Owner = Queued, owner
		if job.PID, err = launch(job); err != nil {
			return err
		}
		return insert(ctx, tx, job, signature, request)
	})
}

// Record stores a job that had nothing to do as completed, or returns the one that the request already has.
func (l *Ledger) Record(ctx context.Context, request Request, owner string, results []Result) (Job, error) {
	return l.once(ctx, request, func(tx *sql.Tx, job Job, signature string) error {
		job.Status, job.Owner, request.Payload = Completed, owner, nil
		if err := insert(ctx, tx, job, signature, request); err != nil {
			return err
		}
		for _, result := range results {
			if err := insertResult(ctx, tx, job.ID, result); err != nil {
				return err
			}
		}
		return os.WriteFile(job.Log, []byte("Nothing to do.\n"), 0o600)
	})
}

// once calls create for a new key, and compares requests for a known one.
func (l *Ledger) once(ctx context.Context, request Request, create func(tx *sql.Tx, job Job, signature string) error) (Job, error) {
	key, signature, err := request.Identify()
	if err != nil {
		return Job{}, err
	}
	var job Job
	err = l.write(ctx, func(tx *sql.Tx) error {
		var same bool
		err := tx.QueryRowContext(ctx, "SELECT signature = ? AND (NOT (project_bound OR ?) OR project = ?) FROM jobs WHERE key = ?",
			signature, request.ProjectNamed, request.Project, key).Scan(&same)
		switch {
		case errors.Is(err, sql.ErrNoRows):
			if err = os.MkdirAll(l.LogDir(), 0o700); err == nil {
				stem := strings.ToLower(rand.Text())
				err = create(tx, Job{ID: key, stem: stem, Log: l.logPath(stem)}, signature)
			}
		case err == nil && !same:
			err = KeyConflict(key)
		}
		if err == nil {
			job, err = l.find(ctx, tx, key)
		}
		return err
	})
	return job, err
}

func checkRoom(ctx context.Context, tx *sql.Tx) error {
	var waiting int
	if err := tx.QueryRowContext(ctx, "SELECT count(*) FROM jobs WHERE status = ?", Queued).Scan(&waiting); err != nil {
		return err
	}
	if waiting >= maxWaiting {
		return fault.New(fault.Busy, "too-many-jobs", "%d jobs are already waiting, which is the limit", maxWaiting).
			WithHint("Let some finish, or cancel some; see them with: mcpprep jobs --status queued")
	}
	return nil
}

func insert(ctx context.Context, tx *sql.Tx, job Job, signature string, request Request) error {
	now := time.Now().UnixMilli()
	_, err := tx.ExecContext(ctx, `
		INSERT INTO jobs (key, kind, signature, project, project_bound, owner, pid, status, stem, created_at, updated_at, payload)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		job.ID, request.Kind, signature, request.Project, request.ProjectNamed, job.Owner, job.PID, job.Status, job.stem,
		now, now, []byte(request.Payload))
	return err
}
