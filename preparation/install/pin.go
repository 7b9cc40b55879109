package install

import (
	"context"
	"io"
	"slices"

	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Pin chooses the registry, and returns the wanted entry with an exact recipe and its revision.
func (b *Builder) Pin(ctx context.Context) (entry server.Entry, err error) {
	entry = b.Wanted
	if b.Origin, err = b.chooseRegistry(ctx); err != nil {
		return entry, err
	}
	entry.Definition = entry.Definition.Normalize()
	if recipe := entry.Definition.Installation; recipe != nil && !recipe.Exact() {
		step := b.Begin("pin")
		defer step.End()
		if *recipe, err = b.lookUp(ctx, step, *recipe); err != nil {
			return entry, err
		}
		if b.Cause == server.CausePrepare {
			KeepTree(recipe, b.Found.Definition.Installation)
		}
	}
	entry.Revision = entry.Definition.Revision()
	return entry, entry.Definition.Validate()
}

// Lookup asks the chosen registry about a release.
func (b *Builder) Lookup(ctx context.Context, recipe server.Recipe) (installations.Release, error) {
	return b.installer(nil).Lookup(ctx, recipe)
}

// KeepTree keeps the chosen dependencies when the version asked for turns out to be the one in use.
func KeepTree(wanted, current *server.Recipe) {
	if current != nil && wanted.Package == current.Package && wanted.Version == current.Version &&
		slices.Equal(wanted.With, current.With) && wanted.Before == "" && wanted.Lock == "" {
		wanted.Before, wanted.Lock = current.Before, current.Lock
	}
}

// lookUp looks again with another runtime if the first can find no release.
func (b *Builder) lookUp(ctx context.Context, log io.Writer, recipe server.Recipe) (server.Recipe, error) {
	installer, chosen, err := b.pinner(ctx, log, recipe)
	if err != nil {
		return recipe, err
	}
	pinned, err := installer.Pin(ctx, recipe)
	if fault.HasReason(err, "missing-runtime") && recipe.Type == "npm" && installer.LookupWith.Path == "" {
		// The only npm may lie beside a version manager's node.
		if installer.LookupWith, err = installer.FindRuntime(ctx, recipe, ""); err != nil {
			return pinned, err
		}
		return installer.Pin(ctx, recipe)
	}
	if need := installations.UnmetNeed(err); need != "" && !chosen {
		if fitting, found := installer.FindFitting(ctx, installer.LookupWith, need, true); found {
			installer.LookupWith = fitting
			return installer.Pin(ctx, recipe)
		}
	}
	return pinned, err
}

// pinner returns an installer that looks versions up with the runtime that will run them, and whether the user chose that.
func (b *Builder) pinner(ctx context.Context, log io.Writer, recipe server.Recipe) (_ *installations.Installer, chosen bool, err error) {
	installer := b.installer(log)
	if b.Runtime != "" {
		installer.LookupWith, err = installer.FindRuntime(ctx, recipe, b.Runtime)
		return installer, true, err
	}
	if sameEcosystem(b.Wanted, b.Found) {
		if inUse := b.ProgramInUse(ctx, b.Found); inUse.RuntimeChosen || b.Unattended {
			installer.LookupWith, chosen = inUse.Runtime, inUse.RuntimeChosen
		}
	}
	return installer, chosen, nil
}

func (b *Builder) installer(log io.Writer) *installations.Installer {
	installer := &installations.Installer{Store: b.Store, Log: log, Timeout: b.StepTimeout, Quarantine: b.quarantine()}
	if !b.Origin.configured {
		installer.Registry = b.Origin.Registry
	}
	return installer
}

func sameEcosystem(a, b server.Entry) bool {
	x, y := a.Definition.Installation, b.Definition.Installation
	return x != nil && y != nil && x.Type == y.Type
}
