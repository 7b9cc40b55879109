package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/filelock"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/jobs"
)

const defaultSlots = 4

// Config sets up a Runner.
type Config struct {
	// Home is an absolute path.
	Home string
	// Executable is a program that calls Main. If it is empty or gone, this one is used.
	Executable string
	// Slots is how many of the home's jobs work at once; 4 if not set.
	Slots int
}

// Runner submits, watches and cancels one home's jobs. It is safe for concurrent use.
type Runner struct {
	config Config
	ledger *jobs.Ledger
}

// New touches nothing on disk.
func New(config Config) *Runner {
	if config.Slots <= 0 {
		config.Slots = defaultSlots
	}
	return &Runner{config: config, ledger: jobs.NewLedger(config.Home)}
}

// Close releases the ledger. Jobs go on.
func (r *Runner) Close() error { return r.ledger.Close() }

// Submit starts a detached worker for the request, unless its key already has a job.
func (r *Runner) Submit(ctx context.Context, request jobs.Request) (jobs.Job, error) {
	executable, err := r.executable()
	if err != nil {
		return jobs.Job{}, err
	}
	job, err := r.create(ctx, request, "", func(job jobs.Job) (int, error) { return r.detach(executable, job) })
	if err != nil {
		return jobs.Job{}, err
	}
	return r.observe(ctx, job)
}

// Record stores a job that has nothing to do as completed, with no process, unless its key already has a job.
func (r *Runner) Record(ctx context.Context, request jobs.Request, results []jobs.Result) (jobs.Job, error) {
	job, err := r.ledger.Record(ctx, request, "", results)
	if err != nil {
		return jobs.Job{}, err
	}
	return r.observe(ctx, job)
}

// create doesn't let dead workers' jobs fill the queue.
func (r *Runner) create(ctx context.Context, request jobs.Request, owner string, launch jobs.Launch) (jobs.Job, error) {
	job, err := r.ledger.Create(ctx, request, owner, launch)
	if !fault.HasReason(err, "too-many-jobs") {
		return job, err
	}
	if err := r.settle(ctx); err != nil {
		return jobs.Job{}, err
	}
	return r.ledger.Create(ctx, request, owner, launch)
}

// executable falls back on this very program, since an upgrade may delete the configured one under a long-lived caller.
func (r *Runner) executable() (string, error) {
	switch _, err := exec.LookPath(r.config.Executable); {
	case err != nil && mainCalled.Load():
		return process.Self()
	case r.config.Executable == "":
		return "", fault.New(fault.Unsupported, "no-worker", "this program can't start workers").
			WithHint("Call mcpprep.WorkerMain() first in main, or name an mcpprep binary as the Manager's executable.")
	}
	return r.config.Executable, nil
}

// detach starts a job's worker in a session of its own, and hands it the job's lock.
func (r *Runner) detach(executable string, job jobs.Job) (pid int, err error) {
	lock, err := filelock.Try(r.ledger.LockPath(job), filelock.Exclusive)
	if err != nil {
		return 0, err
	}
	defer lock.Close()
	log, err := os.OpenFile(job.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, errors.Join(err, os.Remove(lock.Name()))
	}
	defer log.Close()

	worker := exec.Command(executable, workerMarker, r.config.Home, strconv.Itoa(r.config.Slots), job.ID)
	if executable != r.config.Executable {
		worker.Args[0] = os.Args[0]
	}
	worker.Env = process.WithoutFleetKeys(os.Environ())
	worker.Stderr = log // for the Go runtime's last words
	worker.ExtraFiles = []*os.File{lock}
	worker.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := worker.Start(); err != nil {
		return 0, errors.Join(fmt.Errorf("starting a worker: %w", err), os.Remove(lock.Name()), os.Remove(job.Log))
	}
	go func() { _ = worker.Wait() }() // a long-lived caller must leave no zombies
	return worker.Process.Pid, nil
}
