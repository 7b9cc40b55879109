package upkeep

import (
	"cmp"
	"context"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/catalog"
	"github.com/mcpprep/mcpprep/internal/indexes"
	"github.com/mcpprep/mcpprep/internal/indexes/freshness"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation/goals"
	"github.com/mcpprep/mcpprep/preparation/probe"
	"github.com/mcpprep/mcpprep/preparation/trial"
	"github.com/mcpprep/mcpprep/sources/releases"
	"github.com/mcpprep/mcpprep/worker/schedule"
)

// checksAtOnce bounds how many servers one survey looks at.
const checksAtOnce = 4

// Survey is how some servers stand. Its lists are in one order.
type Survey struct {
	Project  string
	Entries  []server.Entry
	States   []launch.State
	Plans    []launch.Plan
	Tracking []catalog.Tracking
}

// Look compares each entry with its project, directory and last look for updates. With check, it also starts each that can run.
func Look(ctx context.Context, s launch.Launcher, entries []server.Entry, project string, check bool) (Survey, error) {
	survey := Survey{Project: project, Entries: entries, States: make([]launch.State, len(entries)), Plans: make([]launch.Plan, len(entries))}
	var group errgroup.Group
	group.SetLimit(checksAtOnce)
	for i, entry := range entries {
		group.Go(func() error {
			survey.Plans[i], survey.States[i] = examine(ctx, s, entry, project, check)
			return ctx.Err()
		})
	}
	tracked, err := trackingOf(ctx, s, entries)
	if err := cmp.Or(group.Wait(), err); err != nil {
		return survey, err
	}
	for i, entry := range entries {
		found, isKnown := tracked[[2]string{entry.Scope, entry.Name}]
		if survey.Tracking = append(survey.Tracking, found.Tracking); isKnown {
			survey.States[i].Update = releases.NoteOf(found, time.Now())
		}
	}
	return survey, nil
}

// trackingOf finds entries by scope and name. It asks once for many, and spares a few the reading of a large catalog.
func trackingOf(ctx context.Context, s launch.Launcher, entries []server.Entry) (map[[2]string]catalog.Tracked, error) {
	const few = 8
	found := map[[2]string]catalog.Tracked{}
	if len(entries) > few {
		all, err := s.Catalog.AllTracked(ctx)
		for _, tracked := range all {
			found[[2]string{tracked.Scope, tracked.Name}] = tracked
		}
		return found, err
	}
	for _, entry := range entries {
		if tracked, err := s.Catalog.Tracked(ctx, entry.Scope, entry.Name); err == nil {
			found[[2]string{entry.Scope, entry.Name}] = tracked
		} else if !fault.Is(err, fault.NotFound) {
			return nil, err
		}
	}
	return found, nil
}

func examine(ctx context.Context, s launch.Launcher, entry server.Entry, project string, check bool) (launch.Plan, launch.State) {
	plan, state := s.Look(ctx, entry, project)
	if entry.Definition.IsIndexed() {
		state.GoneProjects = slices.DeleteFunc(s.IndexedProjects(entry), func(project string) bool { return !manifest.Gone(project) })
	}
	if !state.Status.Runnable() {
		return plan, state
	}
	if index := plan.Manifest.Index; index != nil {
		var err error
		if state.Freshness, err = index.Fingerprint.Check(ctx, project); err != nil {
			state.Error = launch.UnreadableProject(err)
		}
	}
	if check {
		ask(ctx, s, plan, &state)
	}
	if state.Error == nil && goals.Edited(ctx, s.Store, entry) {
		state.Freshness = freshness.Stale
		state.Error = fault.New(fault.Conflict, "source-edited", "%s has changed since %s was prepared from it", entry.Spec, entry.Name).
			WithHint("Run: mcpprep prepare %s", entry.Name)
	}
	return plan, state
}

// ask starts the server itself. Whatever it says, the status stays.
func ask(ctx context.Context, s launch.Launcher, plan launch.Plan, state *launch.State) {
	report, err := probe.Plan(ctx, s, plan, nil, io.Discard)
	stale := false
	if err == nil {
		stale, err = indexes.Judge(plan.Entry.Definition, plan.Project, report.Health)
	}
	if err == nil {
		state.ToolsDigest = server.ToolsDigest(report.Tools)
		err = trial.Check(ctx, s, plan)
	}
	switch proof := plan.Manifest.Proof; {
	case err != nil:
		state.Freshness, state.Error = freshness.Unavailable, s.BlameDamage(ctx, plan, err)
	case proof != nil && proof.ToolsDigest != state.ToolsDigest:
		approved, _ := s.Approved(plan) // if that is damaged, every tool shows as added
		state.Freshness, state.ToolChanges = freshness.Stale, server.Changes(approved.Tools, report.Tools)
		state.Error = fault.New(fault.Conflict, "tools-changed", "%s lists other tools than were approved%s", state.Name, server.Review(approved.Tools, report.Tools)).
			WithHint("To accept them: mcpprep approve %s --expected %s", state.Name, digest.Short(state.ToolsDigest))
		// A home that can't be written takes no approval either.
		_ = s.Catalog.Note(ctx, plan.Entry, func(t *catalog.Tracking) { t.ListedTools.Add(state.ToolsDigest) })
	case stale:
		state.Freshness = freshness.Stale
	case plan.Manifest.Index == nil:
		state.Freshness = freshness.Current
	}
	if err == nil && plan.Manifest.Proof == nil {
		state.ToolChanges = server.Changes(nil, report.Tools)
	}
}

// Rest is the wait of an index whose scheduled refreshes keep failing.
type Rest struct {
	Name     string    `json:"name"`
	Failures int       `json:"failures"`
	Until    time.Time `json:"until"`
	// Job is the key of the latest try.
	Job string `json:"job"`
}

// Resting returns the waits among a survey's indexes.
func Resting(home string, states []launch.State) (rests []Rest) {
	failures := schedule.ReadHistory(home).Failures
	for _, state := range states {
		if failure := failures[state.IndexGeneration]; failure.Resting(time.Now()) {
			rests = append(rests, Rest{Name: state.Name, Failures: failure.Count, Until: failure.RetryAt(), Job: failure.Job})
		}
	}
	return rests
}
