package python

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/tool"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/scratch"
)

// pipClient uses pip, which resolves for this system only and learns no dates.
type pipClient struct {
	// python has pip, and target, if set, is the interpreter that it works on instead.
	python tool.Tool
	target string
	policy filePolicy
}

func (c pipClient) pip() tool.Tool {
	pip := c.python
	pip.Chatter = []string{"Usage:", " [options] "}
	pip.Before = []string{"-I", "-m", "pip", "--no-input", "--no-color", "--disable-pip-version-check"}
	if c.target != "" {
		pip.Before = append(pip.Before, "--python", c.target)
	}
	return pip
}

// createVenv lends the environment the interpreter's own pip if it can, since
// giving it a copy takes seconds and a thousand files.
func (c pipClient) createVenv(ctx context.Context, dir string) (pythonClient, error) {
	if err := c.python.Run(ctx, "-I", "-m", "venv", "--without-pip", filepath.Join(dir, venvDir)); err != nil {
		return nil, err
	}
	c.target = venvPython(dir)
	if err := c.pip().Run(ctx, "--version"); !tool.Refused(err) {
		return c, err
	}
	c.python.Path, c.target = c.target, ""
	return c, c.python.Run(ctx, "-I", "-m", "ensurepip")
}

// pipChoice is one file in pip's installation report.
type pipChoice struct {
	Metadata struct{ Name, Version string }
	Direct   bool `json:"is_direct"`
	Download struct {
		URL     string
		Archive struct {
			// Hash is ALGORITHM=HEX. It is deprecated, but pip before 23.1 has no Hashes.
			Hash   string
			Hashes struct{ SHA256 string }
		} `json:"archive_info"`
	} `json:"download_info"`
}

func (c pipChoice) digest() string {
	if archive := c.Download.Archive; archive.Hashes.SHA256 != "" {
		return "sha256:" + archive.Hashes.SHA256
	}
	return strings.Replace(c.Download.Archive.Hash, "=", ":", 1)
}

func (c pipChoice) filename() string {
	address, err := url.Parse(c.Download.URL)
	if err != nil {
		return ""
	}
	return path.Base(address.Path)
}

// plan asks what pip would install.
func (c pipClient) plan(ctx context.Context, args ...string) ([]pipChoice, error) {
	answer, err := c.pip().Ask(ctx, slices.Concat(
		[]string{"install", "--dry-run", "--ignore-installed", "--quiet", "--report", "-"}, c.policy.resolveFlags("--uploaded-prior-to"), args)...)
	if err != nil {
		return nil, err
	}
	var report struct{ Install []pipChoice }
	if err := json.Unmarshal(answer, &report); err != nil {
		return nil, fmt.Errorf("reading pip's report: %w", err)
	}
	return report.Install, nil
}

func (c pipClient) newest(ctx context.Context, requirement string) (build.Release, error) {
	chosen, err := c.plan(ctx, "--no-deps", requirement)
	if tool.Said(err, "No module named pip") { // Some systems' Python has it only within virtual environments.
		return inVenv(ctx, c, func(equipped pythonClient) (build.Release, error) { return equipped.newest(ctx, requirement) })
	}
	if err != nil {
		return build.Release{}, err
	}
	if len(chosen) != 1 {
		return build.Release{}, fmt.Errorf("pip chose %d releases for %s", len(chosen), requirement)
	}
	return build.Release{Version: chosen[0].Metadata.Version}, nil
}

// inVenv asks the pip of a throwaway environment.
func inVenv[T any](ctx context.Context, c pipClient, ask func(pythonClient) (T, error)) (none T, _ error) {
	dir, err := scratch.New("pip")
	if err != nil {
		return none, err
	}
	defer dir.Remove()
	equipped, err := c.createVenv(ctx, dir.Path)
	if err != nil {
		return none, tool.Explain(err, "could not create a virtual environment", noVenv)
	}
	return ask(equipped)
}

func (c pipClient) resolve(ctx context.Context, requirements, constraints string) (pythonLock, string, error) {
	chosen, err := c.plan(ctx, "-r", requirements, "-c", constraints)
	if err != nil {
		return nil, "", err
	}
	var lock pythonLock
	var unsummed []string
	for _, choice := range chosen {
		pin := pythonPin{name: choice.Metadata.Name, version: choice.Metadata.Version}
		if choice.Direct || !pin.wellFormed() {
			return nil, "", unlockable(pin.name)
		}
		if sum := choice.digest(); digest.Valid(sum) {
			pin.digests = []string{sum}
		} else {
			unsummed = append(unsummed, pin.name+"=="+pin.version)
		}
		lock = append(lock, pin)
	}
	if len(unsummed) == 0 {
		return lock, "", nil
	}
	// pip reports just one of the digests that the index gives, and that may be an MD5.
	dir := filepath.Join(filepath.Dir(requirements), "unsummed")
	if err := c.pip().Run(ctx, slices.Concat([]string{"download", "--no-deps", "--dest", dir}, c.policy.buildFlags(), unsummed)...); err != nil {
		return nil, "", err
	}
	for n, choice := range chosen {
		if lock[n].digests != nil {
			continue
		}
		sum, _, err := digest.File(filepath.Join(dir, choice.filename()))
		if err != nil {
			return nil, "", err
		}
		lock[n].digests = []string{sum}
	}
	return lock, "", nil
}

func (c pipClient) download(ctx context.Context, lock, dir string) error {
	return c.pip().Run(ctx, slices.Concat([]string{"download", "--dest", dir}, c.policy.installFlags(lock, ""))...)
}

func (c pipClient) install(ctx context.Context, lock, wheelhouse string) error {
	return c.pip().Run(ctx, slices.Concat(
		[]string{"install", "--compile", "--no-warn-script-location"}, c.policy.installFlags(lock, wheelhouse))...)
}

func (c pipClient) buildWheel(ctx context.Context, project, out string) error {
	c.python.Dir = project
	return c.pip().Run(ctx, "wheel", "--no-deps", "--wheel-dir", out, ".")
}
