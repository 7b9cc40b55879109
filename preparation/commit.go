package preparation

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcpprep/mcpprep/internal/catalog"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/jobs"
)

// commit publishes the manifests, which is the commit point while the definition stays the same.
// A new one's manifests mean nothing until the switch. They are published even if the gate
// holds it, so that approving builds nothing.
func (w *work) commit(ctx context.Context, builds []built) (jobs.Result, error) {
	verdict, err := w.clear(ctx, builds)
	if err != nil {
		return jobs.Result{}, err
	}
	entry := verdict.Entry
	w.Observer.Begin(entry.Name, "publish")
	if err := w.Observer.Confirm(); err != nil {
		return jobs.Result{}, err
	}
	if verdict.hold == "" {
		if err := w.data.Follow(ctx, verdict.Plan); err != nil {
			return jobs.Result{}, err
		}
	}
	outcome := jobs.OutcomeUnchanged
	for _, b := range builds {
		if b.kept {
			continue
		}
		if err := w.publish(b); err != nil {
			return jobs.Result{}, err
		}
		w.advice.WarnOfSkipped(b.Plan)
		outcome = jobs.OutcomePublished
	}
	switch {
	case verdict.reason != "":
		err = w.Catalog.Note(ctx, w.goal.Found, func(t *catalog.Tracking) { t.Held = verdict.held(verdict.reason) })
		fallthrough
	case verdict.hold != "":
		outcome = jobs.OutcomeHeld
		w.Warn(verdict.hold)
	default:
		if entry.Revision != w.goal.Found.Revision {
			outcome = jobs.OutcomePublished
		}
		err = w.takeUp(ctx, verdict.built)
	}
	result := w.result(entry, verdict.Manifest, outcome)
	result.Changes = verdict.tools
	return result, err
}

// verdict is the gate's word on a change.
type verdict struct {
	change
	// hold says why the name keeps its definition, if it does. With a reason, that is until a person approves.
	hold   string
	reason catalog.HoldReason
}

func (c change) await(reason catalog.HoldReason) verdict {
	return verdict{c, awaitsApproval(c.Entry.Name, reason), reason}
}

func awaitsApproval(name string, reason catalog.HoldReason) string {
	return reason.Explain() + "; see mcpprep status " + name + ", and accept it with mcpprep approve " + name
}

// clear takes the build for the project at hand past the gate, its trial and the quarantine. If nothing holds it, it keeps the way back.
func (w *work) clear(ctx context.Context, builds []built) (verdict, error) {
	b := &builds[max(0, slices.IndexFunc(builds, func(b built) bool { return b.Project == w.goal.Project }))]
	v, err := w.judge(*b)
	if err == nil && !w.goal.NoProbe {
		err = w.data.Try(ctx, b.Build, func() error { return w.publish(*b) })
	}
	if err == nil && v.hold == "" && w.Quarantine {
		// What would be held for want of a snapshot gets no rights first.
		if uncopyable, err := w.data.RehearseSnapshot(ctx, b.Entry); err != nil || uncopyable {
			return v.await(catalog.NoSnapshot), err
		}
		if err = w.leaveQuarantine(ctx, builds); err == nil {
			v, err = w.judge(*b)
		}
	}
	if err != nil || v.hold != "" {
		return v, err
	}
	uncopyable, err := w.data.KeepSnapshot(ctx, b.Entry)
	if uncopyable && w.goal.Gate.Review {
		v = v.await(catalog.NoSnapshot)
	}
	return v, err
}

func (w *work) judge(b built) (verdict, error) {
	c, err := w.compare(b)
	if err = cmp.Or(err, w.checkLockedTools(b)); err != nil {
		return verdict{}, err
	}
	switch found, reason := w.goal.Found, w.goal.Gate.awaitsPerson(c); {
	case reason != "":
		return c.await(reason), nil
	case b.Manifest.Proof == nil && found.Definition.LaunchDigest() != b.Entry.Definition.LaunchDigest() && w.HasProof(found):
		return verdict{change: c, hold: "not probed, so " + w.stays()}, nil
	}
	return verdict{change: c, hold: w.goal.Gate.Hold}, nil
}

func (w *work) publish(b built) error {
	if b.kept {
		return nil
	}
	return w.Manifests.Publish(b.Manifest, b.report)
}

// takeUp switches if there is anything to change, and keeps the registry with
// the name, where neither a rollback nor a lost manifest changes it.
func (w *work) takeUp(ctx context.Context, b built) error {
	if b.Entry.Revision != w.goal.Found.Revision || w.goal.changesSource() {
		return w.switchTo(ctx, b.Entry, b.Manifest.Registry)
	}
	if b.Manifest.Registry.IsZero() {
		return nil
	}
	return w.Catalog.Note(ctx, b.Entry, func(t *catalog.Tracking) { t.UseRegistry(b.Manifest.Registry) })
}

// switchTo makes the name take a definition, unless someone has changed it meanwhile.
func (w *work) switchTo(ctx context.Context, entry server.Entry, registry server.Registry) error {
	_, err := w.Catalog.Accept(ctx, catalog.Change{
		Scope: entry.Scope, Name: entry.Name, Definition: entry.Definition,
		Spec: entry.Spec, Cause: w.goal.Cause, Expected: w.goal.Found.Revision, Access: w.goal.Access, Registry: registry,
	})
	return err
}
