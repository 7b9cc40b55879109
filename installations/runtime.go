package installations

import (
	"context"
	goruntime "runtime"

	"github.com/mcpprep/mcpprep/installations/internal/oci"
	"github.com/mcpprep/mcpprep/installations/internal/python"
	"github.com/mcpprep/mcpprep/installations/internal/runtimes"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Need is the versions of its runtime that a package asks for. Empty allows all.
type Need = runtimes.Need

// FindRuntime identifies the runtime that a recipe needs: the program or version
// named by preferred if that is set, else the first on PATH, else any that is installed.
func (i *Installer) FindRuntime(ctx context.Context, recipe server.Recipe, preferred string) (server.Runtime, error) {
	ecosystem, err := ecosystemOf(recipe)
	if err != nil {
		return server.Runtime{}, err
	}
	kind, err := ecosystem.Runtime(i.settings(), recipe)
	if err != nil {
		return server.Runtime{}, err
	}
	if kind == nil {
		return server.Runtime{ABI: goruntime.GOOS + "-" + goruntime.GOARCH}, nil
	}
	return kind.Choose(ctx, i.settings(), preferred)
}

// FindFitting returns a runtime like unfit that meets need: an installed one or, if mayFetch, a Python that uv fetches.
func (i *Installer) FindFitting(ctx context.Context, unfit server.Runtime, need Need, mayFetch bool) (server.Runtime, bool) {
	return runtimes.FindFitting(ctx, i.settings(), unfit, need, mayFetch)
}

// SourceNeed returns what a captured project or a bundle asks of a runtime. A published package tells only once it is installed.
func (i *Installer) SourceNeed(recipe server.Recipe, runtime server.Runtime) Need {
	ecosystem, ok := ecosystems[recipe.Type].(needsInSource)
	if !ok {
		return ""
	}
	source, err := i.settings().OpenSource(recipe)
	if err != nil {
		return "" // Installing reports it.
	}
	defer source.Close()
	return ecosystem.SourceNeed(source, recipe, runtime)
}

// InstalledNeed returns what the published package in a filled directory asks of its runtime.
func InstalledNeed(recipe server.Recipe, dir string) Need {
	if ecosystem, ok := ecosystems[recipe.Type].(needsOnceInstalled); ok {
		return ecosystem.InstalledNeed(recipe, dir)
	}
	return ""
}

// UnmetNeed returns the need that made a lookup or an installation fail, if one did.
func UnmetNeed(err error) Need { return python.UnmetNeed(err) }

// CheckRuntime returns the runtime as it is now, or fails with missing-runtime or runtime-changed.
func CheckRuntime(ctx context.Context, r server.Runtime) (server.Runtime, error) {
	return runtimes.Check(ctx, r)
}

// ImageLost reports whether a recipe is of an image that its engine doesn't have. No file in the home shows that.
func ImageLost(ctx context.Context, recipe *server.Recipe, runtime server.Runtime) bool {
	return recipe != nil && recipe.Type == "oci" && oci.Image{}.Lost(ctx, *recipe, runtime)
}

// RuntimeReplaced reports whether the runtime's file has changed or gone since it was identified.
func RuntimeReplaced(r server.Runtime) bool { return runtimes.Replaced(r) }

// RuntimeAnswers reports whether the runtime is what a user means by a path, a program's name or a version.
func RuntimeAnswers(r server.Runtime, request string) bool { return runtimes.Answers(r, request) }
