package preparation

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/scratch"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/jobs"
	"github.com/mcpprep/mcpprep/preparation/advice"
	"github.com/mcpprep/mcpprep/preparation/custody"
	"github.com/mcpprep/mcpprep/preparation/install"
	"github.com/mcpprep/mcpprep/preparation/step"
)

// Engine reaches goals in one home. It is safe for concurrent use, by processes too.
type Engine struct {
	launch.Launcher
	// Sender names the other machine that its goals come from, if they do.
	Sender string
}

// work is one goal in hand.
type work struct {
	*step.Work
	goal      Goal
	sender    string
	installer install.Builder
	data      custody.Guard
	advice    advice.Adviser
}

// built is a manifest that is ready to be published.
type built struct {
	custody.Build
	report server.Report
	// kept means that the manifest is published already.
	kept bool
	// fresh is its installation, if that is new and has passed only in quarantine.
	fresh *install.Unproven
}

// Reach builds aside, proves, and switches last. After a failure the name runs what it ran before.
func (e Engine) Reach(ctx context.Context, goal Goal, observer step.Observer) jobs.Result {
	w := e.begin(goal, observer)
	defer w.end()
	if goal.Redo == RedoNothing {
		if err := w.guardSecrets(ctx, goal.Wanted); err != nil {
			return w.failure(goal.Wanted, err)
		}
		if err := w.refitEarlier(ctx); err != nil {
			return w.failure(goal.Wanted, err)
		}
		return w.revert(ctx)
	}
	if err := w.Catalog.CheckSpelling(ctx, goal.Wanted.Scope, goal.Wanted.Name); err != nil {
		return w.failure(goal.Wanted, err)
	}
	entry, err := w.installer.Pin(ctx)
	if err == nil {
		err = w.guardSecrets(ctx, entry)
	}
	if err != nil {
		return w.failure(goal.Wanted, err)
	}
	projects, err := w.projects(entry)
	builds := make([]built, len(projects))
	for i := 0; i < len(projects) && err == nil; i++ {
		if builds[i], err = w.build(ctx, entry, projects[i]); err != nil {
			return w.holdOrFail(ctx, entry, projects[i], err)
		}
	}
	if err == nil { // A secret may have been set meanwhile.
		err = w.guardSecrets(ctx, entry)
	}
	if err != nil {
		return w.failure(entry, err)
	}
	result, err := w.commit(ctx, builds)
	if err != nil {
		return w.failure(entry, err)
	}
	_ = w.ClaimSecretsFrom(ctx, entry, w.installer.Origin.Registry, !goal.Unattended) // a start does it otherwise
	return result
}

// build does the work for one manifest, unless it has been done.
func (w *work) build(ctx context.Context, entry server.Entry, project string) (built, error) {
	plan := launch.Plan{Entry: entry, Project: project, Manifest: manifest.Manifest{Key: manifest.KeyOf(entry, project)}}
	if err := w.checkAsksNoMore(entry); err != nil {
		return built{}, err
	}
	was, err := w.look(ctx, plan)
	if err != nil || was.standing == sufficient {
		return was.keep(plan), err
	}
	inputs, err := w.readInputs(ctx, plan)
	if err != nil {
		return built{}, err
	}
	if !w.goal.NoProbe {
		w.data.CopyAhead(ctx, entry)
	}
	if plan.Manifest.Program, err = w.install(ctx, entry, was); err != nil {
		return built{}, err
	}
	proven, err := w.indexAndProbe(ctx, plan, inputs, was)
	return proven, w.advice.Denial(plan, err)
}

// indexAndProbe keeps a plain command's index only if the probe finds the command unchanged.
func (w *work) indexAndProbe(ctx context.Context, plan launch.Plan, inputs *launch.Inputs, was existing) (_ built, err error) {
	if plan.Manifest.Index, err = w.index(ctx, plan, inputs, was); err != nil {
		return built{}, w.excuse(ctx, err, launch.Plan{})
	}
	proven, err := w.prove(ctx, plan, inputs, was)
	if err == nil && was.standing == unconfirmed && !proven.kept && plan.Manifest.Index != nil {
		was.standing = unusable
		return w.indexAndProbe(ctx, plan, inputs, was)
	}
	proven.Inputs = inputs
	return proven, err
}

func (e Engine) begin(goal Goal, observer step.Observer) *work {
	shared := &step.Work{Launcher: e.Launcher, Observer: observer, Name: goal.Wanted.Name}
	shared.Quarantine = needsQuarantine(goal)
	w := &work{Work: shared, goal: goal, sender: e.Sender, installer: install.Builder{Work: shared, Order: goal.order()}, data: custody.Guard{Work: shared, Found: goal.Found}}
	w.advice = advice.Adviser{Work: shared, Found: goal.Found, Adopts: goal.Cause == server.CauseAdopt, Retry: goal.Locate(goal.Retry), Lookup: w.installer.Lookup}
	var unread []string
	w.goal.Settings, unread = goal.Settings.For(goal.Wanted.Definition.Kind)
	w.Warn(slices.Concat(goal.Notes, unread)...)
	return w
}

func (w *work) end() {
	w.installer.ForgetUnproven()
	w.Release()
}

// projects returns where to build: a changed index server needs every project that it serves before it can switch.
func (w *work) projects(entry server.Entry) ([]string, error) {
	goal, definition := w.goal, entry.Definition
	lacksProject := goal.Project == "" && !goal.NoProbe && definition.Uses(server.ProjectPlaceholder)
	switch {
	case definition.IsIndexed() && goal.NoProbe:
		return []string{""}, nil
	case definition.IsIndexed():
	case !lacksProject:
		return []string{goal.Project}, nil
	case goal.Unattended: // Cron stands in no project, so a server that only wants one to look at gets an empty one.
		empty, err := scratch.New("project")
		if err != nil {
			return nil, err
		}
		w.Defer(func() { empty.Remove() })
		return []string{empty.Path}, nil
	default:
		return nil, launch.NoProject(entry.Name)
	}
	var projects []string
	if goal.Found.Revision != "" && goal.Found.Definition.LaunchDigest() != definition.LaunchDigest() {
		projects = slices.DeleteFunc(w.IndexedProjects(goal.Found), manifest.Gone)
	}
	if goal.Project != "" && (goal.Named || len(projects) == 0) {
		projects = append(projects, goal.Project)
	}
	if len(projects) == 0 {
		return nil, launch.NoProject(entry.Name)
	}
	return server.SortedSet(projects), nil // every job takes its locks in the same order
}

// readInputs comes first, so that a missing variable is named before a long install.
func (w *work) readInputs(ctx context.Context, plan launch.Plan) (*launch.Inputs, error) {
	if w.goal.NoProbe {
		return nil, nil
	}
	inputs, err := w.ReadInputs(ctx, plan)
	if fault.HasReason(err, "missing-env") && w.goal.Again != "" {
		err = fault.From(err).WithHint("%s\nThen: %s", fault.From(err).Hint, w.goal.Again)
	}
	return &inputs, err
}

func (w *work) install(ctx context.Context, entry server.Entry, was existing) (manifest.Program, error) {
	program, err := w.installer.Program(ctx, entry, was.own.Program, was.inUse.Program)
	if program.Generation != "" && w.goal.Gate.AllScripts {
		err = cmp.Or(scriptsWerePicked(w.SkippedScripts(program)), err)
	}
	return program, err
}
