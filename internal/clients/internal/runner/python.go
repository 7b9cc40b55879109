package runner

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/process"
)

func uvGrammar() grammar {
	return grammar{
		switches: []string{"no-build", "quiet", "verbose", "refresh", "no-cache", "isolated", "no-progress", "compile-bytecode", "native-tls", "system-certs"},
		valued: []string{
			"from", "with", "python", "default-index", "index-url", "index", "extra-index-url", "exclude-newer",
			"cache-dir", "link-mode", "color", "http-timeout", "refresh-package",
		},
		aliases: map[string]string{"-q": "quiet", "-v": "verbose", "-n": "no-cache", "-p": "python", "-w": "with", "-i": "index-url"},
	}
}

// parseUV reads uvx, which heeds neither pip's settings nor a project's uv.toml.
func parseUV(l line) (Start, error) {
	flags, rest, _, err := uvGrammar().readFlags(l.args)
	if err != nil {
		return Start{}, err
	}
	told := append(l.variables("uv_"), flags...)
	if err := cmp.Or(uvGrammar().check(told), l.checkHome("HOME", "XDG_CONFIG_HOME")); err != nil {
		return Start{}, err
	}
	var with []string
	for _, list := range flags.values("with") {
		with = append(with, splitRequirements(list)...)
	}
	start, err := pythonStart(flags, rest, with)
	if err != nil {
		return Start{}, err
	}
	if s, isSet := told.last("no-build"); isSet && s.isOn() {
		start.Recipe.AllowScripts = false
	}
	if s, isSet := told.last("exclude-newer"); isSet {
		if _, err := time.Parse(time.RFC3339, s.value); err != nil {
			return Start{}, fmt.Errorf("%s names no exact time", s.source)
		}
		start.Recipe.Before = s.value
	}
	_, isIsolated := told.last("isolated")
	tools := cmp.Or(os.Getenv("UV_TOOL_DIR"), inUVData("tools"))
	if name := start.Recipe.Package; name != "" && !isIsolated && !strings.HasSuffix(rest[0], "@latest") && disk.Exists(tools, name) {
		return Start{}, errors.New("it starts the copy of " + name + " that uv tool install made")
	}
	if _, err := process.LookPath("uv", os.Environ(), ""); err != nil { // pip would install it
		if err := checkSilent([]string{inConfig("uv/uv.toml"), "/etc/uv/uv.toml"}, "index", "find-links"); err != nil {
			return Start{}, err
		}
	}
	if start.Runtime, err = l.uvPython(told); err != nil {
		return Start{}, err
	}
	return start, takeIndexes(&start, told, flags)
}

func inUVData(path string) string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), inHome(".local/share")), "uv", path)
}

// splitRequirements splits a,b[x,y],c>=1,<2 at the commas between packages.
func splitRequirements(list string) []string {
	var requirements []string
	for part := range strings.SplitSeq(list, ",") {
		part = strings.TrimSpace(part)
		if last := len(requirements) - 1; last >= 0 && (strings.IndexAny(part, "<>=!~") == 0 || strings.Count(requirements[last], "[") > strings.Count(requirements[last], "]")) {
			requirements[last] += "," + part
		} else {
			requirements = append(requirements, part)
		}
	}
	return requirements
}

func pythonStart(flags settings, rest, with []string) (Start, error) {
	spec, bin := rest[0], ""
	if from, isSet := flags.last("from"); isSet {
		spec, bin = from.value, rest[0]
	}
	if program, _ := splitRequirement(rest[0]); program == "python" {
		return Start{}, errors.New("it starts Python itself, and not a package's program")
	}
	start, err := published("pypi", splitRequirement, spec, bin, with)
	if err == nil {
		// Both runners build a package that has no wheel.
		start.Args, start.Recipe.AllowScripts = rest[1:], true
	}
	return start, err
}

// uvPython returns the interpreter that the entry chooses. Its PATH counts only where uv has none of its own.
func (l line) uvPython(told settings) (string, error) {
	if s, isSet := told.last("python"); isSet {
		return interpreter(s)
	}
	if managed, _ := os.ReadDir(cmp.Or(os.Getenv("UV_PYTHON_INSTALL_DIR"), inUVData("python"))); slices.ContainsFunc(managed, func(dir os.DirEntry) bool {
		return strings.HasPrefix(dir.Name(), "cpython-")
	}) {
		return "", nil
	}
	own, err := l.onPath("python3")
	if shells, _ := shell().onPath("python3"); disk.SameFile(own, shells) {
		return "", err
	}
	return own, err
}

// interpreter reads a request for an interpreter as a version, or else a path.
func interpreter(s setting) (string, error) {
	version := strings.TrimLeft(strings.TrimPrefix(strings.TrimPrefix(s.value, "c"), "python"), "@-")
	switch {
	case filepath.IsAbs(s.value):
		return s.value, nil
	case strings.HasPrefix(version, "3.") && strings.Trim(version, "0123456789.") == "":
		return version, nil
	}
	return "", fmt.Errorf("%s is neither a version such as 3.12 nor a full path", s.source)
}

// takeIndexes follows uv: a flag replaces its variable, and the newer spelling goes first.
func takeIndexes(start *Start, told, flags settings) (err error) {
	for _, name := range []string{"index-url", "default-index"} {
		if s, isSet := told.last(name); isSet && err == nil {
			start.Registry.URL, err = s.address()
		}
	}
	for _, name := range []string{"index", "extra-index-url"} {
		from := told
		if _, isFlag := flags.last(name); isFlag {
			from = flags
		}
		s, _ := from.last(name)
		for _, index := range strings.Fields(strings.Join(from.values(name), " ")) {
			// A named index gets its login by that name, which a registry doesn't keep.
			s.value = index
			address, problem := s.address()
			start.Registry.Extra, err = append(start.Registry.Extra, address), cmp.Or(err, problem)
		}
	}
	return err
}

func pipxGrammar() grammar {
	return grammar{
		switches: []string{"quiet", "verbose", "no-cache", "no-cache-dir", "disable-pip-version-check"},
		valued:   []string{"from", "python", "default-python", "index-url", "cache-dir", "timeout", "default-timeout"},
		aliases:  map[string]string{"-q": "quiet", "-v": "verbose", "--spec": "from", "-i": "index-url"},
	}
}

// parsePipx reads pipx run, which installs with pip where mcpprep may use uv.
func parsePipx(l line) (Start, error) {
	flags, rest, _, err := pipxGrammar().readFlags(l.args)
	if err != nil {
		return Start{}, err
	}
	told := slices.Concat(l.variables("pip_"), l.variables("pipx_"), flags)
	if err := cmp.Or(pipxGrammar().check(told), l.checkHome("HOME", "XDG_CONFIG_HOME")); err != nil {
		return Start{}, err
	}
	start, err := pythonStart(flags, rest, nil)
	if err != nil {
		return Start{}, err
	}
	for _, name := range []string{"default-python", "python"} {
		if s, isSet := told.last(name); isSet {
			if start.Runtime, err = interpreter(s); err != nil {
				return Start{}, err
			}
		}
	}
	files := []string{os.Getenv("PIP_CONFIG_FILE"), inConfig("pip/pip.conf"), inHome(".pip/pip.conf"), inHome("Library/Application Support/pip/pip.conf"), "/etc/pip.conf"}
	topics := []string{"extra-index", "extra_index", "find-links", "find_links"}
	if s, isSet := append(shell().variables("pip_"), told...).last("index-url"); isSet {
		start.Registry.URL, err = s.address()
	} else {
		topics = append(topics, "index")
	}
	return start, cmp.Or(err, checkSilent(files, topics...))
}
