package install

import (
	"cmp"
	"context"

	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/generations/pack"
	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation/step"
)

// packed is what the order's pack has for its recipe.
type packed struct {
	pack.Tree
	artifacts []string
	// refusal, unless nil, is why it has nothing. That matters only if the home has no installation either.
	refusal error
}

// offline reports whether no registry may be asked.
func (b *Builder) offline() bool {
	return b.Pack != nil && !b.PackOptional && installations.Travels(b.Wanted.Definition.Installation)
}

// lookInPack comes before the choice of a runtime, which a bundle's artifact decides.
func (b *Builder) lookInPack(ctx context.Context, recipe server.Recipe) (err error) {
	if b.Pack == nil || !installations.Travels(&recipe) {
		return nil
	}
	recipe.Lock = cmp.Or(b.Lock, recipe.Lock)
	b.packed = new(packed)
	if b.packed.Tree, b.packed.refusal = b.Pack.Find(recipe); b.packed.refusal == nil {
		b.packed.artifacts, err = b.Pack.Retain(ctx, b.packed.Tree, b.Store)
	} else if _, lacking := b.Store.Artifact(recipe.Source); recipe.Type == "mcpb" && lacking != nil && b.offline() {
		return b.packed.refusal
	}
	return err
}

// packedNeed returns the runtimes that the packed tree can run on.
func (b *Builder) packedNeed() installations.Need {
	if b.packed == nil || b.packed.refusal != nil {
		return ""
	}
	return b.packed.Needs.Versions()
}

// mayShare keeps a tree that a pack vouched for from a server that wasn't given that pack.
func (b *Builder) mayShare(record manifest.Installation) bool {
	return record.Packed == "" || b.packed != nil && b.packed.Digest == record.Packed
}

// advisePack is for a server that came from a pack, and so without its source and perhaps without a registry.
func (b *Builder) advisePack(previous manifest.Program, err error) error {
	switch record, _ := b.Manifests.Installation(previous.Generation); {
	case record.Packed == "":
	case fault.HasReason(err, "unknown-artifact"):
		return fault.From(err).WithHint("It came from a pack, without its source. Prepare that pack again, or the source itself.")
	case fault.HasReason(err, "registry-unreachable"):
		return fault.From(err).WithHint("%s\nIt came from a pack; preparing one needs no registry: mcpprep prepare FILE.mcppack", fault.From(err).Hint)
	}
	return err
}

// unpackOrInstall makes a new installation: from the pack if there is one, and else or in its place as ever.
func (b *Builder) unpackOrInstall(ctx context.Context, step *step.Step, recipe server.Recipe, runtime server.Runtime, replaced string) (string, manifest.Installation, error) {
	if b.packed != nil {
		id, record, err := b.unpack(ctx, step, recipe, runtime)
		if !b.PackOptional || !fault.HasReason(err, pack.Unfit) && !fault.HasReason(err, pack.Mismatch) {
			return id, record, err
		}
		b.Warn(err.Error() + "; it is installed from its lock")
	}
	return b.installAnew(ctx, step, recipe, runtime, replaced)
}

func (b *Builder) unpack(ctx context.Context, step *step.Step, recipe server.Recipe, runtime server.Runtime) (_ string, record manifest.Installation, err error) {
	tree := b.packed
	if err := cmp.Or(tree.refusal, tree.Suits(runtime)); err != nil {
		return "", record, err
	}
	staged, err := b.Stage(ctx, recipe.Version)
	if err != nil {
		return "", record, err
	}
	defer func() {
		if err != nil {
			b.Store.Discard(staged)
		}
	}()
	step.Note("unpacking into %s", staged.Dir)
	if err := b.Pack.Unpack(ctx, tree.Tree, staged); err != nil {
		return "", record, err
	}
	record = b.newRecord(recipe, runtime)
	record.Packed, recipe.Lock = tree.Digest, tree.Lock
	said := installations.Installed{Artifacts: tree.artifacts, Native: tree.Needs.ABI != "", SkippedScripts: tree.SkippedScripts}
	if record.Installed, err = b.installer(step).Refit(ctx, recipe, runtime, staged.Dir, said); installations.LacksWheels(err) {
		return "", record, tree.Unfit("%v", err)
	} else if err != nil {
		return "", record, err
	}
	if err := b.seal(ctx, staged, record); err != nil {
		return "", record, err
	}
	step.Count("unpacked")
	return staged.ID, record, nil
}
