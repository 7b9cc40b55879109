package goals

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/generations/pack"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/clients"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation"
	"github.com/mcpprep/mcpprep/preparation/lockfile"
	"github.com/mcpprep/mcpprep/sources"
)

// PackAt returns the path of the pack that a spec names, or "".
func PackAt(target string) string {
	if spec, err := sources.ParseSpec(target); err == nil && spec.Kind == sources.Local && pack.Is(spec.Location) {
		return spec.Location
	}
	return ""
}

// Packed is a goal, and what the pack says of its server.
type Packed struct {
	preparation.Goal
	Locked lockfile.Server
}

// FromPack returns a goal for each server in the pack that is a checked request's target.
func (d Decider) FromPack(ctx context.Context, request PrepareRequest, from *pack.File) ([]Packed, error) {
	file, err := lockfile.FromPack(from.Path, from.LockFile)
	if err != nil {
		return nil, err
	}
	entries, err := file.Entries(d.In.Project)
	if err != nil {
		return nil, err
	}
	if request.Select != "" {
		entries = slices.DeleteFunc(entries, func(entry server.Entry) bool { return entry.Name != request.Select })
	}
	switch {
	case len(request.Targets) > 1:
		return nil, usage("a pack goes without other names or specs").WithHint("To take one of its servers, add --select NAME.")
	case len(entries) == 0:
		return nil, fault.New(fault.NotFound, "unknown-server", "%s holds no such server", from.Path).WithHint("mcpprep discover lists what it holds.")
	case len(entries) > 1 && (request.Name != "" || request.Args != nil || request.With != nil || request.Bin != ""):
		return nil, usage("arguments, --name, --with and --bin go with exactly one server").WithHint("Choose one of the pack's with --select NAME.")
	}
	var wanted []Packed
	for _, entry := range entries {
		next := Packed{Locked: file.Servers[entry.Name]}
		if next.Goal, err = d.wantPacked(ctx, request, entry, next.Locked); err != nil {
			return nil, err
		}
		next.Pack = from
		wanted = append(wanted, next)
	}
	return wanted, nil
}

// wantPacked gives a new name the pack's definition. One that exists keeps all that was set for it, and takes only the installation.
func (d Decider) wantPacked(ctx context.Context, request PrepareRequest, packed server.Entry, locked lockfile.Server) (goal preparation.Goal, err error) {
	goal = preparation.Goal{
		Cause: server.CausePrepare, Place: d.In, Runtime: request.Runtime, MoveTo: request.Registry, Settings: request.Settings.Over(locked.Settings),
		StepTimeout: request.StepTimeout, NoProbe: request.NoProbe, Retry: request.command(request.Targets[0]), Sender: "the pack",
	}
	goal.Again = d.In.Locate(goal.Retry).With()
	if err := d.claim(ctx, &goal, cmp.Or(request.Name, packed.Name)); err != nil {
		return goal, err
	}
	recipe, found := packed.Definition.Installation, goal.Found.Definition
	if recipe != nil { // The lock stays out of the definition, so that its revision is the packer's.
		goal.Lock, recipe.Lock = recipe.Lock, ""
	}
	switch {
	case goal.Found.Revision == "":
		goal.Wanted.Definition = packed.Definition
	case !found.HasPackageOf(recipe):
		if request.Select == "" {
			goal.Retry.Set("--select", packed.Name)
		}
		return goal, nameTaken(goal)
	case recipe != nil:
		kept := *recipe
		if kept.Bin = cmp.Or(found.Installation.Bin, kept.Bin); found.Installation.Lock == goal.Lock {
			kept.Lock = goal.Lock
		}
		goal.Wanted.Definition.Installation = &kept
	}
	if spec, err := sources.ParseSpec(packed.Spec); err == nil && !filepath.IsAbs(spec.Location) && !strings.Contains(locked.Spec, lockfile.ProjectPlaceholder) {
		goal.Wanted.Spec = spec.String()
	}
	if !isAlike(goal.Wanted.Definition, packed.Definition) {
		goal.Notes = []string{"it keeps its settings here, which differ from the pack's; mcpprep discover shows those"}
	}
	if goal.Wanted.Definition, err = request.edit(goal.Wanted.Definition); err != nil {
		return goal, err
	}
	// Other arguments or variables may well give other tools.
	if ours, theirs := goal.Wanted.Definition, packed.Definition; slices.Equal(ours.Args, theirs.Args) && maps.Equal(ours.Env, theirs.Env) && request.Bin == "" {
		goal.Gate = preparation.Gate{Locked: locked.Tools, AcceptOthers: request.AcceptTools}
	}
	if err = goal.Wanted.Definition.Validate(); err == nil && goal.Found.Revision != "" {
		err = clients.CheckShown(d.Home.Dir, goal.Found, goal.Wanted.Definition)
	}
	return goal, err
}

// isAlike compares all but the installations.
func isAlike(a, b server.Definition) bool {
	a.Installation, b.Installation = nil, nil
	return a.Revision() == b.Revision()
}

// RetainLock is Gather for a server that comes from a pack, and so needs no source.
func (d Decider) RetainLock(locked lockfile.Server) (err error) {
	if lock, _ := locked.DependencyLock(); lock != nil {
		_, err = d.Store.Retain(bytes.NewReader(lock))
	}
	return err
}
