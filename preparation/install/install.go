package install

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/generations"
	"github.com/mcpprep/mcpprep/generations/beside"
	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation/step"
)

// Program returns the entry's program: an installation, reused or copied if one exists, or a plain command's path.
// own is what this definition ran before, and inUse what the name runs now. Either may be zero.
func (b *Builder) Program(ctx context.Context, entry server.Entry, own, inUse manifest.Program) (manifest.Program, error) {
	definition := entry.Definition
	if definition.Installation == nil {
		return manifest.Program{Entry: findCommand(definition, own.Entry, b.Unattended)}, nil
	}
	step := b.Begin("install")
	defer step.End()
	recipe, previous := *definition.Installation, own
	if previous.Recipe == "" && sameEcosystem(entry, b.Found) {
		previous = inUse
	}
	b.regainLock(entry, recipe.Lock)
	if err := b.lookInPack(ctx, recipe); err != nil {
		return manifest.Program{}, err
	}
	program, err := b.obtainOnFittingRuntime(ctx, step, recipe, previous)
	if err != nil {
		return program, b.adviseSync(entry, b.advisePack(previous, err))
	}
	dir := b.Store.Dir(program.Generation)
	start, err := installations.FindEntry(recipe, program.Runtime, dir, launch.VariableNames(definition))
	if definition.Command != "" { // a bundle may name its own
		start.Command, start.Args = "", nil
	}
	program.Entry = movable(start, dir)
	return program, err
}

// obtain gives a program, which has its runtime, an intact installation of the recipe. It builds one only if there is none.
func (b *Builder) obtain(ctx context.Context, step *step.Step, recipe server.Recipe, program, previous manifest.Program) (manifest.Program, error) {
	// What came from another tree or registry has nothing to pass on, not even its lock.
	if b.Lock != "" && previous.Lock != b.Lock || !b.Origin.Supplied(previous) {
		previous = manifest.Program{}
	}
	recipe.Lock = cmp.Or(b.Lock, recipe.Lock)
	recipe = recipe.NoLaterThan(b.Cutoff)
	identity := installations.Identity(recipe, program.Runtime)
	lock, err := b.Store.Lock(ctx, "installation "+identity)
	if err != nil {
		return program, err
	}
	defer lock.Close()

	entry := b.Wanted
	entry.Definition.Installation = &recipe
	key := b.ownIdentity(entry, identity)
	remembered := b.Store.Recall(key)
	reusable, inherited := []string{remembered, b.Store.Recall(identity)}, ""
	if previous.Recipe == program.Recipe {
		if installations.Identity(recipe, previous.Runtime) == identity {
			reusable = slices.Insert(reusable, 0, previous.Generation)
		}
		// The same recipe gets the same dependencies again. npm's lock holds for any runtime; others' may not.
		if previous.Runtime.ABI == program.Runtime.ABI || recipe.Type == "npm" {
			inherited = previous.Lock
		}
	}
	if b.Rebuild && !b.Wanted.Definition.IsIndexed() || installations.ImageLost(ctx, &recipe, program.Runtime) {
		reusable = nil
	}
	for _, id := range slices.Compact(reusable) {
		if !b.LeaseIntact(ctx, id) {
			continue
		}
		// The same name and version in another registry is another package.
		record, err := b.Manifests.Installation(id)
		if err == nil && id != previous.Generation && (!b.Origin.Equal(record.Registry) || !b.mayShare(record)) {
			continue
		}
		if own, takeErr := b.TakeInstallation(ctx, entry, id); own || cmp.Or(err, takeErr) != nil {
			return running(program, id, record), cmp.Or(err, takeErr)
		}
		if copied := b.copyInstallation(ctx, step, id, record); copied != "" {
			return running(program, copied, record), b.keepNew(ctx, entry, Unproven{copied, key, remembered})
		}
		inherited = cmp.Or(inherited, record.Installed.Lock)
	}

	if recipe.Lock == "" && inherited != "" {
		// A repair may not fail for want of a lock that nobody asked for, but nobody should get other dependencies unawares.
		if _, err := b.Store.Artifact(inherited); err == nil || b.Unattended {
			recipe.Lock = inherited
		} else {
			b.Warn("its lock is damaged or gone, so its dependencies were resolved anew")
		}
	}
	id, record, err := b.unpackOrInstall(ctx, step, recipe, program.Runtime, previous.Generation)
	if err != nil {
		return program, err
	}
	return running(program, id, record), b.keepNew(ctx, entry, Unproven{id, key, remembered})
}

// keepNew lets others find an installation at once, but if it fails its probe the next job must start afresh.
func (b *Builder) keepNew(ctx context.Context, entry server.Entry, made Unproven) error {
	b.Unproven = &made
	if launch.WritesBeside(entry.Definition) {
		if _, err := b.Keeper(entry).Take(ctx, made.ID, true); err != nil {
			return err
		}
	}
	return b.Store.Remember(made.identity, made.ID)
}

// running returns the program that runs from an installation.
func running(program manifest.Program, id string, record manifest.Installation) manifest.Program {
	program.Generation, program.Registry = id, record.Registry
	program.Lock, program.Native = record.Installed.Lock, record.Installed.Native
	return program
}

func (b *Builder) installAnew(ctx context.Context, step *step.Step, recipe server.Recipe, runtime server.Runtime, replaced string) (string, manifest.Installation, error) {
	record := b.newRecord(recipe, runtime)
	staged, err := b.Stage(ctx, recipe.Version)
	if err != nil {
		return "", record, err
	}
	step.Note("installing into %s", staged.Dir)
	installer := b.installer(step)
	installer.KeepAgeLimit = !b.Cutoff.IsZero()
	if replaced != "" && !b.Rebuild && b.LeaseIntact(ctx, replaced) {
		installer.Previous = b.Store.Dir(replaced)
	}
	if record.Installed, err = installer.Install(ctx, recipe, runtime, staged.Dir); err != nil {
		return "", record, err
	}
	if err := b.seal(ctx, staged, record); err != nil {
		return "", record, err
	}
	step.Count("installed")
	return staged.ID, record, nil
}

func (b *Builder) newRecord(recipe server.Recipe, runtime server.Runtime) manifest.Installation {
	record := manifest.Installation{Recipe: recipe, Runtime: runtime}
	if !b.Origin.guessed {
		record.Registry = b.Origin.Registry
	}
	return record
}

func (b *Builder) seal(ctx context.Context, staged *generations.Lease, record manifest.Installation) error {
	artifacts := record.Installed.Artifacts
	if record.Runtime.Artifact != "" {
		artifacts = append(artifacts, record.Runtime.Artifact)
	}
	return b.Store.Seal(ctx, staged, artifacts, record)
}

// findCommand records where PATH leads now, for clients and cron, whose PATH is another.
func findCommand(definition server.Definition, recorded server.Invocation, unattended bool) server.Invocation {
	command := definition.Command
	relative := strings.Contains(command, "/") && !filepath.IsAbs(command)
	if command == "" || strings.Contains(command, "${") || definition.Env["PATH"] != "" || relative && definition.Cwd != "" {
		return server.Invocation{}
	}
	found, err := installations.FindCommand(command)
	if (err != nil || unattended) && exists(recorded.Command) {
		return recorded
	}
	return found
}

// movable writes the paths relative to their generation.
func movable(start server.Invocation, dir string) server.Invocation {
	relative := strings.NewReplacer(dir, manifest.InstallationDir).Replace
	start.Command, start.PackageDir = relative(start.Command), relative(start.PackageDir)
	for _, list := range [][]string{start.Args, start.PathDirs} {
		for i := range list {
			list[i] = relative(list[i])
		}
	}
	for name, value := range start.Env {
		start.Env[name] = relative(value)
	}
	return start
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// ownIdentity is what a server's installation is remembered by, where another's is remembered for the recipe.
func (b *Builder) ownIdentity(entry server.Entry, identity string) string {
	if id := b.Store.Recall(identity); b.MayRunFrom(entry, id) {
		return identity
	}
	return digest.JSON([]string{identity, b.Keeper(entry).Name})
}

// copyInstallation gives a server its own copy of another's installation, since either may write there.
// It returns "" if only a new installation will do.
func (b *Builder) copyInstallation(ctx context.Context, step *step.Step, id string, record manifest.Installation) string {
	original, err := b.Store.Read(id)
	if err != nil || beside.Holds(b.Store, id) {
		return ""
	}
	staged, err := b.Stage(ctx, record.Recipe.Version)
	if err != nil {
		return ""
	}
	if err = b.Store.Clone(ctx, id, staged, false); err == nil {
		err = b.Store.Seal(ctx, staged, original.Artifacts, original.Details)
	}
	if err != nil {
		step.Note("another server has it in %s, but %v", id, err)
		return ""
	}
	step.Count("copied")
	return staged.ID
}
