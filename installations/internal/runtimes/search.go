package runtimes

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/tool"
	"github.com/mcpprep/mcpprep/internal/base/pep440"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/base/scratch"
	"github.com/mcpprep/mcpprep/internal/server"
)

// FindFitting returns a runtime like unfit that meets need: an installed one or, if mayFetch, a Python that uv fetches.
func FindFitting(ctx context.Context, i *build.Installer, unfit server.Runtime, need Need, mayFetch bool) (server.Runtime, bool) {
	if unfit.Name == Node.Name {
		found, ok := Node.installed(ctx, need)
		if !ok {
			return found, false
		}
		retained, err := retainNode(ctx, i, found)
		return retained, err == nil
	}
	if found, ok := Python.installed(ctx, need); ok {
		return found, true
	}
	found, err := uvPython(ctx, i, strings.ReplaceAll(string(need), " ", ""), mayFetch)
	return found, err == nil && need.MetBy(found)
}

// Answers reports whether the runtime is what a user means by a path, a program's name or a version.
func Answers(r server.Runtime, request string) bool {
	if request == "" || request == r.Path || request == r.Origin {
		return true
	}
	need := requested(r.Name, request)
	return need != "" && need.MetBy(r)
}

// requested reads a request such as 22, 3.12 or >=3.11. It gives "" for a program's name or path.
func requested(runtime, request string) Need {
	bare := regexp.MustCompile(`^v?\d+(\.\d+){0,2}$`).MatchString(request)
	_, notRange := semver.NewConstraint(request)
	switch {
	case runtime == Node.Name && notRange == nil:
		return Need(request)
	case runtime == Python.Name && bare:
		return Need("==" + strings.TrimPrefix(request, "v") + ".*")
	case runtime == Python.Name && regexp.MustCompile(`^([<>]=?|[=!~]=) *\d[<>=!~\d.*, ]*$`).MatchString(request):
		return Need(request)
	}
	return ""
}

// findRequested finds a runtime by its version or, for Python, by anything that uv's --python takes.
func (k *Kind) findRequested(ctx context.Context, request string) (server.Runtime, error) {
	need := requested(k.Name, request)
	askUV := k == Python && !strings.Contains(request, "/") && !strings.HasPrefix(request, "-")
	if askUV { // uv goes first, so that it is the very interpreter that uvx takes.
		if found, err := uvPython(ctx, new(build.Installer), request, false); err == nil {
			return found, nil
		}
	}
	if need != "" {
		if found, ok := k.installed(ctx, need); ok {
			return found, nil
		}
	}
	switch {
	case askUV:
		return uvPython(ctx, new(build.Installer), request, true)
	case need != "":
		return server.Runtime{}, k.missing("no %s %s is installed", k.Name, request)
	}
	return server.Runtime{}, k.missing("the runtime %s is not a program that can be run", request)
}

// installed returns the first runtime on PATH that meets need, or else the newest such that a version manager keeps.
func (k *Kind) installed(ctx context.Context, need Need) (newest server.Runtime, ok bool) {
	var seen []string
	try := func(path string) (server.Runtime, bool) {
		target, err := filepath.EvalSymlinks(path)
		if err != nil || slices.Contains(seen, target) {
			return server.Runtime{}, false
		}
		seen = append(seen, target)
		found, err := k.settle(ctx, path)
		return found, err == nil && need.MetBy(found)
	}
	for _, path := range k.onPath() {
		if found, fits := try(path); fits {
			return found, true
		}
	}
	for _, path := range k.managed() {
		if found, fits := try(path); fits && (!ok || Need(">"+newest.Version).MetBy(found)) {
			newest, ok = found, true
		}
	}
	return newest, ok
}

// onPath lists every program of this kind on PATH, with those named like python3.12.
func (k *Kind) onPath() (paths []string) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		names := k.Programs
		if k == Python {
			versioned := globIn(dir, "python3.[1-9][0-9]")
			slices.Reverse(versioned)
			names = slices.Concat(names, versioned)
		}
		for _, name := range names {
			if path, err := process.LookPath(filepath.Base(name), []string{"PATH=" + dir}, ""); err == nil {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// managed lists the programs of this kind that version managers and Homebrew keep. uv is asked for its own.
func (k *Kind) managed() (paths []string) {
	home, _ := os.UserHomeDir()
	data := cmp.Or(os.Getenv("XDG_DATA_HOME"), home+"/.local/share")
	config := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), home+"/.config")
	for _, manager := range []struct {
		variable     string
		defaults     []string
		node, python string
	}{
		{"NVM_DIR", []string{home + "/.nvm", config + "/nvm"}, "versions/node/*/bin/node", ""},
		{"FNM_DIR", []string{data + "/fnm", home + "/.fnm", home + "/Library/Application Support/fnm"}, "node-versions/*/installation/bin/node", ""},
		{"VOLTA_HOME", []string{home + "/.volta"}, "tools/image/node/*/bin/node", ""},
		{"NODENV_ROOT", []string{home + "/.nodenv"}, "versions/*/bin/node", ""},
		{"MISE_DATA_DIR", []string{data + "/mise"}, "installs/node/*/bin/node", "installs/python/*/bin/python3"},
		{"ASDF_DATA_DIR", []string{home + "/.asdf"}, "installs/nodejs/*/bin/node", "installs/python/*/bin/python3"},
		{"PYENV_ROOT", []string{home + "/.pyenv"}, "", "versions/3*[0-9]/bin/python3"},
		{"HOMEBREW_PREFIX", []string{"/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew"}, "opt/node*/bin/node", "opt/python@3*/libexec/bin/python"},
	} {
		pattern, roots := manager.node, manager.defaults
		if k == Python {
			pattern = manager.python
		}
		if root := os.Getenv(manager.variable); root != "" {
			roots = []string{root}
		}
		for _, root := range roots {
			if pattern != "" && filepath.IsAbs(root) {
				paths = append(paths, globIn(root, pattern)...)
			}
		}
	}
	return paths
}

// globIn takes dir as it is, whatever characters its name holds.
func globIn(dir, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(dir), pattern)
	for n, name := range names {
		names[n] = filepath.Join(dir, name)
	}
	return names
}

// Need is the versions of its runtime that a package asks for, as engines or requires-python spell them. Empty allows all.
type Need string

// MetBy reports whether the runtime is one that need allows. A need that can't be read allows all.
func (need Need) MetBy(r server.Runtime) bool {
	switch r.Name {
	case Python.Name:
		return pep440.Allows(string(need), r.Version)
	case Node.Name:
		allowed, unreadable := semver.NewConstraint(string(need))
		release, _, _ := strings.Cut(r.Version, "-") // npm lets a nightly build stand for its release.
		version, err := semver.NewVersion(release)
		return unreadable != nil || err != nil || allowed.Check(version)
	}
	return true
}

// uvPython returns the interpreter that uvx would use for a request. If mayFetch, uv downloads one where its settings allow that.
func uvPython(ctx context.Context, i *build.Installer, request string, mayFetch bool) (server.Runtime, error) {
	path, err := process.LookPath("uv", os.Environ(), "")
	if err != nil {
		return server.Runtime{}, Python.missing("no Python %s is installed, and uv is not on PATH to fetch one", request)
	}
	ctx, cancel := tool.Deadline(ctx, i.Limit(), "fetching Python "+request)
	defer cancel()
	uv := i.Tool(path, tool.Nowhere).Without("UV_WORKING_DIR", "UV_VENV_SEED")
	uv.After = []string{"--no-project", "--color=never", "--no-progress"}
	answer, err := uv.Ask(ctx, "python", "find", "--system", request)
	if tool.Refused(err) && mayFetch {
		if err = fetchPython(ctx, uv, request); err == nil {
			answer, err = uv.Ask(ctx, "python", "find", "--system", request)
		}
	}
	if tool.Refused(err) {
		return server.Runtime{}, Python.missing("uv has no Python %s: %v", request, err)
	}
	if err != nil {
		return server.Runtime{}, err
	}
	return Python.settle(ctx, strings.TrimSpace(string(answer)))
}

// fetchPython makes uv need an interpreter. Unlike uv python install, that heeds python-downloads = "manual" and puts nothing on PATH.
func fetchPython(ctx context.Context, uv tool.Tool, request string) error {
	dir, err := scratch.New("python")
	if err != nil {
		return err
	}
	defer dir.Remove()
	return uv.Run(ctx, "venv", "--python="+request, dir.Path)
}
