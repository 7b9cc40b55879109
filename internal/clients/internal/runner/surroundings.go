package runner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

// Unknown stands for a value that only the client can fill in.
const Unknown = "\x00"

// Surroundings are what a runner heeds besides its command line.
type Surroundings struct {
	// Env holds the entry's own variables, as the runner gets them.
	Env map[string]string
	// Dir is where it starts, if that is known.
	Dir string
}

// variables reads those that start with a prefix, in any letter case, as settings.
func (at Surroundings) variables(prefix string) settings {
	var found settings
	for _, variable := range slices.Sorted(maps.Keys(at.Env)) {
		// Runners ignore an empty one.
		if name, matches := strings.CutPrefix(strings.ToLower(variable), prefix); matches && at.Env[variable] != "" {
			if !isScopeRegistry(name) {
				name = strings.ReplaceAll(name, "_", "-")
			}
			found = append(found, setting{name, at.Env[variable], "its variable " + variable})
		}
	}
	return found
}

// shell is where mcpprep's own installers run.
func shell() Surroundings {
	env := map[string]string{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return Surroundings{Env: env}
}

// checkHome refuses variables that send a runner to other files than mcpprep's installers read.
func (at Surroundings) checkHome(variables ...string) error {
	for _, name := range variables {
		if value, isSet := at.Env[name]; isSet && value != os.Getenv(name) {
			return fmt.Errorf("its variable %s gives its runner other settings than yours", name)
		}
	}
	return nil
}

// onPath returns the program that the entry's own PATH leads to, if it has one.
func (at Surroundings) onPath(program string) (string, error) {
	if at.Env["PATH"] == Unknown {
		return "", errors.New("only the client knows the value of its variable PATH")
	}
	path, _ := process.LookPath(program, []string{"PATH=" + at.Env["PATH"]}, "")
	return path, nil
}

// upward lists the places where a file may be, from Dir to the root.
func (at Surroundings) upward(name string) []string {
	var places []string
	for dir := at.Dir; filepath.IsAbs(dir); dir = filepath.Dir(dir) {
		if places = append(places, filepath.Join(dir, name)); dir == filepath.Dir(dir) {
			break
		}
	}
	return places
}

// checkSilent refuses files that mcpprep's installers don't read, if they speak of any of the topics.
func checkSilent(files []string, topics ...string) error {
	for _, file := range files {
		content := strings.ToLower(Read(file))
		if slices.ContainsFunc(topics, func(topic string) bool { return strings.Contains(content, topic) }) {
			return fmt.Errorf("its runner has settings in %s that a recipe doesn't follow", file)
		}
	}
	return nil
}

// Read returns a settings file's text, and none for one that the runner couldn't read either.
func Read(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, _ := os.ReadFile(file)
	return string(text.WithoutMark(content))
}

func inHome(path string) string { return filepath.Join(os.Getenv("HOME"), path) }

func inConfig(path string) string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), inHome(".config")), path)
}
