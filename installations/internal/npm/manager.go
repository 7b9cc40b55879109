package npm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/tool"
	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
)

// A manager is the package manager with which a checkout's authors install it.
type manager struct {
	tool.Tool
	*checkout
	// major is its major version. Yarn is another program from 2 on.
	major uint64
	// scratch is a directory that lasts as long as the build.
	scratch string
}

// install installs exactly what the lock says, over whatever is there. No file is linked to a cache, since servers write here.
func (m manager) install(ctx context.Context) error {
	if m.reusing {
		if err := m.copyDependencies(ctx); err != nil {
			return err
		}
	}
	if m.Recipe.AllowScripts {
		return m.explain(m.frozenInstall(ctx))
	}
	if err := m.confine(); err != nil {
		return err
	}
	if err := m.frozenInstall(ctx); err != nil {
		return m.explain(err)
	}
	return m.noteSkippedScripts()
}

func (m manager) frozenInstall(ctx context.Context) error {
	switch {
	case m.name == "pnpm":
		return m.pnpmInstall(ctx)
	case m.name == "bun":
		return m.Run(ctx, m.unlessScripts([]string{"install", "--frozen-lockfile", "--backend=copyfile"}, "--ignore-scripts")...)
	case m.major == 1:
		return m.classicInstall(ctx)
	}
	return m.berryInstall(ctx)
}

// noteSkippedScripts names the installed packages that have install scripts. Only npm keeps a list of them.
func (m manager) noteSkippedScripts() error {
	return filepath.WalkDir(m.root, func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		parent := filepath.Dir(dir)
		if strings.HasPrefix(filepath.Base(parent), "@") {
			parent = filepath.Dir(parent)
		}
		if filepath.Base(parent) != "node_modules" {
			return nil
		}
		project, _ := readPackageJSON(dir)
		if scripts := project.Scripts; scripts.Preinstall+scripts.Install+scripts.Postinstall != "" || disk.Exists(dir, "binding.gyp") {
			m.Installed.SkippedScripts = append(m.Installed.SkippedScripts, project.Name)
		}
		return nil
	})
}

func (m manager) unlessScripts(args []string, more ...string) []string {
	if m.Recipe.AllowScripts {
		return args
	}
	return append(args, more...)
}

func (m manager) pnpmInstall(ctx context.Context) error {
	args := []string{
		"install", "--frozen-lockfile", "--config.package-import-method=clone-or-copy", "--config.confirm-modules-purge=false",
		"--config.enable-global-virtual-store=false", "--config.modules-dir=node_modules", "--config.virtual-store-dir=node_modules/.pnpm",
		"--config.manage-package-manager-versions=false", "--config.pm-on-fail=ignore", "--config.update-notifier=false",
		"--config.ignore-scripts=" + strconv.FormatBool(!m.Recipe.AllowScripts),
	}
	if !disk.Exists(m.root, "pnpm-workspace.yaml") {
		args = append(args, "--ignore-workspace") // Any that it would find is not the checkout's.
	}
	return m.Run(ctx, m.unlessScripts(args, "--ignore-pnpmfile", "--prod")...)
}

// classicInstall points the lock at the user's mirror for the while: its addresses are final to Yarn 1, and its digests still hold.
func (m manager) classicInstall(ctx context.Context) error {
	file, mirrored := filepath.Join(m.root, "yarn.lock"), m.lock
	if registry := m.npmRegistry(ctx); registry != nil {
		public := regexp.MustCompile(`resolved "https?://registry\.(yarnpkg\.com|npmjs\.org)/`)
		mirrored = public.ReplaceAllLiteral(m.lock, []byte(`resolved "`+strings.TrimSuffix(registry.String(), "/")+"/"))
	}
	if err := os.WriteFile(file, mirrored, 0o644); err != nil {
		return err
	}
	args := []string{"install", "--frozen-lockfile", "--non-interactive", "--no-progress", "--disable-pnp", "--production=" + strconv.FormatBool(!m.Recipe.AllowScripts)}
	if err := m.Run(ctx, m.unlessScripts(args, "--ignore-scripts")...); err != nil {
		return err
	}
	// In a workspace, Yarn 1 installs what the lock lacks even when told that it is frozen.
	var installed struct{ LockfileEntries map[string]string }
	record, _ := os.ReadFile(filepath.Join(m.root, "node_modules", ".yarn-integrity"))
	_ = json.Unmarshal(record, &installed)
	for wanted, address := range installed.LockfileEntries {
		if !bytes.Contains(mirrored, []byte(address)) {
			return fault.New(fault.Failed, "invalid-lock", "the yarn.lock of %s lacks %s", m.Recipe.Label(), wanted).WithHint("%s", m.relockHint())
		}
	}
	return m.WriteFile(file, m.lock)
}

// berryInstall uses npm's registry unless Yarn has been given one, since it reads none of npm's settings.
func (m manager) berryInstall(ctx context.Context) error {
	own, err := m.Ask(ctx, "config", "get", "npmRegistryServer")
	if err != nil {
		return err
	}
	if registry := m.npmRegistry(ctx); registry != nil && bytes.Contains(own, []byte("yarnpkg")) {
		m.Tool = m.With("YARN_NPM_REGISTRY_SERVER=" + strings.TrimSuffix(registry.String(), "/"))
		if registry.Scheme == "http" {
			m.Tool = m.With("YARN_UNSAFE_HTTP_WHITELIST=" + registry.Hostname())
		}
	}
	skipBuilds := "--mode=skip-build"
	if m.major == 2 {
		skipBuilds = "--skip-builds"
	}
	return m.Run(ctx, m.unlessScripts([]string{"install", "--immutable"}, skipBuilds)...)
}

// npmRegistry returns the registry that npm would use here, or nil if it won't say, as for one with a login.
func (m manager) npmRegistry(ctx context.Context) *url.URL {
	answer, err := m.npm.Ask(ctx, "config", "get", "registry", "--json=false")
	if address, malformed := url.Parse(strings.TrimSpace(string(answer))); err == nil && malformed == nil && address.Host != "" {
		return address
	}
	return nil
}

// stopped is what is printed in place of running a program that the checkout chose.
const stopped = "mcpprep: stopped, because scripts are not allowed"

// noPrograms is loaded into Yarn, which builds git and exec: dependencies whatever its flags say.
const noPrograms = `/** @returns {never} */
require("child_process").ChildProcess.prototype.spawn = function () {
  require("fs").writeSync(2, "` + stopped + `\n");
  process.exit(1);
};
`

// confine closes the ways to run a checkout's code that the manager's flags leave open.
func (m *manager) confine() error {
	// A backslash could spell the others.
	loaders := map[string]struct {
		file  string
		words []string
	}{
		"yarn": {".yarnrc.yml", []string{"plugins", "enableConstraintsChecks", `\`}},
		"bun":  {"bunfig.toml", []string{"scanner", `\`}},
	}
	loader := loaders[m.name]
	for dir := m.root; loader.file != "" && strings.HasPrefix(dir, m.Build.Dir); dir = filepath.Dir(dir) {
		settings, _ := os.ReadFile(filepath.Join(dir, loader.file))
		if slices.ContainsFunc(loader.words, func(word string) bool { return bytes.Contains(settings, []byte(word)) }) {
			return fault.New(fault.Failed, "scripts-needed", "the %s of %s may have %s load its code, and scripts are not allowed", loader.file, m.Recipe.Label(), m.name).
				WithHint(build.TrustHint)
		}
	}
	// A dependency from git is built when it is fetched, and the checkout's settings reach git.
	stubs, preload := filepath.Join(m.scratch, "stubs"), filepath.Join(m.scratch, "no-programs.cjs")
	m.Env = process.PrependPath(m.Env, stubs)
	if m.name == "yarn" {
		m.Tool = m.With("NODE_OPTIONS=" + os.Getenv("NODE_OPTIONS") + " --require " + strconv.Quote(preload))
	}
	return errors.Join(os.Mkdir(stubs, 0o700), os.WriteFile(preload, []byte(noPrograms), 0o600),
		os.WriteFile(filepath.Join(stubs, "git"), []byte("#!/bin/sh\necho '"+stopped+"' >&2\nexit 1\n"), 0o700))
}

func (m manager) relockHint() string {
	return "Run " + m.name + " install in the source to bring its lock up to date."
}

func (m manager) explain(err error) error {
	needsScripts := []string{stopped}
	if !m.Recipe.AllowScripts {
		needsScripts = append(needsScripts, "pnpmfileChecksum")
	}
	return tool.Explain(err, m.name+" could not install "+m.Recipe.Label(),
		tool.Symptom{Phrases: needsScripts, Reason: "scripts-needed", Finding: "that runs its code, and scripts are not allowed", Hint: build.TrustHint},
		tool.Symptom{
			Phrases: []string{"OUTDATED_LOCKFILE", "ERR_PNPM_LOCKFILE_", "lockfile needs to be updated", "YN0028", "lockfile is frozen"},
			Reason:  "invalid-lock", Finding: "the lock doesn't fit package.json",
			Hint: m.relockHint(),
		},
		tool.DigestMismatch("A package changed after it was locked. Find out why before you lock it anew.", "TARBALL_INTEGRITY", "Integrity check failed", "YN0018"),
		tool.Unreachable(m.name+"'s settings", "ECONNRE", "ENOTFOUND", "EAI_AGAIN", "ETIMEDOUT", "ConnectionRefused", "socket hang up"),
		tool.Symptom{
			Phrases: []string{"ELIFECYCLE", "Command failed", "YN0009", "exited with"}, Reason: "script-failed",
			Hint: "A script failed. The job's log has its output.",
		},
	)
}
