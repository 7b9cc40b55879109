// Package kinds turns requests into jobs. Each kind of job has a file, which says how its request
// is checked, when there is nothing to do, and how its goals reach the engine. The rest submits
// them here or to a fleet, serves a fleet's, and makes the round of what is due.
package kinds

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/jobs"
	"github.com/mcpprep/mcpprep/preparation"
	"github.com/mcpprep/mcpprep/preparation/goals"
	"github.com/mcpprep/mcpprep/worker"
	"github.com/mcpprep/mcpprep/worker/fleet"
)

// Kind is a request that can become a job. Its JSON is what the job's worker is given.
type Kind interface {
	// Kind is the job's kind, as the ledger and the queue have it.
	Kind() string
	// check refuses what is wrong whatever a home holds, and makes the request mean
	// the same in any directory. It returns what the job's key stands for.
	check() (signature any, err error)
	// names returns the servers or specs that the request names.
	names() []string
	// idle checks the request against a home, without the network. If there is nothing to do, it returns the results.
	idle(context.Context, *job) (results []jobs.Result, isIdle bool, err error)
	run(context.Context, *job) error
}

// all returns an empty request of each kind.
func all() []Kind {
	return []Kind{new(Prepare), new(Refresh), new(Update), new(Approve), new(Rollback), new(Sync), new(Discover), new(Adopt), new(Install)}
}

// Service has one home's jobs. It is safe for concurrent use.
type Service struct {
	launch.Launcher
	Runner *worker.Runner
}

// order is a job's payload.
type order struct {
	Request      Kind `json:"request"`
	ProjectNamed bool `json:"project_named,omitempty"`
	// Parcel is for a job that runs on another host.
	Parcel goals.Parcel `json:"parcel,omitzero"`
	// Trees is for a rollout's followers. Releases that don't know it pass it over.
	Trees trees `json:"trees,omitempty"`
	// Names are for listings, until the job has results.
	Names []string `json:"names,omitempty"`
	// BackTo turns a rollback into one to this host's own revision with that version.
	BackTo string `json:"back_to,omitempty"`
}

func readOrder(kind string, payload json.RawMessage) (order, error) {
	kinds := all()
	given := order{Request: kinds[slices.IndexFunc(kinds, func(k Kind) bool { return k.Kind() == kind })]}
	err := json.Unmarshal(payload, &given)
	return given, err
}

// job is what a kind works with. Before a job has started, it has no Run.
type job struct {
	goals.Decider
	*worker.Run
	backTo string
	// queue is nil unless the job came from a fleet.
	queue *fleet.Queue
	trees trees
	// sender is set for a job that came from another home.
	sender string
}

func (s Service) newJob(in preparation.Place, given order, run *worker.Run) *job {
	j := &job{Decider: goals.Decider{Launcher: s.Launcher, In: in, Parcel: given.Parcel}, Run: run, backTo: given.BackTo}
	if run != nil {
		j.Watch = run
	}
	return j
}

// Handlers returns the work of a detached worker, by kind.
func (s Service) Handlers() map[string]worker.Handler {
	return handlers(func(ctx context.Context, given order, run *worker.Run) error {
		return given.Request.run(ctx, s.newJob(preparation.Place{Project: run.Project, Named: given.ProjectNamed}, given, run))
	})
}

func handlers(work func(context.Context, order, *worker.Run) error) map[string]worker.Handler {
	table := map[string]worker.Handler{}
	for _, kind := range all() {
		table[kind.Kind()] = func(ctx context.Context, run *worker.Run) error {
			given, err := readOrder(kind.Kind(), run.Payload)
			if err != nil {
				return err
			}
			return work(ctx, given, run)
		}
	}
	return table
}

func (j *job) engine() guestEngine {
	return guestEngine{preparation.Engine{Launcher: j.Launcher, Sender: j.sender}, j}
}

// reach takes a goal to the engine, unless deciding it ended with err. name is for a goal that has none yet.
func (j *job) reach(ctx context.Context, name string, goal preparation.Goal, err error) jobs.Result {
	if err != nil {
		return jobs.Failure(cmp.Or(goal.Wanted.Name, name), "", err)
	}
	return j.engine().Reach(ctx, goal, j.Run)
}

// allIdle returns the goals' results if there is nothing to do for any.
func (j *job) allIdle(ctx context.Context, wanted []preparation.Goal) ([]jobs.Result, bool) {
	results := make([]jobs.Result, len(wanted))
	for i, goal := range wanted {
		var isIdle bool
		if results[i], isIdle = j.engine().Idle(ctx, goal); !isIdle {
			return nil, false
		}
	}
	return results, true
}

// buildsAtOnce bounds how many servers one job works on.
const buildsAtOnce = 4

// sideBySide calls do for each item, so many at a time, and returns when all are done.
func sideBySide[T any](atOnce int, items []T, do func(T)) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, item := range items {
		group.Go(func() error { do(item); return nil })
	}
	_ = group.Wait()
}
