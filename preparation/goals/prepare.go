package goals

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/clients"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation"
	"github.com/mcpprep/mcpprep/preparation/install"
	"github.com/mcpprep/mcpprep/sources"
)

// Targets returns the names and specs that a request is about.
func (d Decider) Targets(ctx context.Context, request PrepareRequest) ([]string, error) {
	if request.All {
		return d.Catalog.Preparable(ctx, d.In.Project)
	}
	return request.Targets, nil
}

// Prepare works out what one target of a checked request asks for. With an error, the goal has at most its name.
func (d Decider) Prepare(ctx context.Context, request PrepareRequest, target string) (preparation.Goal, error) {
	goal, err := d.asPrepared(ctx, request, target)
	if err == nil && !sources.IsSpec(target) && !d.Parcel.defines(target) {
		err = d.takeEdit(ctx, &goal)
	}
	return d.Parcel.pinned(goal), err
}

// asPrepared is Prepare, with a directory as it was when its server was prepared.
func (d Decider) asPrepared(ctx context.Context, request PrepareRequest, target string) (goal preparation.Goal, err error) {
	goal = preparation.Goal{
		Cause: server.CausePrepare, Place: d.In, Runtime: request.Runtime, MoveTo: request.packageRegistry(),
		Settings: request.Settings, StepTimeout: request.StepTimeout, NoProbe: request.NoProbe, Retry: request.command(target),
	}
	goal.Again = d.In.Locate(goal.Retry).With()
	spec, err := sources.ParseSpec(target)
	switch recipe, isPackage := spec.Recipe(); {
	case d.Parcel.defines(target):
		err = d.wantCarried(ctx, &goal, d.Parcel.Definitions[target])
	case !sources.IsSpec(target):
		goal.Found, err = d.Catalog.Lookup(ctx, d.In.Project, target)
		goal.Wanted = goal.Found
	case err != nil:
	case isPackage:
		err = d.wantPackage(ctx, &goal, cmp.Or(request.Name, spec.DefaultName()), recipe, target)
	default:
		err = d.wantSource(ctx, &goal, request, spec, target)
	}
	if err == nil {
		goal.Wanted.Definition, err = request.edit(goal.Wanted.Definition)
	}
	if err == nil {
		err = goal.Wanted.Definition.Validate()
	}
	if err == nil && goal.Found.Revision != "" {
		err = clients.CheckShown(d.Home.Dir, goal.Found, goal.Wanted.Definition)
	}
	return goal, err
}

// claim points a goal at a name, which may be taken already.
func (d Decider) claim(ctx context.Context, goal *preparation.Goal, name string) error {
	goal.Wanted = server.Entry{Name: name, Enabled: true}
	found, err := d.Catalog.Lookup(ctx, d.In.Project, name)
	if fault.Is(err, fault.NotFound) {
		return nil
	}
	goal.Found, goal.Wanted = found, found
	goal.Wanted.Definition = found.Definition.Normalize()
	return err
}

// wantPackage keeps all that the user has set for a name, and its version too unless the spec gives one.
func (d Decider) wantPackage(ctx context.Context, goal *preparation.Goal, name string, recipe server.Recipe, target string) error {
	if err := d.claim(ctx, goal, name); err != nil {
		return err
	}
	switch wanted := goal.Wanted.Definition.Installation; {
	case goal.Found.Revision == "":
		goal.Wanted.Definition.Installation, goal.Wanted.Spec = &recipe, target
	case !goal.Found.Definition.HasPackageOf(&recipe):
		return nameTaken(*goal)
	case recipe.Version != "":
		wanted.Version, wanted.Before, wanted.Lock = recipe.Version, "", ""
		install.KeepTree(wanted, goal.Found.Definition.Installation)
		goal.Wanted.Spec = target
	}
	return nil
}

// wantCarried points a goal at the definition that came with the request.
func (d Decider) wantCarried(ctx context.Context, goal *preparation.Goal, carried server.Entry) error {
	if err := d.claim(ctx, goal, carried.Name); err != nil {
		return err
	}
	if goal.Found.Revision != "" && !goal.Found.Definition.HasPackageOf(carried.Definition.Installation) {
		return nameTaken(*goal).WithHint("Remove it on that host, or use another name.")
	}
	goal.Wanted.Definition, goal.Wanted.Spec = carried.Definition, cmp.Or(carried.Spec, goal.Wanted.Spec)
	return nil
}

func nameTaken(goal preparation.Goal) *fault.Error {
	return fault.New(fault.Conflict, "name-taken", "the name %s belongs to %s", goal.Found.Name, cmp.Or(goal.Found.Spec, "another server")).
		WithHint("Choose another: %s", goal.Retry.With("--name", "NAME"))
}

// DependsOnProject reports whether a request for these names or specs, or without any for
// all servers, means something else in another project: an index, or a project's own server.
func (d Decider) DependsOnProject(ctx context.Context, targets []string) bool {
	entries, _ := d.Catalog.List(ctx, d.In.Project) // the job reports a catalog that can't be read
	return slices.ContainsFunc(entries, func(entry server.Entry) bool {
		special := entry.Scope != "" || entry.Definition.IsIndexed()
		return special && (len(targets) == 0 || slices.ContainsFunc(targets, func(target string) bool { return means(target, entry) }))
	})
}

func means(target string, entry server.Entry) bool {
	if !sources.IsSpec(target) {
		return target == entry.Name
	}
	spec, err := sources.ParseSpec(target)
	return err == nil && (spec.DefaultName() == entry.Name || cameFrom(entry, spec))
}
