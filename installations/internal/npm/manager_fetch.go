package npm

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/tool"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
)

// versions returns which versions of its manager a checkout takes: the one that it names, else those that keep its lock's format.
func (c *checkout) versions() (string, error) {
	if name, version, _ := strings.Cut(c.named, "@"); name == c.name {
		version, _, _ = strings.Cut(version, "+")
		// Anything else would be a URL or a path to npm.
		if _, err := semver.NewConstraint(version); err != nil {
			return "", fault.New(fault.Invalid, "invalid-project", "the packageManager of %s, %.100q, names no published version", c.Recipe.Label(), c.named).
				WithHint("Write it like pnpm@10.10.0.")
		}
		return version, nil
	}
	format := ""
	if match := regexp.MustCompile(`(?m)^(?:lockfileVersion: |__metadata:\s+version: )['"]?(\d+)`).FindSubmatch(text.WithoutMark(c.lock)); match != nil {
		format = string(match[1])
	}
	switch {
	case c.name == "pnpm":
		return cmp.Or(map[string]string{"5": "7", "6": "8"}[format], "10"), nil
	case c.name == "yarn" && format != "":
		return cmp.Or(map[string]string{"4": "2", "5": "3.1", "6": "3", "8": ">=4.0.0 <4.14.0"}[format], "4"), nil
	}
	return "1", nil
}

// findManager returns the checkout's manager: the one on PATH if its version fits and no digest is given, else one that npm fetches into scratch.
func (c *checkout) findManager(ctx context.Context, scratch string) (manager, error) {
	versions, err := c.versions()
	if err != nil {
		return manager{}, err
	}
	pinned, err := c.pin()
	if err != nil {
		return manager{}, err
	}
	if installed, err := exec.LookPath(c.name); err == nil && pinned == nil {
		if found, fits := c.tryManager(ctx, installed, versions, scratch); fits {
			return found, nil
		}
	}
	published := server.Recipe{Type: "npm", Package: c.name, Version: versions}
	if c.name == "yarn" && !slices.Contains([]string{"0", "1"}, strings.Split(strings.TrimLeft(versions, "^~>="), ".")[0]) {
		published.Package = berryPackage
	}
	npm, err := Package{}.project(&build.Build{Installer: c.Installer, Recipe: published, Runtime: c.Runtime, Dir: scratch})
	if err != nil {
		return manager{}, err
	}
	if err := c.fetchManager(ctx, npm, published, pinned); err != nil {
		return manager{}, err
	}
	// A native program lies in a package for each system, from which an install script would have moved it.
	for _, pattern := range []string{"@oven/*/bin/bun", "@pnpm/exe.*/pnpm", ".bin/" + c.name} {
		programs, _ := fs.Glob(os.DirFS(scratch), "node_modules/"+pattern)
		for _, program := range programs {
			if found, fits := c.tryManager(ctx, filepath.Join(scratch, program), versions, scratch); fits {
				return found, found.offerToScripts()
			}
		}
	}
	return manager{}, fault.New(fault.Unsupported, "unsupported-platform", "%s, which installs %s, doesn't start here with node %s", published.Label(), c.Recipe.Label(), c.Runtime.Version).
		WithHint("The job's log has its output. It may need a newer node: --runtime PATH names one.")
}

// tryManager asks a program for its version. It is kept from handing over to a copy that the checkout chooses.
func (c *checkout) tryManager(ctx context.Context, program, versions, scratch string) (manager, bool) {
	found := manager{Tool: c.Installer.Tool(program, tool.Nowhere), checkout: c, scratch: scratch}
	found.Env = process.PrependPath(c.npm.Env, filepath.Join(scratch, "bin"), filepath.Join(scratch, "node_modules", ".bin"))
	found.Tool = found.Without("NODE_ENV", "npm_config_production", "npm_config_omit").With(
		"COREPACK_ENABLE_PROJECT_SPEC=0", "COREPACK_ENABLE_NETWORK=0", "COREPACK_ENV_FILE=0", "YARN_IGNORE_PATH=1", "NO_COLOR=1")
	// A server's own registries are flags to npm. The others take them as variables, pnpm from 11 on only under its own name.
	for _, flag := range c.npm.After {
		if strings.HasPrefix(flag, "--registry=") || strings.HasPrefix(flag, "--@") {
			found.Tool = found.With("npm_config_" + flag[2:])
		}
	}
	for _, pair := range found.Env {
		if name, value, _ := strings.Cut(pair, "="); strings.EqualFold(name, "npm_config_registry") && os.Getenv("pnpm_config_registry") == "" {
			found.Tool = found.With("pnpm_config_registry=" + value)
		}
	}
	answer, err := found.Ask(ctx, "--version")
	version, malformed := semver.NewVersion(strings.TrimSpace(string(answer)))
	if allowed, _ := semver.NewConstraint(versions); err != nil || malformed != nil || !allowed.Check(version) {
		return manager{}, false
	}
	found.major, found.Dir = version.Major(), c.root
	if c.name == "yarn" && found.major > 1 { // The server is started by node alone, which knows only node_modules.
		found.Tool = found.With("YARN_NODE_LINKER=node-modules", "YARN_NM_MODE=classic", "YARN_ENABLE_TELEMETRY=0")
	}
	return found, true
}

// offerToScripts puts a fetched manager where the checkout's scripts find it by name.
func (m manager) offerToScripts() error {
	bin := filepath.Join(m.scratch, "bin")
	err := errors.Join(os.Mkdir(bin, 0o700), os.Symlink(m.Path, filepath.Join(bin, m.name)))
	if err == nil && m.name == "bun" {
		err = os.Symlink(m.Path, filepath.Join(bin, "bunx"))
	}
	return err
}
