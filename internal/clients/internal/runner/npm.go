package runner

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/server"
)

func npmGrammar() grammar {
	return grammar{
		switches: []string{
			"ignore-scripts", "dangerously-allow-all-scripts", "yes", "quiet", "silent", "prefer-offline", "prefer-online",
			"update-notifier", "fund", "audit", "progress", "color", "foreground-scripts",
			// These speak of a project's own dependencies, most of them to pnpm.
			"save-exact", "package-lock", "engine-strict", "shamefully-hoist", "strict-peer-dependencies", "auto-install-peers",
			"link-workspace-packages", "prefer-workspace-packages", "enable-pre-post-scripts", "shell-emulator",
		},
		valued: []string{
			"package", "registry", "before", "loglevel", "cache", "fetch-retries", "fetch-timeout",
			"save-prefix", "access", "node-linker", "hoist-pattern[]", "public-hoist-pattern[]",
		},
		aliases: map[string]string{"-p": "package", "-y": "yes", "-q": "quiet", "-s": "silent"},
	}
}

func isScopeRegistry(name string) bool {
	return strings.HasPrefix(name, "@") && strings.HasSuffix(name, ":registry")
}

// parseNode reads npx and its kin.
func parseNode(l line) (Start, error) {
	flags, rest, ended, err := npmGrammar().readFlags(l.args)
	if err != nil {
		return Start{}, err
	}
	word, args := rest[0], rest[1:]
	switch {
	case l.program != "npm" || ended:
	case len(args) > 0 && args[0] == "--":
		args = args[1:]
	case slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }):
		return Start{}, errors.New("npm exec takes the flags after its package for its own")
	}
	told, err := l.npmSettings(flags)
	if err != nil {
		return Start{}, err
	}
	specs, bin := flags.values("package"), word
	if len(specs) == 0 {
		specs, bin = []string{word}, ""
	}
	// The server's package is the one called like its program, or else the first.
	own := max(0, slices.IndexFunc(specs, func(spec string) bool {
		name, _ := server.SplitVersion(spec)
		return path.Base(name) == bin
	}))
	spec := specs[own]
	start, err := published("npm", server.SplitVersion, spec, bin, slices.Delete(specs, own, own+1))
	if err != nil {
		return Start{}, err
	}
	start.Args = args
	if start.Runtime, err = l.node(); err != nil {
		return Start{}, err
	}
	if err := l.checkNotInstalled(spec, word); err != nil {
		return Start{}, err
	}
	l.takeScripts(&start, told)
	return start, takeNpmSettings(&start, told)
}

// npmSettings gathers all that the entry and its project tell the runner.
func (l line) npmSettings(flags settings) (settings, error) {
	if err := cmp.Or(l.checkHome("HOME"), l.checkOtherManager()); err != nil {
		return nil, err
	}
	var told settings
	if file := filepath.Join(l.npmProject(), ".npmrc"); filepath.IsAbs(file) && !disk.SameFile(file, userNpmrc()) {
		told = readNpmrc(file)
	}
	own := append(l.variables("npm_config_"), flags...)
	for _, s := range told {
		_, isOverruled := own.last(s.name)
		if inShell, isSet := shell().variables("npm_config_").last(s.name); isSet && !isOverruled && s.name == "registry" && !SameAddress(s.value, inShell.value) {
			return nil, fmt.Errorf("%s differs from this shell's npm_config_registry, and which one holds is up to the client", s.source)
		}
	}
	told = append(told, own...)
	if s, isSet := told[:len(told)-len(flags)].last("package"); isSet {
		return nil, s.unknown()
	}
	return told, npmGrammar().check(told)
}

// npmProject is the directory whose .npmrc and node_modules npm heeds: the nearest
// package, or the root of the workspaces that it is among.
func (at Surroundings) npmProject() string {
	var nearest string
	for _, dir := range at.upward("") {
		switch {
		case nearest != "" && len(readPackage(dir).Workspaces) > 0:
			return dir
		case nearest == "" && (disk.Exists(dir, "package.json") || disk.Exists(dir, "node_modules")):
			nearest = dir
		}
	}
	return cmp.Or(nearest, at.Dir)
}

type packageFile struct {
	Name, Version string
	Workspaces    json.RawMessage
}

func readPackage(dir string) (file packageFile) {
	_ = json.Unmarshal([]byte(Read(filepath.Join(dir, "package.json"))), &file) // without one, nothing is said
	return file
}

func userNpmrc() string {
	s, _ := shell().variables("npm_config_").last("userconfig")
	return cmp.Or(s.value, inHome(".npmrc"))
}

func readNpmrc(file string) settings {
	var found settings
	for text := range strings.Lines(Read(file)) {
		if comment := strings.IndexAny(text, ";#"); comment >= 0 {
			text = text[:comment]
		}
		name, value, _ := strings.Cut(text, "=")
		if name = strings.TrimSpace(name); name == "" {
			continue
		}
		s := setting{name, strings.Trim(strings.TrimSpace(value), `"'`), name + " in " + file}
		if strings.HasPrefix(name, "/") || strings.HasPrefix(name, "_") {
			s.source = "the login in " + file
		}
		found = append(found, s)
	}
	return found
}

// checkOtherManager refuses what bun, pnpm and yarn are told in ways of their own.
func (l line) checkOtherManager() error {
	var prefix string
	var files []string
	switch l.program {
	case "bun", "bunx":
		prefix, files = "bun_config_", append(l.upward("bunfig.toml"), inHome(".bunfig.toml"), inConfig(".bunfig.toml"))
	case "pnpm", "pnpx":
		prefix, files = "pnpm_config_", append(l.upward("pnpm-workspace.yaml"), inConfig("pnpm/rc"), inConfig("pnpm/config.yaml"), inHome("Library/Preferences/pnpm/rc"))
	case "yarn":
		prefix, files = "yarn_", append(l.upward(".yarnrc.yml"), inHome(".yarnrc.yml"))
		if s, isSet := append(l.variables("npm_config_"), readNpmrc(filepath.Join(l.npmProject(), ".npmrc"))...).last("registry"); isSet {
			return fmt.Errorf("yarn dlx doesn't heed %s, and npm would", s.source)
		}
	default:
		return nil
	}
	if own := l.variables(prefix); len(own) > 0 {
		return own[0].unknown()
	}
	return checkSilent(files, "registr", "scopes")
}

// node returns the Node that the entry chooses: by its PATH, or by where its runner lies.
func (l line) node() (string, error) {
	node, err := l.onPath("node")
	if beside := filepath.Join(filepath.Dir(l.command), "node"); node == "" && filepath.IsAbs(beside) && disk.Exists(beside) {
		node = beside
	}
	return node, err
}

// checkNotInstalled refuses what a runner finds on this machine before it asks a registry.
func (l line) checkNotInstalled(spec, word string) error {
	if l.program == "pnpm" || l.program == "pnpx" || l.program == "yarn" {
		return nil
	}
	name, version := server.SplitVersion(spec)
	wanted, notRange := semver.NewConstraint(cmp.Or(version, "*"))
	for _, dir := range l.upward("") {
		installed, notThere := semver.NewVersion(readPackage(filepath.Join(dir, "node_modules", name)).Version)
		isMet := notRange == nil && notThere == nil && wanted.Check(installed)
		if isMet || spec == name && (disk.Exists(dir, "node_modules", name) || readPackage(dir).Name == name) || spec == word && disk.Exists(dir, "node_modules", ".bin", word) {
			return errors.New("it starts the project's own copy of " + name)
		}
	}
	program, _ := process.LookPath(word, []string{"PATH=" + cmp.Or(l.Env["PATH"], os.Getenv("PATH"))}, "")
	if target, _ := os.Readlink(program); spec == word && strings.Contains(target, "lib/node_modules/") {
		return errors.New("it starts the copy of " + name + " that is installed globally")
	}
	return nil
}

// takeScripts allows the install scripts that the entry has been running.
func (l line) takeScripts(start *Start, told settings) {
	users := slices.Concat(readNpmrc(userNpmrc()), shell().variables("npm_config_"))
	isOn := func(name string) bool {
		s, isSet := slices.Concat(users, told).last(name)
		return isSet && s.isOn()
	}
	if isOn("ignore-scripts") {
		return
	}
	switch {
	case l.program != "npx" && l.program != "npm":
	case isOn("dangerously-allow-all-scripts"):
		start.Recipe.AllowScripts = true
	default:
		if program, version := l.findNpm(); version == nil {
			start.Shim = program
		} else {
			start.Recipe.AllowScripts = version.Major() < npmPicksFrom
		}
	}
	start.PicksScripts = !start.Recipe.AllowScripts
}

func takeNpmSettings(start *Start, told settings) error {
	for _, s := range told {
		s, _ = told.last(s.name)
		var err error
		switch {
		case s.name == "before":
			start.Recipe.Before = s.value
		case s.name == "registry":
			start.Registry.URL, err = s.address()
		case isScopeRegistry(s.name):
			if start.Registry.Scopes == nil {
				start.Registry.Scopes = map[string]string{}
			}
			start.Registry.Scopes[strings.TrimSuffix(s.name, ":registry")], err = s.address()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// SameAddress reports whether two URLs name one registry.
func SameAddress(a, b string) bool { return strings.TrimRight(a, "/") == strings.TrimRight(b, "/") }
