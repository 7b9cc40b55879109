package python

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/runtimes"
	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Source builds a captured Python project's wheel and installs that into a virtual environment.
type Source struct{ ecosystem }

// Fill builds the wheels, which runs the project's code, and installs them over their locked dependencies.
func (Source) Fill(ctx context.Context, b *build.Build) error {
	if !b.Recipe.AllowScripts {
		return fault.New(fault.Failed, "scripts-needed", "building %s runs its code, and scripts are not allowed", b.Recipe.Label()).
			WithHint(build.TrustHint)
	}
	if err := b.UnpackSource(""); err != nil {
		return err
	}
	project := filepath.Join(b.Dir, b.Recipe.Path)
	if !disk.Exists(project, "pyproject.toml") && !disk.Exists(project, "setup.py") {
		return build.NoProject(b.Recipe, "pyproject.toml")
	}
	return withVenv(ctx, b, func(v *venv) error {
		built, err := v.buildWheels(ctx, project)
		if err != nil {
			return err
		}
		if err := v.installDependencies(ctx, project, built); err != nil {
			return err
		}
		for _, own := range built {
			if err := v.installBuilt(ctx, own); err != nil {
				return err
			}
			if err := v.retainWheels(filepath.Dir(own.path)); err != nil { // for a pack
				return err
			}
		}
		return v.markServer(built[0].metadata.Get("Name"))
	})
}

// Docs falls back on the repository's README.
func (s Source) Docs(recipe server.Recipe, dir string) build.Docs {
	docs := s.ecosystem.Docs(recipe, dir)
	if docs.Readme == "" {
		docs.Readme = build.Readme(filepath.Join(dir, recipe.Path), dir)
	}
	return docs
}

// InstallDependencies gives the project in a build's directory an environment with what it depends on, and builds nothing of its own.
func InstallDependencies(ctx context.Context, b *build.Build) error {
	return withVenv(ctx, b, func(v *venv) error { return v.installDependencies(ctx, b.Dir, nil) })
}

// ScriptEntry starts a script in an installation's environment.
func ScriptEntry(dir, script string) server.Invocation {
	return server.Invocation{Command: venvPython(dir), Args: []string{script}, PackageDir: dir, PathDirs: []string{venvBin(dir)}}
}

// buildWheels builds a project, and then the members of its workspace that it needs. An index's package of that name may be anyone's.
func (v *venv) buildWheels(ctx context.Context, project string) ([]wheel, error) {
	locked, err := readUVLock(project, v.Dir)
	if err != nil {
		return nil, err
	}
	var built []wheel
	for dirs := []string{project}; len(built) < len(dirs); {
		next, err := v.buildWheel(ctx, dirs[len(built)], filepath.Join(v.built, strconv.Itoa(len(built))))
		if err != nil {
			return nil, err
		}
		built = append(built, next)
		for _, requirement := range next.requirements() {
			name, hasExtras := requiredName(requirement)
			switch dir, isMember := locked.members[name]; {
			case isMember && (hasExtras || !strings.HasPrefix(dir+"/", v.Dir+"/")):
				return nil, unlockable(requirement)
			case isMember && !slices.Contains(dirs, dir):
				dirs = append(dirs, dir)
			}
		}
	}
	return built, nil
}

func requiredName(requirement string) (name string, hasExtras bool) {
	end := strings.IndexAny(requirement+" ", " \t[(<>=!~;@")
	return canonicalName(requirement[:end]), strings.HasPrefix(strings.TrimSpace(requirement[end:]), "[")
}

func (v *venv) buildWheel(ctx context.Context, project, out string) (wheel, error) {
	if err := v.client.buildWheel(ctx, project, out); err != nil {
		return wheel{}, explain(err, "build", v.Recipe)
	}
	files, _ := fs.Glob(os.DirFS(out), "*.whl")
	if len(files) != 1 {
		return wheel{}, fmt.Errorf("building %s gave %s", v.Recipe.Label(), text.Count(len(files), "wheel"))
	}
	return readWheel(filepath.Join(out, files[0]))
}

// installDependencies locks and installs the dependencies of a project's wheels or, without any,
// those in its pyproject.toml, at the versions in its uv.lock if it has one.
func (v *venv) installDependencies(ctx context.Context, project string, built []wheel) error {
	var declared struct {
		Project struct{ Dependencies []string }
	}
	locked, err := readUVLock(project, v.Dir)
	if err != nil {
		return err
	}
	if built != nil {
		for _, own := range built {
			declared.Project.Dependencies = append(declared.Project.Dependencies, slices.DeleteFunc(own.requirements(), locked.isMember)...)
		}
	} else if err := readTOML(filepath.Join(project, "pyproject.toml"), &declared); errors.Is(err, fs.ErrNotExist) {
		return build.NoProject(v.Recipe, "pyproject.toml")
	} else if err != nil {
		return err
	}
	lock, err := v.lock(ctx, declared.Project.Dependencies, locked.constraints)
	if err != nil {
		return err
	}
	return v.install(ctx, lock)
}

// uvLock is what a project's uv.lock decides.
type uvLock struct {
	// constraints fix the index's packages. One that the lock holds in several versions stays free.
	constraints []string
	// members maps the packages that are built from the source to their directories.
	members map[string]string
}

func (l uvLock) isMember(requirement string) bool {
	name, _ := requiredName(requirement)
	return l.members[name] != ""
}

// readUVLock reads the nearest uv.lock between project and top, if there is one.
func readUVLock(project, top string) (uvLock, error) {
	for !disk.Exists(project, "uv.lock") {
		if project = filepath.Dir(project); !strings.HasPrefix(project, top) {
			return uvLock{}, nil
		}
	}
	var file struct {
		Package []struct {
			Name, Version string
			Source        struct{ Registry, Editable, Directory string }
		}
	}
	if err := readTOML(filepath.Join(project, "uv.lock"), &file); err != nil {
		return uvLock{}, err
	}
	lock, versions := uvLock{members: map[string]string{}}, map[string][]string{}
	for _, locked := range file.Package {
		if locked.Source.Registry != "" {
			versions[locked.Name] = append(versions[locked.Name], locked.Version)
		} else if dir := cmp.Or(locked.Source.Editable, locked.Source.Directory); dir != "" {
			lock.members[canonicalName(locked.Name)] = filepath.Join(project, dir)
		}
	}
	for name, all := range versions {
		if len(all) == 1 {
			lock.constraints = append(lock.constraints, name+"=="+all[0])
		}
	}
	slices.Sort(lock.constraints)
	return lock, nil
}

func readTOML(file string, into any) error {
	data, err := text.ReadFile(file, build.MaxLock)
	if err != nil {
		return err
	}
	if err := toml.Unmarshal(data, into); err != nil {
		return fault.New(fault.Invalid, "invalid-project", "the source's %s: %w", filepath.Base(file), err).WithHint("Correct that file.")
	}
	return nil
}

// SourceNeed reads the project's requires-python.
func (Source) SourceNeed(source fs.FS, recipe server.Recipe, _ server.Runtime) runtimes.Need {
	var declared struct {
		Project struct {
			Python runtimes.Need `toml:"requires-python"`
		}
	}
	_ = toml.Unmarshal(build.ReadSmall(source, recipe.Path, "pyproject.toml"), &declared)
	return declared.Project.Python
}
