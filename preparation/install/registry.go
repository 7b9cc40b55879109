package install

import (
	"context"
	"slices"

	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
)

// CurrentSettings is the MoveTo that takes whatever the installer's own settings say now.
const CurrentSettings = "current"

// Origin is where a goal's packages come from.
type Origin struct {
	server.Registry
	// named means that the goal asked for it. configured means that the installer goes there untold.
	named, configured bool
	// guessed means that nobody chose it: an unattended job found no record.
	guessed bool
}

// Supplied reports whether a program came from there. One without a record did, unless the user says otherwise.
func (o Origin) Supplied(program manifest.Program) bool {
	if o.IsZero() || program.Registry.IsZero() {
		return o.IsZero() || !o.named
	}
	return o.Equal(program.Registry)
}

// chooseRegistry takes what the goal names, else what the server remembers, else what the installer's settings say.
func (b *Builder) chooseRegistry(ctx context.Context) (Origin, error) {
	recipe := b.Wanted.Definition.Installation
	if recipe == nil {
		return Origin{}, nil
	}
	registry, err := b.rememberedRegistry(ctx)
	if err != nil {
		return Origin{}, err
	}
	from := Origin{named: !b.Registry.IsZero() || b.MoveTo != ""}
	if b.offline() && !from.named { // The installer may be missing, and its settings say nothing of the pack.
		return Origin{Registry: registry}, nil
	}
	if registry.IsZero() || b.MoveTo == CurrentSettings || !b.Registry.IsZero() {
		installer, _, err := b.pinner(ctx, nil, *recipe)
		if err != nil {
			return Origin{}, err
		}
		if registry, err = installer.ConfiguredRegistry(ctx, *recipe); err != nil || registry.IsZero() {
			return Origin{}, err
		}
		from.configured, from.guessed = !from.named, b.Unattended
	}
	if from.Registry = b.Registry.Over(registry); b.MoveTo != "" && b.MoveTo != CurrentSettings {
		from.Registry = from.Moved(*recipe, b.MoveTo)
	}
	return from, nil
}

// rememberedRegistry returns the registry of the entry that the goal replaces or, in a project, hides.
func (b *Builder) rememberedRegistry(ctx context.Context) (server.Registry, error) {
	known, wanted := b.Found, b.Wanted
	if known.Revision == "" && wanted.Scope != "" {
		if global, err := b.Catalog.Lookup(ctx, "", wanted.Name); err == nil && global.Definition.HasPackageOf(wanted.Definition.Installation) {
			known = global
		}
	}
	if !sameEcosystem(known, wanted) {
		return server.Registry{}, nil
	}
	return b.RegistryOf(ctx, known)
}

// Blame is BlameRegistry for a registry that the server remembered, which the user may not have in mind.
func (o Origin) Blame(err error, entry server.Entry) error {
	if o.configured || o.named {
		return err
	}
	return BlameRegistry(err, entry, o.Registry)
}

// BlameRegistry adds to an installer's error which registry a server is bound to, and how to change that.
func BlameRegistry(err error, entry server.Entry, registry server.Registry) error {
	reasons := []string{"registry-unreachable", "registry-refused", "unknown-package"}
	if err == nil || registry.IsZero() || !slices.Contains(reasons, fault.From(err).Reason) {
		return err
	}
	problem := fault.From(err)
	return problem.WithHint("%s comes from %s, and no other registry is asked. %s If it has moved: mcpprep prepare %[1]s --registry URL",
		entry.Name, registry.Serving(*entry.Definition.Installation), problem.Hint)
}
