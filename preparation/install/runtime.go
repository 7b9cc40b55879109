package install

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation/step"
)

// maxRefits allows for a dependency that asks for more than its package does.
const maxRefits = 3

// chooseRuntime keeps the previous runtime while the recipe stays, or where the user chose it. Else PATH decides.
func (b *Builder) chooseRuntime(ctx context.Context, log io.Writer, recipe server.Recipe, previous manifest.Program) (_ server.Runtime, chosen bool, err error) {
	preferred, chosen := b.Runtime, b.Runtime != ""
	if !chosen && previous.Runtime.Path != "" {
		sticks := previous.RuntimeChosen || b.Unattended
		now, err := installations.CheckRuntime(ctx, previous.Runtime)
		if err == nil && (sticks || previous.Recipe == manifest.RecipeDigest(recipe)) {
			return now, previous.RuntimeChosen, nil
		}
		if sticks && exists(previous.Runtime.Path) {
			preferred, chosen = previous.Runtime.Path, previous.RuntimeChosen
		}
	}
	runtime, err := b.installer(log).FindRuntime(ctx, recipe, preferred)
	return runtime, chosen, err
}

// obtainOnFittingRuntime moves to a runtime that the package accepts, unless the user named one.
// A published package tells what it needs only as it is installed, so that a runtime that fits costs no question.
func (b *Builder) obtainOnFittingRuntime(ctx context.Context, step *step.Step, recipe server.Recipe, previous manifest.Program) (program manifest.Program, err error) {
	program.Recipe = manifest.RecipeDigest(recipe)
	if program.Runtime, program.RuntimeChosen, err = b.chooseRuntime(ctx, step, recipe, previous); err != nil {
		return program, err
	}
	installer := b.installer(step)
	refit := func(need installations.Need, mayFetch bool) bool {
		if program.RuntimeChosen || need.MetBy(program.Runtime) {
			return false
		}
		fitting, found := installer.FindFitting(ctx, program.Runtime, need, mayFetch && !b.offline())
		if found {
			step.Note("it asks for %s %s, so %s takes the place of %s", fitting.Name, need, cmp.Or(fitting.Origin, fitting.Path), program.Runtime.Version)
			program.Runtime = fitting
		}
		return found
	}
	refit(installer.SourceNeed(recipe, program.Runtime), true)
	if previous.Generation != "" { // The release in use is the best guess, and saves installing twice.
		refit(installations.InstalledNeed(recipe, b.Store.Dir(previous.Generation)), false)
	}
	refit(b.packedNeed(), false)
	timings := slices.Clone(b.Timings)
	for refits := 0; ; refits++ {
		obtained, err := b.obtain(ctx, step, recipe, program, previous)
		need := installations.UnmetNeed(err)
		if err == nil {
			need = installations.InstalledNeed(recipe, b.Store.Dir(obtained.Generation))
		}
		// Like uvx, it fetches a Python only where the package can't be installed without.
		if refits == maxRefits || !refit(need, err != nil) {
			record, _ := b.Manifests.Installation(obtained.Generation)
			b.Warn(record.Installed.Warnings...)
			return obtained, err
		}
		b.ForgetUnproven()
		b.Timings = timings
	}
}
