package preparation

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/mcpprep/mcpprep/internal/fault"
	"github.com/mcpprep/mcpprep/preparation/indexes"
	"github.com/mcpprep/mcpprep/preparation/launch"
	"github.com/mcpprep/mcpprep/preparation/manifest"
	"github.com/mcpprep/mcpprep/preparation/probe"
	"github.com/mcpprep/mcpprep/sources/catalog"
)

// Task asks that one name run one definition.
type Task struct {
	// Wanted holds the scope, name, definition and spec. Its recipe may still need pinning.
	Wanted catalog.Entry
	// Current is the entry as the task found it, or zero for a new name. The switch fails if it has changed since.
	Current catalog.Entry
	Cause   catalog.Cause
	// Project is the one at hand. Unless ProjectNamed, a changed definition indexes it only if it has no other.
	Project      string
	ProjectNamed bool

	// Runtime names the interpreter to use, now and in later tasks.
	Runtime  string
	Settings indexes.Settings
	// StepTimeout bounds each install or index step; zero means 30 minutes.
	StepTimeout time.Duration
	NoProbe     bool
	// Reprobe probes a server that is ready, to pin its tools anew.
	Reprobe bool
	// Rebuild makes a new generation of the index or, without one, of the installation.
	// FromScratch keeps the indexer from seeing the previous index.
	Rebuild, FromScratch bool
	// Unattended keeps the runtime in use rather than take one from a PATH that no person set.
	Unattended bool

	// trustFiles skips the look at every installed file that lets prepare repair damage.
	trustFiles bool
	// again returns the command line that asked for the task, with more flags, for hints.
	again func(flags ...string) string
}

// Observer watches a task. A job's worker.Run is one.
type Observer interface {
	// Step is told pin, install, index, probe or publish.
	Step(name string)
	Log() io.Writer
	// BindProject is called when the work turns out to depend on the project.
	BindProject()
}

// Prepare carries a task through: it builds aside, proves, and switches last.
func (s *Service) Prepare(ctx context.Context, task Task, observer Observer) Outcome {
	candidate, err := s.Stage(ctx, task, observer)
	defer candidate.Release()
	return candidate.conclude(ctx, err)
}

// conclude publishes and switches, unless the work so far ended with err.
func (c *Candidate) conclude(ctx context.Context, err error) Outcome {
	if err == nil {
		err = c.Publish()
	}
	if err == nil {
		err = c.Switch(ctx)
	}
	return c.Outcome(err)
}

// Stage builds and proves a task's definition without touching what is in use.
// It returns a candidate even with an error; the caller releases it.
func (s *Service) Stage(ctx context.Context, task Task, observer Observer) (*Candidate, error) {
	c := &Candidate{Entry: s.parcel.pinned(task.Wanted), service: s, task: task, observer: observer}
	if err := c.pin(ctx); err != nil {
		return c, err
	}
	projects, err := c.projects()
	if err != nil {
		return c, err
	}
	for _, project := range projects {
		if err := c.stageIn(ctx, project); err != nil {
			return c, err
		}
	}
	return c, c.compare()
}

// stageIn does the work for one manifest, unless it has been done.
func (c *Candidate) stageIn(ctx context.Context, project string) error {
	d, err := c.begin(ctx, project)
	if err != nil || d.ready {
		return err
	}
	for _, step := range []func(context.Context, *draft) error{c.readInputs, c.install, c.index, c.probe} {
		if err := step(ctx, d); err != nil {
			return err
		}
	}
	return nil
}

// draft is a manifest in the making.
type draft struct {
	launch.Plan
	// own was published under the same key before, and inUse is what the name runs now. Either may be zero.
	own, inUse manifest.Manifest
	// ready means that own will do.
	ready  bool
	inputs launch.Inputs
	report probe.Report
}

// begin waits for any other job that is at work on the same manifest, then looks at what there is.
func (c *Candidate) begin(ctx context.Context, project string) (*draft, error) {
	s, key := c.service, manifest.KeyOf(c.Entry, project)
	lock, err := s.Manifests.Lock(ctx, key)
	if err != nil {
		return nil, err
	}
	c.cleanups = append(c.cleanups, func() { _ = lock.Close() })
	d := &draft{Plan: launch.Plan{Entry: c.Entry, Project: project, Manifest: manifest.Manifest{Key: key}}}
	c.drafts = append(c.drafts, d)
	d.own, d.report, _ = s.Manifests.ReadWithReport(key)
	if c.task.Current.Revision != "" {
		inUse, _ := s.Plan(ctx, c.task.Current, project)
		d.inUse = inUse.Manifest
	}
	// The lease comes first, so that what is found ready stays so until the switch.
	leased := !slices.ContainsFunc(d.own.Generations(), func(id string) bool { return c.lease(ctx, id) != nil })
	if _, ready := s.ready(ctx, c.task, c.Entry, project); ready && leased {
		d.ready, d.Manifest = true, d.own
	} else {
		d.report = probe.Report{}
	}
	return d, nil
}

// ready reports whether an entry's published manifest already gives all that a task asks for.
func (s *Service) ready(ctx context.Context, task Task, entry catalog.Entry, project string) (launch.Plan, bool) {
	plan, state := s.Plan(ctx, entry, project)
	published := plan.Manifest
	if task.NoProbe && state.Status == Prepared {
		return plan, true // nothing unproven may take its place
	}
	proven := state.Status == Prepared || task.NoProbe && state.Status == Configured && state.Error == nil
	if !proven || published.Format == 0 || task.Rebuild || task.Reprobe {
		return plan, false
	}
	if lock := s.parcel.lock(entry); lock != "" && lock != published.Lock {
		return plan, false
	}
	if runtime, _ := published.Runtime.Check(ctx); runtime != published.Runtime {
		return plan, false
	}
	if task.Runtime != "" && entry.Definition.Installation != nil && task.Runtime != published.Runtime.Path && task.Runtime != published.Runtime.Origin {
		return plan, false
	}
	if index := published.Index; index != nil && !task.Settings.Over(index.Settings).Equal(index.Settings) {
		return plan, false
	}
	return plan, task.trustFiles || !slices.ContainsFunc(published.Generations(), func(id string) bool { return !s.Store.LooksIntact(ctx, id) })
}

// projects returns where to build: a changed index server needs every project that it serves before it can switch.
func (c *Candidate) projects() ([]string, error) {
	task, definition := c.task, c.Entry.Definition
	if !definition.IsIndexed() {
		if task.Project == "" && !task.NoProbe && definition.Uses(catalog.ProjectPlaceholder) {
			return nil, needsProject(c.Entry.Name)
		}
		return []string{task.Project}, nil
	}
	if task.NoProbe {
		return []string{""}, nil
	}
	var projects []string
	if task.Current.Revision != "" && task.Current.Definition.LaunchDigest() != definition.LaunchDigest() {
		projects = slices.DeleteFunc(c.service.indexedProjects(task.Current), manifest.Gone)
	}
	if task.Project != "" && (task.ProjectNamed || len(projects) == 0) {
		projects = append(projects, task.Project)
	}
	if len(projects) == 0 {
		return nil, needsProject(c.Entry.Name)
	}
	slices.Sort(projects) // every job takes its locks in the same order
	return slices.Compact(projects), nil
}

// readInputs comes first, so that a missing variable is named before a long install.
func (c *Candidate) readInputs(ctx context.Context, d *draft) (err error) {
	if !c.task.NoProbe {
		d.inputs, err = c.service.Launcher.ReadInputs(ctx, d.Plan)
	}
	if fault.HasReason(err, "missing-env") && c.task.again != nil {
		// The name alone won't do: it is new, or lacks what this request gives it.
		return fault.From(err).WithHint("Export what is missing, or keep it in a file: %s", c.again("--env-file", "FILE"))
	}
	return err
}
