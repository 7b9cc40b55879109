package preparation

import (
	"cmp"
	"context"
	"fmt"

	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/internal/base/secret"
	"github.com/mcpprep/mcpprep/internal/indexes"
	"github.com/mcpprep/mcpprep/internal/indexes/freshness"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/preparation/step"
)

// index returns an index of the plan's project, if the server keeps one.
func (w *work) index(ctx context.Context, plan launch.Plan, inputs *launch.Inputs, was existing) (*manifest.Index, error) {
	definition := plan.Entry.Definition
	if !definition.IsIndexed() || w.goal.NoProbe {
		return nil, nil
	}
	if was.standing == unconfirmed {
		return was.own.Index, nil
	}
	w.Observer.BindProject()
	step := w.Begin("index")
	defer step.End()
	settings := w.goal.Settings.Over(w.lastSettings(plan, was))
	// Taken first, so that an edit made during indexing leaves the index stale.
	fingerprint, err := freshness.Take(ctx, plan.Project, indexes.Ignore(definition), w.Home.Dir, w.Home.DataRoot)
	if err != nil {
		return nil, cmp.Or[error](ctx.Err(), launch.UnreadableProject(err))
	}
	staged, err := w.Stage(ctx, "index")
	if err != nil {
		return nil, err
	}
	step.Note("indexing %s into %s", plan.Project, staged.Dir)
	job := indexes.Job{Definition: definition, Project: plan.Project, Dir: staged.Dir, Settings: settings, Home: w.Home.Dir, Timeout: w.goal.StepTimeout}
	// Only an index that this very definition built can be updated.
	if own := was.own.Index; own != nil && w.goal.Redo != RedoAll && w.LeaseIntact(ctx, own.Generation) {
		job.Previous = w.Store.Dir(own.Generation)
	}
	if err := w.runIndexer(ctx, step, plan, inputs, job); err != nil && plan.Project != w.goal.Project {
		return nil, fmt.Errorf("in %s: %w", plan.Project, err)
	} else if err != nil {
		return nil, err
	}
	if state, _ := fingerprint.Check(ctx, plan.Project); state == freshness.Stale {
		w.Warn(plan.Project + " changed during indexing, so its index is stale; if the indexer writes there, list those files in index.ignore")
	}
	index := &manifest.Index{Generation: staged.ID, Settings: settings.Kept(), Fingerprint: fingerprint}
	if err := w.Store.Seal(ctx, staged, nil, index); err != nil {
		return nil, err
	}
	step.Count("indexed")
	return index, nil
}

// lastSettings returns those of the project's newest index, whichever revision built it.
func (w *work) lastSettings(plan launch.Plan, was existing) indexes.Settings {
	if index := cmp.Or(was.own.Index, was.inUse.Index); index != nil {
		return index.Settings
	}
	siblings, _ := w.Manifests.OfEntry(plan.Entry.Scope, plan.Entry.Name)
	newest := manifest.Manifest{Index: &manifest.Index{}}
	for _, sibling := range siblings {
		if sibling.Project == plan.Project && sibling.Index != nil && sibling.PublishedAt.After(newest.PublishedAt) {
			newest = sibling
		}
	}
	return newest.Index.Settings
}

func (w *work) runIndexer(ctx context.Context, step *step.Step, plan launch.Plan, inputs *launch.Inputs, job indexes.Job) error {
	indexer, err := w.Open(ctx, plan, launch.Options{Scratch: true, Building: job.Dir, Inputs: inputs})
	if err != nil {
		return err
	}
	defer indexer.Close()
	log := secret.NewWriter(step, indexer.Target.Secrets)
	defer log.Flush()
	job.Base, job.Log = indexer.Target.Command, log
	job.Mask = func(text string) string { return secret.Mask(text, indexer.Target.Secrets) }
	job.Expand = func(text string) string {
		filled, _ := indexer.Expand(text) // Validate has checked every reference
		return filled
	}
	return indexes.Build(ctx, job)
}

func (w *work) warnIfStale(ctx context.Context, published manifest.Manifest) {
	if index := published.Index; index != nil {
		if state, _ := index.Fingerprint.Check(ctx, published.Project); state == freshness.Stale {
			w.Warn("the project has changed since it was indexed; run: mcpprep refresh " + published.Name)
		}
	}
}
