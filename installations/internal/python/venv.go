package python

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/tool"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/secret"
	"github.com/mcpprep/mcpprep/internal/server"
)

const venvDir = ".venv"

func venvBin(dir string) string { return filepath.Join(dir, venvDir, "bin") }

func venvPython(dir string) string { return filepath.Join(venvBin(dir), "python") }

// venv is a build's virtual environment while it is being filled.
type venv struct {
	*build.Build
	client  pythonClient
	scratch string
	// built is where a project's own wheels are put.
	built string
}

func withVenv(ctx context.Context, b *build.Build, use func(*venv) error) error {
	root := filepath.Join(b.Dir, venvDir)
	if err := os.RemoveAll(root); err != nil { // A source may have brought its author's.
		return err
	}
	client, err := newClient(ctx, b.Installer, b.Recipe, b.Runtime.Path)
	if err != nil {
		return err
	}
	if client, err = client.createVenv(ctx, b.Dir); err != nil {
		return tool.Explain(err, "could not create a virtual environment", noVenv)
	}
	v := &venv{Build: b, client: client, scratch: filepath.Join(root, "scratch"), built: filepath.Join(root, "scratch", "built")}
	if b.Box != nil {
		leave, err := v.enterBox(ctx)
		if err != nil {
			return err
		}
		defer leave()
	}
	if err := os.MkdirAll(v.wheelhouse(), 0o755); err != nil {
		return err
	}
	b.Installed.Native = true // Packages are installed for one version of Python.
	b.PathDirs = []string{venvBin(b.Dir)}
	if err := use(v); err != nil {
		return err
	}
	return os.RemoveAll(v.scratch)
}

func (v *venv) wheelhouse() string { return filepath.Join(v.scratch, "wheels") }

func (v *venv) write(name, content string) (string, error) {
	file := filepath.Join(v.scratch, name)
	return file, os.WriteFile(file, []byte(content+"\n"), 0o644)
}

// lock returns the recipe's lock if it names one, and otherwise resolves and retains one.
func (v *venv) lock(ctx context.Context, requirements, constraints []string) (pythonLock, error) {
	if v.Recipe.Lock != "" || v.Unpacked {
		given, err := v.GivenLock()
		if err != nil {
			return nil, err
		}
		lock, err := parseLock(string(given))
		if err != nil {
			return nil, build.InvalidLock(v.Recipe)
		}
		return lock, nil
	}
	lock, err := v.resolve(ctx, requirements, constraints)
	if err != nil {
		return nil, err
	}
	return lock, v.RetainLock([]byte(lock.String()))
}

func (v *venv) resolve(ctx context.Context, requirements, constraints []string) (pythonLock, error) {
	if len(requirements) == 0 {
		return nil, nil
	}
	for _, requirement := range requirements {
		if !server.IsPythonRequirement(requirement) {
			return nil, unlockable(requirement)
		}
	}
	wanted, err := v.write("wanted.in", strings.Join(requirements, "\n"))
	if err != nil {
		return nil, err
	}
	within, err := v.write("constraints.in", strings.Join(constraints, "\n"))
	if err != nil {
		return nil, err
	}
	lock, warning, err := v.client.resolve(ctx, wanted, within)
	if warning != "" {
		v.Warn("%s", warning)
	}
	return lock, explain(err, "resolve", v.Recipe)
}

func unlockable(requirement string) error {
	return fault.New(fault.Unsupported, "unlockable-dependency", "the dependency %q is not a package in an index with a SHA-256 digest, so it can't be locked", secret.RedactURLs(requirement)).
		WithHint("Install this server by hand, and give its command to mcpprep add.")
}

// install puts a lock's packages into the environment, from retained wheels
// alone if they are all there, and otherwise retaining them first.
func (v *venv) install(ctx context.Context, lock pythonLock) error {
	if len(lock) == 0 {
		return nil
	}
	file, err := v.write("lock.txt", lock.String())
	if err != nil {
		return err
	}
	if found := v.gatherRetained(lock); v.Unpacked {
		return blameWheels(v.client.install(ctx, file, v.wheelhouse()))
	} else if found {
		if err := v.client.install(ctx, file, v.wheelhouse()); !tool.Refused(err) {
			return err
		}
	}
	downloads := filepath.Join(v.scratch, "downloads")
	shortfall := v.client.download(ctx, file, downloads)
	if shortfall == nil {
		if err := v.retainWheels(downloads); err != nil {
			return err
		}
		v.gatherRetained(lock)
		if shortfall = v.client.install(ctx, file, v.wheelhouse()); shortfall == nil {
			return nil
		}
	}
	if err := v.client.install(ctx, file, ""); err != nil {
		return explain(err, "install", v.Recipe)
	}
	v.Warn("not every package could be retained as a wheel, so installing this again needs the index")
	return nil
}

// gatherRetained links each retained wheel that the lock allows into the wheelhouse, and reports whether there are any.
func (v *venv) gatherRetained(lock pythonLock) (found bool) {
	for _, pin := range lock {
		for _, sum := range pin.digests {
			retained, err := retainedWheel(v.Build, sum)
			if err != nil {
				continue
			}
			v.LetRead(retained.path)
			if err := os.Symlink(retained.path, filepath.Join(v.wheelhouse(), retained.filename)); err == nil || errors.Is(err, fs.ErrExist) {
				v.Needs(sum)
				found = true
			}
		}
	}
	return found
}

func (v *venv) retainWheels(dir string) error {
	names, _ := fs.Glob(os.DirFS(dir), "*.whl")
	for _, name := range names {
		file, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		_, err = v.Retain(file)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// installBuilt installs a wheel by name, since a path would be recorded in the environment.
func (v *venv) installBuilt(ctx context.Context, built wheel) error {
	sum, _, err := digest.File(built.path)
	if err != nil {
		return err
	}
	file, err := v.write("built.txt", fmt.Sprintf("%s==%s --hash=%s", built.metadata.Get("Name"), built.metadata.Get("Version"), sum))
	if err != nil {
		return err
	}
	return explain(v.client.install(ctx, file, filepath.Dir(built.path)), "install", v.Recipe)
}

// serverMarker is the file that says which of an environment's packages is the server.
func serverMarker(dir string) string { return filepath.Join(dir, venvDir, "server.txt") }

func (v *venv) markServer(name string) error {
	return v.WriteFile(serverMarker(v.Dir), []byte(canonicalName(name)))
}
