package installations

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/mcpprep/mcpprep/internal/fault"
	"github.com/mcpprep/mcpprep/internal/text"
)

// pythonSource builds a captured Python project's wheel and installs that into a virtual environment.
type pythonSource struct{}

func (pythonSource) runtime(*Installer, Recipe) (*runtimeKind, error) { return pythonRuntime, nil }

func (p pythonSource) lock(ctx context.Context, b *build) error {
	return p.withWheel(ctx, b, func(*venv, wheel, pythonLock) error { return nil })
}

func (p pythonSource) fill(ctx context.Context, b *build) error {
	return p.withWheel(ctx, b, func(v *venv, built wheel, lock pythonLock) error {
		if err := v.install(ctx, lock); err != nil {
			return err
		}
		if err := v.installBuilt(ctx, built); err != nil {
			return err
		}
		return v.markServer(built.metadata.Get("Name"))
	})
}

func (pythonSource) withWheel(ctx context.Context, b *build, use func(*venv, wheel, pythonLock) error) error {
	if !b.recipe.AllowScripts {
		return fault.New(fault.Failed, "scripts-needed", "building %s runs its code, and scripts are not allowed", b.recipe.label()).
			WithHint("If you trust it, prepare it with --allow-scripts.")
	}
	if err := b.unpackSource("", b.dir); err != nil {
		return err
	}
	project := filepath.Join(b.dir, b.recipe.Path)
	if !exists(filepath.Join(project, "pyproject.toml")) && !exists(filepath.Join(project, "setup.py")) {
		return noProject(b.recipe, "pyproject.toml")
	}
	return withVenv(ctx, b, func(v *venv) error {
		built, err := v.buildWheel(ctx, project)
		if err != nil {
			return err
		}
		lock, err := v.lockProject(ctx, project, &built)
		if err != nil {
			return err
		}
		return use(v, built, lock)
	})
}

func (pythonSource) entry(recipe Recipe, _ Runtime, dir string) (Entry, error) {
	return pythonEntry(recipe, dir)
}

func (pythonSource) docs(recipe Recipe, dir string) Docs {
	docs := pythonDocs(dir)
	if docs.Readme == "" {
		docs.Readme = readme(filepath.Join(dir, recipe.Path), dir)
	}
	return docs
}

func (v *venv) buildWheel(ctx context.Context, project string) (wheel, error) {
	out := filepath.Join(v.scratch, "built")
	if err := v.client.buildWheel(ctx, project, out); err != nil {
		return wheel{}, explainPython(err, "build", v.recipe)
	}
	files, _ := fs.Glob(os.DirFS(out), "*.whl")
	if len(files) != 1 {
		return wheel{}, fmt.Errorf("building %s gave %s", v.recipe.label(), text.Count(len(files), "wheel"))
	}
	return readWheel(filepath.Join(out, files[0]))
}

// lockProject locks the dependencies of a project's wheel or, without one,
// those in its pyproject.toml, at the versions in its uv.lock if it has one.
func (v *venv) lockProject(ctx context.Context, project string, built *wheel) (pythonLock, error) {
	var declared struct {
		Project struct{ Dependencies []string }
	}
	if built != nil {
		declared.Project.Dependencies = built.requirements()
	} else if err := readTOML(filepath.Join(project, "pyproject.toml"), &declared); errors.Is(err, fs.ErrNotExist) {
		return nil, noProject(v.recipe, "pyproject.toml")
	} else if err != nil {
		return nil, err
	}
	constraints, err := lockedVersions(project, v.dir)
	if err != nil {
		return nil, err
	}
	return v.lock(ctx, declared.Project.Dependencies, constraints)
}

// lockedVersions reads the nearest uv.lock between project and top as
// constraints. A package that it holds in several versions stays free.
func lockedVersions(project, top string) ([]string, error) {
	for !exists(filepath.Join(project, "uv.lock")) {
		if project = filepath.Dir(project); !strings.HasPrefix(project, top) {
			return nil, nil
		}
	}
	var lock struct {
		Package []struct {
			Name, Version string
			Source        struct{ Registry string }
		}
	}
	if err := readTOML(filepath.Join(project, "uv.lock"), &lock); err != nil {
		return nil, err
	}
	versions := map[string][]string{}
	for _, locked := range lock.Package {
		if locked.Source.Registry != "" {
			versions[locked.Name] = append(versions[locked.Name], locked.Version)
		}
	}
	var constraints []string
	for name, all := range versions {
		if len(all) == 1 {
			constraints = append(constraints, name+"=="+all[0])
		}
	}
	slices.Sort(constraints)
	return constraints, nil
}

func readTOML(file string, into any) error {
	data, err := text.ReadFile(file, maxLock)
	if err != nil {
		return err
	}
	if err := toml.Unmarshal(data, into); err != nil {
		return fault.New(fault.Invalid, "invalid-project", "the source's %s: %w", filepath.Base(file), err).WithHint("Correct that file.")
	}
	return nil
}
