package preparation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpprep/mcpprep/internal/fault"
	"github.com/mcpprep/mcpprep/preparation/freshness"
	"github.com/mcpprep/mcpprep/preparation/indexes"
	"github.com/mcpprep/mcpprep/sources"
	"github.com/mcpprep/mcpprep/sources/catalog"
)

// Setting is the project that a job works in, and whether its request named it.
type Setting struct {
	Project string `json:"project,omitempty"`
	Named   bool   `json:"named,omitempty"`
}

// Fulfil prepares a checked request's servers side by side, and reports each as it finishes.
func (s *Service) Fulfil(ctx context.Context, request Request, in Setting, observer Observer, report func(Outcome)) error {
	targets, err := s.targets(ctx, request, in.Project)
	if err == nil && request.Shared {
		err = s.Store.Share()
	}
	if err != nil {
		return err
	}
	SideBySide(targets, func(target string) {
		task, notes, err := s.taskWithNotes(ctx, request, target, in, observer)
		if err != nil {
			report(Outcome{Name: cmp.Or(task.Wanted.Name, target), Error: fault.From(err)})
			return
		}
		outcome := s.Prepare(ctx, task, observer)
		outcome.Warnings = slices.Concat(notes, outcome.Warnings)
		report(outcome)
	})
	if request.Shared {
		return s.Store.Share() // again, for what the work has added
	}
	return nil
}

// SideBySide calls do for each item, a few at a time, and returns when all are done.
func SideBySide[T any](items []T, do func(T)) {
	var group errgroup.Group
	group.SetLimit(sideBySide)
	for _, item := range items {
		group.Go(func() error { do(item); return nil })
	}
	_ = group.Wait()
}

// Settled checks a request against the catalog, without the network. If there
// is nothing to do, it returns the outcomes, and done is true.
func (s *Service) Settled(ctx context.Context, request Request, in Setting) (outcomes []Outcome, done bool, err error) {
	targets, err := s.targets(ctx, request, in.Project)
	if err != nil {
		return nil, false, err
	}
	var tasks []Task
	for _, target := range targets {
		if unknown, err := s.needsDiscovery(ctx, request, target, in); err != nil {
			return nil, false, err
		} else if unknown {
			continue
		}
		task, err := s.task(ctx, request, target, in, nil)
		if err != nil {
			return nil, false, err
		}
		if slices.ContainsFunc(tasks, func(other Task) bool { return other.Wanted.Name == task.Wanted.Name }) {
			return nil, false, fault.New(fault.Conflict, "name-taken", "two of the request's targets are both called %s", task.Wanted.Name).
				WithHint("Prepare them one at a time, with --name for one.")
		}
		tasks = append(tasks, task)
	}
	for _, task := range tasks {
		outcome, ready := s.unchanged(ctx, task)
		if !ready {
			return nil, false, nil
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes, len(outcomes) == len(targets) && !request.Shared, nil
}

// unchanged returns a task's outcome if it has nothing to do. It writes nothing.
func (s *Service) unchanged(ctx context.Context, task Task) (Outcome, bool) {
	current := task.Current
	if task.Wanted.Definition.Revision() != current.Revision || task.Wanted.Spec != "" && task.Wanted.Spec != current.Spec {
		return Outcome{}, false
	}
	plan, ready := s.ready(ctx, task, current, task.Project)
	if !ready {
		return Outcome{}, false
	}
	outcome := Outcome{Name: current.Name, Version: current.Definition.Version()}
	outcome.describe(plan.Manifest, nil)
	if index := plan.Manifest.Index; index != nil {
		if state, _ := index.Fingerprint.Check(ctx, task.Project); state == freshness.Stale {
			outcome.Warnings = []string{fmt.Sprintf("the project has changed since it was indexed; run: mcpprep refresh %s", current.Name)}
		}
	}
	return outcome, true
}

func (s *Service) targets(ctx context.Context, request Request, project string) ([]string, error) {
	if !request.All {
		return request.Targets, nil
	}
	entries, err := s.Catalog.List(ctx, project)
	var names []string
	for _, entry := range entries {
		if entry.Enabled && (project != "" || !entry.Definition.IsIndexed()) {
			names = append(names, entry.Name)
		}
	}
	return names, err
}

// task works out what one target of a request asks for. Only a spec that needs discovery uses the observer.
func (s *Service) task(ctx context.Context, request Request, target string, in Setting, observer Observer) (Task, error) {
	task, _, err := s.taskWithNotes(ctx, request, target, in, observer)
	return task, err
}

func (s *Service) taskWithNotes(ctx context.Context, request Request, target string, in Setting, observer Observer) (task Task, notes []string, err error) {
	task = Task{
		Cause: catalog.CausePrepare, Project: in.Project, ProjectNamed: in.Named,
		Runtime: request.Runtime, Settings: request.Settings, StepTimeout: request.StepTimeout, NoProbe: request.NoProbe,
		again: func(flags ...string) string { return request.commandLine(target, flags) },
	}
	switch {
	case s.parcel.defines(target):
		err = s.wantCarried(ctx, &task, request, target)
	case !sources.IsSpec(target):
		task.Current, err = s.Catalog.Lookup(ctx, in.Project, target)
		task.Wanted = task.Current
	case isSource(target):
		notes, err = s.wantSource(ctx, &task, request, target, observer)
	default:
		err = s.wantPackage(ctx, &task, request, target)
	}
	if err == nil {
		task.Wanted.Definition, err = request.edit(task.Wanted.Definition)
	}
	if err == nil {
		err = task.Wanted.Definition.Validate()
	}
	return task, notes, err
}

// claim points a task at a name, which may be taken already.
func (s *Service) claim(ctx context.Context, task *Task, name string) error {
	task.Wanted = catalog.Entry{Name: name, Enabled: true}
	current, err := s.Catalog.Lookup(ctx, task.Project, name)
	if fault.Is(err, fault.NotFound) {
		return nil
	}
	task.Current, task.Wanted = current, current
	task.Wanted.Definition = current.Definition.Normalize()
	return err
}

// wantPackage keeps all that the user has set for a name, and its version too unless the spec gives one.
func (s *Service) wantPackage(ctx context.Context, task *Task, request Request, target string) error {
	spec, err := sources.ParseSpec(target)
	if err != nil {
		return err
	}
	recipe, _ := spec.Recipe()
	if err := s.claim(ctx, task, cmp.Or(request.Name, spec.DefaultName())); err != nil {
		return err
	}
	wanted := task.Wanted.Definition.Installation
	switch {
	case task.Current.Revision == "":
		task.Wanted.Definition.Installation, task.Wanted.Spec = &recipe, target
	case wanted == nil || wanted.Type != recipe.Type || wanted.Package != recipe.Package:
		return nameTaken(task.Current, request, target)
	case recipe.Version != "":
		wanted.Version, wanted.Before, wanted.Lock = recipe.Version, "", ""
		keepTree(wanted, task.Current.Definition.Installation)
		task.Wanted.Spec = target
	}
	return nil
}

func nameTaken(current catalog.Entry, request Request, target string) error {
	holder := cmp.Or(current.Spec, "another server")
	return fault.New(fault.Conflict, "name-taken", "the name %s belongs to %s", current.Name, holder).
		WithHint("Choose another: %s", request.commandLine(target, []string{"--name", "NAME"}))
}

// RefreshRequest asks for new generations: of the index or, for a server without one, of the installation.
type RefreshRequest struct {
	Names    []string         `json:"names"`
	Settings indexes.Settings `json:"settings,omitzero"`
	// Full builds an index from nothing instead of updating a copy of the previous one.
	Full bool `json:"full,omitempty"`
	// Unattended is for a refresh that no person started.
	Unattended bool `json:"unattended,omitempty"`
	// StepTimeout bounds each install or index step; zero means 30 minutes.
	StepTimeout time.Duration `json:"step_timeout,omitempty"`
}

// Checked refuses a request that is wrong whatever the catalog holds, and makes its paths absolute.
func (r RefreshRequest) Checked() (checked RefreshRequest, err error) {
	if len(r.Names) == 0 {
		return r, usage("name what to refresh, or give --due").WithHint("mcpprep status lists the servers.")
	}
	if r.Names, err = distinct(r.Names); err != nil {
		return r, err
	}
	r.Settings, err = r.Settings.Checked()
	return r, err
}

// RefreshTasks returns a checked request's tasks.
func (s *Service) RefreshTasks(ctx context.Context, request RefreshRequest, in Setting) ([]Task, error) {
	var tasks []Task
	for _, name := range request.Names {
		entry, err := s.Catalog.Lookup(ctx, in.Project, name)
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, Task{
			Wanted: entry, Current: entry, Cause: catalog.CausePrepare, Project: in.Project, ProjectNamed: in.Named,
			Settings: request.Settings, StepTimeout: request.StepTimeout,
			Rebuild: true, FromScratch: request.Full, Unattended: request.Unattended,
		})
	}
	return tasks, nil
}
