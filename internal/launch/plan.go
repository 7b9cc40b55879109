package launch

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/indexes/freshness"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Plan is a definition together with the generations that it runs from.
type Plan struct {
	Entry   server.Entry
	Project string
	// Manifest is zero for a plain command or a remote server that was never prepared.
	Manifest manifest.Manifest
}

// Plan finds the generations that an entry runs from, and says whether it can.
// It reads one manifest and starts nothing but a runtime whose file has changed.
func (l Launcher) Plan(ctx context.Context, entry server.Entry, project string) (Plan, State) {
	plan := Plan{Entry: entry, Project: project}
	state := State{
		Name: entry.Name, Version: entry.Definition.Version(), Freshness: freshness.Unknown,
		Revision: entry.Revision, Disabled: !entry.Enabled,
	}
	state.Status, state.Error = l.judge(ctx, &plan)
	if state.Status.Runnable() {
		if state.Generation = plan.Manifest.Generation; state.Generation != "" {
			state.Path = l.Store.Dir(state.Generation)
		}
		if index := plan.Manifest.Index; index != nil {
			state.IndexGeneration = index.Generation
		}
	}
	if state.Status == Prepared && !entry.Definition.IsIndexed() {
		state.Freshness = freshness.Current
	}
	return plan, state
}

// judge fills in the plan's manifest.
func (l Launcher) judge(ctx context.Context, plan *Plan) (Status, *fault.Error) {
	entry, definition := plan.Entry, plan.Entry.Definition
	if plan.Project == "" && (definition.IsIndexed() || definition.Uses(server.ProjectPlaceholder)) {
		return NeedsProject, NoProject(entry.Name)
	}
	var err error
	plan.Manifest, err = l.Manifests.Read(manifest.KeyOf(entry, plan.Project))
	if errors.Is(err, fs.ErrNotExist) {
		plan.Manifest.Program, err = l.borrowProgram(entry)
	}
	switch {
	case err != nil:
		return NeedsPreparation, fault.From(err)
	case definition.IsIndexed() && plan.Manifest.Index == nil:
		return NeedsPreparation, notPrepared(*plan, "not-prepared", "%s has no index of %s as it is now defined", entry.Name, plan.Project)
	case definition.Installation != nil && plan.Manifest.Generation == "":
		return NeedsPreparation, notPrepared(*plan, "not-prepared", "%s is not prepared", entry.Name)
	}
	return l.judgeManifest(ctx, plan)
}

// borrowProgram finds the installation that another revision has for the same
// recipe, so that changing an argument doesn't stop a server from starting.
func (l Launcher) borrowProgram(entry server.Entry) (manifest.Program, error) {
	recipe := entry.Definition.Installation
	// A container's command line names its variables, so it fits one revision only.
	if recipe == nil || recipe.Type == "oci" || entry.Definition.IsIndexed() {
		return manifest.Program{}, nil
	}
	siblings, err := l.Manifests.OfEntry(entry.Scope, entry.Name)
	var newest manifest.Manifest
	for _, sibling := range siblings {
		if sibling.Recipe == manifest.RecipeDigest(*recipe) && sibling.PublishedAt.After(newest.PublishedAt) {
			newest = sibling
		}
	}
	return newest.Program, err
}

func (l Launcher) judgeManifest(ctx context.Context, plan *Plan) (Status, *fault.Error) {
	name, published := plan.Entry.Name, &plan.Manifest
	for _, id := range published.Generations() {
		if !l.Store.Complete(id) {
			return NeedsPreparation, notPrepared(*plan, "generation-gone", "%s's generation %s is no longer in the home", name, id)
		}
	}
	if _, err := installations.CheckRuntime(ctx, published.Runtime); err != nil {
		problem := notPrepared(*plan, fault.From(err).Reason, "%s's runtime: %v", name, err)
		switch {
		case !fault.HasReason(err, "runtime-changed"):
			return MissingExecutable, problem
		case published.Native:
			return NeedsPreparation, problem
		}
		return Configured, problem
	}
	if missing := l.missingCommand(plan); missing != "" {
		return MissingExecutable, notPrepared(*plan, "missing-executable", "%s's command %s is not there, or can't be run", name, missing)
	}
	if published.Proof == nil {
		return Configured, nil
	}
	return Prepared, nil
}

// missingCommand returns the plan's command if it can't be found. A plain command that has moved is looked up afresh.
func (l Launcher) missingCommand(plan *Plan) string {
	if plan.Entry.Definition.IsRemote() {
		return ""
	}
	line, err := l.Describe(*plan)
	if err != nil || strings.Contains(line.Command+line.Cwd+line.Env["PATH"], "${") {
		return "" // only a launch can tell
	}
	env := os.Environ()
	if path, set := line.Env["PATH"]; set {
		env = []string{"PATH=" + path}
	}
	if _, err := process.LookPath(line.Command, env, line.Cwd); err == nil {
		return ""
	}
	if plan.Entry.Definition.Installation == nil && plan.Manifest.Entry.Command != "" {
		plan.Manifest.Entry, plan.Manifest.Proof = server.Invocation{}, nil
		return l.missingCommand(plan)
	}
	return line.Command
}

func notPrepared(plan Plan, reason, format string, args ...any) *fault.Error {
	return fault.New(fault.NotPrepared, reason, format, args...).WithHint("Run: %s", prepareLine(plan))
}

func prepareLine(plan Plan) string {
	line := "mcpprep prepare " + plan.Entry.Name
	if plan.Entry.Definition.IsIndexed() {
		line += " --project " + shellescape.Quote(plan.Project)
	}
	return line
}

// NoProject is the error for something that works on a project, where there is none.
func NoProject(name string) *fault.Error {
	return fault.New(fault.NotPrepared, "needs-project", "%s works on a project, and none was given", name).
		WithHint("Add --project DIR, or run this from inside the project.")
}

// Resolved holds a start to an earlier revision and its generations. An empty field means the current one.
type Resolved struct {
	Revision, Generation, IndexGeneration string
}

// Runnable returns the plan of a server that can start, or says why it can't.
func (l Launcher) Runnable(ctx context.Context, name, project string, resolved Resolved) (Plan, error) {
	entry, err := l.revision(ctx, name, project, resolved.Revision)
	if err != nil {
		return Plan{}, err
	}
	plan, state := l.Plan(ctx, entry, project)
	if !state.Status.Runnable() {
		return plan, state.Error
	}
	if resolved.Generation != "" && resolved.Generation != plan.Manifest.Generation {
		details, err := l.Manifests.Installation(resolved.Generation)
		if err != nil {
			return plan, err
		}
		if plan.Manifest.Generation = resolved.Generation; details.Runtime.ABI != plan.Manifest.Runtime.ABI && details.Installed.Native {
			return plan, notPrepared(plan, "runtime-changed", "generation %s was built for another runtime", resolved.Generation)
		}
	}
	if index := plan.Manifest.Index; index != nil && resolved.IndexGeneration != "" && resolved.IndexGeneration != index.Generation {
		earlier, err := l.Manifests.Index(resolved.IndexGeneration)
		plan.Manifest.Index = &earlier
		return plan, err
	}
	return plan, nil
}

func (l Launcher) revision(ctx context.Context, name, project, revision string) (server.Entry, error) {
	entry, err := l.Catalog.Lookup(ctx, project, name)
	if err != nil || revision == "" || revision == entry.Revision {
		return entry, err
	}
	return l.Catalog.RollbackTarget(ctx, entry.Scope, entry.Name, revision)
}
