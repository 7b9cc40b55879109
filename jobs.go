package mcpprep

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/kinds"
	"github.com/mcpprep/mcpprep/worker/fleet"
)

type (
	// JobOptions goes with every request that becomes a job.
	JobOptions = kinds.Options
	// JobFilter selects jobs. Its zero value selects all.
	JobFilter = kinds.Filter
	// Host is a member of a fleet.
	Host = fleet.Host
)

// Job returns the job with this key.
func (m *Manager) Job(ctx context.Context, key string) (Job, error) {
	return m.service.Job(ctx, key)
}

// Jobs returns the home's jobs and, with a queue, the fleet's, newest first.
func (m *Manager) Jobs(ctx context.Context, filter JobFilter) ([]Job, error) {
	return m.service.Jobs(ctx, filter)
}

// Wait returns the job once it has finished. If ctx ends first, the job goes
// on, and Wait returns it as it then stands, with ctx's error.
func (m *Manager) Wait(ctx context.Context, key string) (Job, error) {
	return m.Follow(ctx, key, nil, nil)
}

// Follow is Wait that meanwhile copies the job's log to log, and shows progress
// the job several times a second. Either may be nil.
func (m *Manager) Follow(ctx context.Context, key string, log io.Writer, progress func(Job)) (Job, error) {
	return m.service.Follow(ctx, key, log, progress)
}

// Log writes what a job's log holds so far.
func (m *Manager) Log(ctx context.Context, key string, w io.Writer) error {
	return m.service.Log(ctx, key, w)
}

// Cancel stops a job, and returns it once its children are gone. A finished job stays as it is.
func (m *Manager) Cancel(ctx context.Context, key string) (Job, error) {
	return m.service.Cancel(ctx, key)
}

// Hosts lists the queue's members by name.
func (m *Manager) Hosts(ctx context.Context) ([]Host, error) {
	queue, err := m.service.Connect(ctx, "")
	if err != nil {
		return nil, err
	}
	defer queue.Close()
	return queue.Hosts(ctx)
}

// ForgetHost takes a host that is down out of the fleet. Jobs that wait for it fail there.
func (m *Manager) ForgetHost(ctx context.Context, name string) error {
	queue, err := m.service.Connect(ctx, "")
	if err != nil {
		return err
	}
	defer queue.Close()
	return queue.Forget(ctx, name)
}

// WorkerOptions describes this host to its fleet.
type WorkerOptions struct {
	Name  string
	Pools []string
	// Secret verifies requests. It defaults to $MCPPREP_QUEUE_SECRET.
	Secret string
	// Concurrency is how many jobs run at once; $MCPPREP_SLOTS, or 4, if not set.
	Concurrency int
	// Cron says when to refresh whatever is due. Empty means never.
	Cron string
	// Drain is how long jobs in hand may take once the context ends; 10 minutes if not set.
	Drain time.Duration
	// Log defaults to slog's default.
	Log *slog.Logger
}

// ServeQueue runs the fleet's jobs in this home and process. When ctx ends it
// takes no more, and returns once those in hand have finished.
//
// Meanwhile it keeps MCPPREP_QUEUE and MCPPREP_QUEUE_SECRET out of the process's environment,
// where servers could get at them. Managers in this process still find them.
func (m *Manager) ServeQueue(ctx context.Context, options WorkerOptions) error {
	defer process.HideFleetKeys()()
	if err := m.service.Catalog.Check(ctx); err != nil {
		return err
	}
	queue, err := m.service.Connect(ctx, options.Secret)
	if err != nil {
		return err
	}
	defer queue.Close()
	return m.service.ServeQueue(ctx, queue, fleet.Member{
		Name: options.Name, Pools: options.Pools, Version: Version(), Concurrency: cmp.Or(options.Concurrency, m.service.Home.Slots),
		Drain: options.Drain, Cron: options.Cron, Log: cmp.Or(options.Log, slog.Default()),
	})
}
