package runtimes

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/server"
)

const identifyTimeout = 30 * time.Second

// Kind says how to find and question one kind of runtime.
type Kind struct {
	Name     string
	Programs []string
	// question makes the program print its version, then if it can its ABI and its own path, a line each.
	question []string
	HowToGet string
}

// The kinds of runtime.
var (
	Node = &Kind{
		Name:     "node",
		Programs: []string{"node", "nodejs"},
		question: []string{"-p", `const p = process; [p.versions.node, ["node", p.versions.modules, p.platform, p.arch].join("-"), p.execPath].join("\n")`},
		HowToGet: "Install Node.js (https://nodejs.org, or your system's nodejs and npm packages)",
	}
	Python = &Kind{
		Name:     "python",
		Programs: []string{"python3", "python"},
		// An activated virtual environment may be deleted; the interpreter that it was made from stays.
		question: []string{"-I", "-c", `import sys, sysconfig
print("%d.%d.%d" % sys.version_info[:3], sysconfig.get_config_var("SOABI"), getattr(sys, "_base_executable", sys.executable), sep="\n")`},
		HowToGet: "Install Python 3 (https://www.python.org, or your system's python3 and python3-venv packages)",
	}
	Container = &Kind{
		Name:     "container",
		Programs: []string{"docker", "podman"},
		question: []string{"--version"},
		HowToGet: "Install Docker or Podman",
	}
	kinds = []*Kind{Node, Python, Container}
)

// Check returns the runtime as it is now, for the cost of one stat while its
// file is unchanged. It fails with the reason missing-runtime if it is gone or
// won't start, and with runtime-changed if it has another ABI.
func Check(ctx context.Context, r server.Runtime) (server.Runtime, error) {
	if !Replaced(r) {
		return r, nil
	}
	const hint = "Run mcpprep prepare again, to rebuild with the runtime that is installed now."
	gone := fault.New(fault.NotPrepared, "missing-runtime", "%s (%s %s) is gone or no longer starts", r.Path, r.Name, r.Version).WithHint(hint)
	kind := slices.IndexFunc(kinds, func(k *Kind) bool { return k.Name == r.Name })
	stamp, err := stampOf(r)
	if err != nil || kind < 0 {
		return r, gone
	}
	now, _, err := kinds[kind].identify(ctx, r.Path)
	switch {
	case ctx.Err() != nil:
		return r, context.Cause(ctx)
	case err != nil:
		return r, gone
	case now.ABI != r.ABI:
		return now, fault.New(fault.NotPrepared, "runtime-changed", "%s was %s %s and is now %s", r.Path, r.Name, r.Version, now.Version).WithHint(hint)
	}
	r.Version, r.Stamp = now.Version, stamp
	return r, nil
}

// Replaced reports whether the runtime's file has changed or gone since it was identified.
func Replaced(r server.Runtime) bool {
	if r.Path == "" {
		return false
	}
	stamp, err := stampOf(r)
	return err != nil || stamp != r.Stamp
}

// stampOf leaves out the inode and fractions of a second, which an image's layers don't keep.
func stampOf(r server.Runtime) (string, error) {
	info, err := os.Stat(r.Path)
	if err != nil {
		return "", err
	}
	if r.Artifact != "" { // Its content is fixed, but reusing it renews its time.
		return fmt.Sprint(info.Size()), nil
	}
	return fmt.Sprintf("%d-%d", info.Size(), info.ModTime().Unix()), nil
}

// Choose returns the runtime to install with: as Find, but a node that a version manager may remove is copied into the home.
func (k *Kind) Choose(ctx context.Context, i *build.Installer, preferred string) (server.Runtime, error) {
	found, err := k.Find(ctx, preferred)
	if err != nil || k != Node {
		return found, err
	}
	return retainNode(ctx, i, found)
}

// Find identifies the program or version named by preferred if that is set, else the first on PATH, else any that is installed.
func (k *Kind) Find(ctx context.Context, preferred string) (server.Runtime, error) {
	if preferred != "" {
		path, err := process.LookPath(preferred, os.Environ(), "")
		if err != nil {
			return k.findRequested(ctx, preferred)
		}
		found, _, err := k.identify(ctx, path)
		return found, err
	}
	found, err := k.fromPath(ctx)
	if err == nil || k == Container {
		return found, err
	}
	if found, ok := k.installed(ctx, ""); ok {
		return found, nil
	}
	if k == Python {
		if found, err := uvPython(ctx, new(build.Installer), "3", true); err == nil {
			return found, nil
		}
	}
	return server.Runtime{}, err
}

// settle identifies a program that nobody named. A link is kept, since it outlives upgrades.
// A shim picks a version by the working directory, so it gives way to what it started.
func (k *Kind) settle(ctx context.Context, path string) (server.Runtime, error) {
	found, own, err := k.identify(ctx, path)
	if err == nil && own != "" && (k == Python || !disk.SameFile(path, own)) {
		found.Path = own
		found.Stamp, err = stampOf(found)
	}
	return found, err
}

// identify runs the program, and also returns where it says that it lives.
func (k *Kind) identify(ctx context.Context, path string) (found server.Runtime, own string, err error) {
	bounded, cancel := context.WithTimeout(ctx, identifyTimeout)
	defer cancel()
	// NODE_OPTIONS can preload code that prints.
	program := new(build.Installer).Tool(path, "").Without("NODE_OPTIONS")
	answer, err := program.Ask(bounded, k.question...)
	if ctx.Err() != nil {
		return server.Runtime{}, "", context.Cause(ctx)
	}
	if err != nil {
		return server.Runtime{}, "", k.missing("%s does not work as %s: %v", path, k.Programs[0], err)
	}
	lines := strings.SplitN(strings.TrimSpace(string(answer)), "\n", 3)
	found = server.Runtime{Name: k.Name, Path: path, Version: lines[0]}
	if k != Container {
		if len(lines) < 3 || !filepath.IsAbs(lines[2]) {
			return server.Runtime{}, "", k.missing("%s does not answer as %s does", path, k.Programs[0])
		}
		found.ABI, own = lines[1], lines[2]
	}
	found.Stamp, err = stampOf(found)
	return found, own, err
}

func (k *Kind) missing(format string, args ...any) error {
	return fault.New(fault.Failed, "missing-runtime", format, args...).WithHint("%s, or name one with --runtime PATH.", k.HowToGet)
}
