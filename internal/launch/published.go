package launch

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Approved returns what a plan's probe saw, without starting anything.
func (l Launcher) Approved(plan Plan) (server.Report, error) {
	if plan.Manifest.Proof == nil {
		return server.Report{}, notPrepared(plan, "not-probed", "%s has not been probed as it now stands, so its tools are unknown", plan.Entry.Name)
	}
	_, report, err := l.Manifests.ReadWithReport(plan.Manifest.Key)
	return report, err
}

// HasProof reports whether an entry, as it stands, has passed a probe in any project.
func (l Launcher) HasProof(entry server.Entry) bool {
	if entry.Revision == "" {
		return false
	}
	manifests, _ := l.Manifests.OfEntry(entry.Scope, entry.Name)
	return slices.ContainsFunc(manifests, func(published manifest.Manifest) bool {
		return published.Proof != nil && published.LaunchDigest == entry.Definition.LaunchDigest()
	})
}

// LooksIntact reports whether a manifest can be read whole, and its generations' files have their sizes and times.
func (l Launcher) LooksIntact(ctx context.Context, published manifest.Manifest) bool {
	_, _, err := l.Manifests.ReadWithReport(published.Key)
	return err == nil && !slices.ContainsFunc(published.Generations(), func(id string) bool { return !l.Store.LooksIntact(ctx, id) })
}

// ProgramInUse returns what an entry runs now, or zero if it has no runtime that is still there.
func (l Launcher) ProgramInUse(ctx context.Context, entry server.Entry) manifest.Program {
	program := l.ProgramOf(ctx, entry)
	if _, err := os.Stat(program.Runtime.Path); err != nil {
		return manifest.Program{}
	}
	return program
}

// RegistryOf returns where an entry's packages come from, or zero if that was never recorded.
func (l Launcher) RegistryOf(ctx context.Context, entry server.Entry) (server.Registry, error) {
	tracked, err := l.Catalog.Tracked(ctx, entry.Scope, entry.Name)
	if err != nil || !tracked.Tracking.Registry.IsZero() {
		return tracked.Tracking.Registry, err
	}
	return l.ProgramOf(ctx, entry).Registry, nil // A job that was killed just after its switch has left only this.
}

// ProgramOf returns what an entry runs, even if its runtime is gone. It looks in any project, since that is the same in all.
func (l Launcher) ProgramOf(ctx context.Context, entry server.Entry) manifest.Program {
	project := cmp.Or(entry.Scope, l.Home.Dir)
	if entry.Definition.IsIndexed() {
		project = cmp.Or(append(l.IndexedProjects(entry), project)...)
	}
	plan, _ := l.Plan(ctx, entry, project)
	return plan.Manifest.Program
}

// SkippedScripts names the packages whose install scripts didn't run. A server may miss them only at its first call.
func (l Launcher) SkippedScripts(program manifest.Program) []string {
	if program.Generation == "" {
		return nil
	}
	installation, _ := l.Manifests.Installation(program.Generation)
	return installation.Installed.SkippedScripts
}

// SkippedNote finishes a sentence about such packages, after its "the".
func SkippedNote(skipped []string, retry server.PrepareCommand) string {
	return "install scripts of " + text.Line(strings.Join(skipped, ", "), 120) + " were skipped. If you trust them: " + retry.With("--allow-scripts")
}
