package installations

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// pipClient uses pip, which resolves for this system only and learns no dates.
type pipClient struct {
	// python has pip, and target, if set, is the interpreter that it works on instead.
	python tool
	target string
	policy pythonPolicy
}

func (c pipClient) pip() tool {
	pip := c.python
	pip.chatter = []string{"Usage:", " [options] "}
	pip.before = []string{"-I", "-m", "pip", "--no-input", "--no-color", "--disable-pip-version-check"}
	if c.target != "" {
		pip.before = append(pip.before, "--python", c.target)
	}
	return pip
}

// createVenv lends the environment the interpreter's own pip if it can, since
// giving it a copy takes seconds and a thousand files.
func (c pipClient) createVenv(ctx context.Context, dir string) (pythonClient, error) {
	if err := c.python.run(ctx, "-I", "-m", "venv", "--without-pip", filepath.Join(dir, venvDir)); err != nil {
		return nil, err
	}
	c.target = venvPython(dir)
	if err := c.pip().run(ctx, "--version"); !refused(err) {
		return c, err
	}
	c.python.path, c.target = c.target, ""
	return c, c.python.run(ctx, "-I", "-m", "ensurepip")
}

// plan asks what pip would install.
func (c pipClient) plan(ctx context.Context, args ...string) (pythonLock, error) {
	answer, err := c.pip().ask(ctx, slices.Concat(
		[]string{"install", "--dry-run", "--ignore-installed", "--quiet", "--report", "-"}, c.policy.resolveFlags("--uploaded-prior-to"), args)...)
	if err != nil {
		return nil, err
	}
	var report struct {
		Install []struct {
			Metadata struct{ Name, Version string }
			Direct   bool `json:"is_direct"`
			Download struct {
				Archive struct{ Hash string } `json:"archive_info"`
			} `json:"download_info"`
		}
	}
	if err := json.Unmarshal(answer, &report); err != nil {
		return nil, fmt.Errorf("reading pip's report: %w", err)
	}
	var lock pythonLock
	for _, item := range report.Install {
		sum := strings.Replace(item.Download.Archive.Hash, "=", ":", 1)
		pin := pythonPin{name: item.Metadata.Name, version: item.Metadata.Version, digests: []string{sum}}
		if item.Direct || !pin.valid() {
			return nil, unlockable(pin.name)
		}
		lock = append(lock, pin)
	}
	return lock, nil
}

func (c pipClient) newest(ctx context.Context, requirement string) (Release, error) {
	lock, err := c.plan(ctx, "--no-deps", requirement)
	if said(err, "No module named pip") { // Some systems' Python has it only within virtual environments.
		return c.newestInVenv(ctx, requirement)
	}
	if err != nil {
		return Release{}, err
	}
	if len(lock) != 1 {
		return Release{}, fmt.Errorf("pip chose %d releases for %s", len(lock), requirement)
	}
	return Release{Version: lock[0].version}, nil
}

func (c pipClient) newestInVenv(ctx context.Context, requirement string) (Release, error) {
	dir, err := os.MkdirTemp("", "mcpprep-pip-")
	if err != nil {
		return Release{}, err
	}
	defer os.RemoveAll(dir)
	equipped, err := c.createVenv(ctx, dir)
	if err != nil {
		return Release{}, err
	}
	return equipped.newest(ctx, requirement)
}

func (c pipClient) resolve(ctx context.Context, requirements, constraints string, _ warner) (pythonLock, error) {
	return c.plan(ctx, "-r", requirements, "-c", constraints)
}

func (c pipClient) download(ctx context.Context, lock, dir string) error {
	return c.pip().run(ctx, slices.Concat([]string{"download", "--dest", dir}, installFlags(lock, ""), c.policy.buildFlags())...)
}

func (c pipClient) install(ctx context.Context, lock, wheelhouse string) error {
	return c.pip().run(ctx, slices.Concat(
		[]string{"install", "--compile", "--no-warn-script-location"}, installFlags(lock, wheelhouse), c.policy.buildFlags())...)
}

func (c pipClient) buildWheel(ctx context.Context, project, out string) error {
	c.python.dir = project
	return c.pip().run(ctx, "wheel", "--no-deps", "--wheel-dir", out, ".")
}
