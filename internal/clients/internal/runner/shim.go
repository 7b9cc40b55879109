package runner

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/mcpprep/mcpprep/internal/base/process"
)

// From this version on, npm runs only the install scripts that were approved.
const npmPicksFrom = 12

// findNpm returns the program that the line starts, and its version if it is npm's own file.
func (l line) findNpm() (string, *semver.Version) {
	command := l.command
	if !strings.Contains(command, "/") {
		command = l.program // without Windows's spelling
	}
	program, err := process.LookPath(command, []string{"PATH=" + cmp.Or(l.Env["PATH"], os.Getenv("PATH"))}, l.Dir)
	if err != nil {
		return command, nil
	}
	script, _ := filepath.EvalSymlinks(program)
	npm := readPackage(filepath.Dir(filepath.Dir(script)))
	if version, err := semver.NewVersion(npm.Version); npm.Name == "npm" && err == nil {
		return program, version
	}
	return program, nil
}

// RunsAllScripts asks a Start's Shim which npm it stands for, where the entry would run it.
func RunsAllScripts(ctx context.Context, shim string, at Surroundings) (bool, error) {
	const consequence = "so which install scripts it runs is not known"
	env := os.Environ()
	for name, value := range at.Env {
		manager, _, _ := strings.Cut(name, "_")
		if value != Unknown {
			env = process.Setenv(env, name, value)
		} else if slices.Contains([]string{"ASDF", "MISE", "VOLTA", "NODENV", "PROTO", "COREPACK"}, manager) {
			return false, fmt.Errorf("only the client knows its variable %s, which may choose its npm, %s", name, consequence)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	answer, err := process.Output(ctx, process.Command{Path: shim, Args: []string{"--version"}, Env: env, Dir: cmp.Or(at.Dir, inHome(""))}, 1<<16)
	lines := strings.Split(strings.TrimSpace(string(answer)), "\n")
	version, malformed := semver.StrictNewVersion(strings.TrimSpace(lines[len(lines)-1]))
	if err != nil || malformed != nil {
		return false, fmt.Errorf("%s --version gives no version of npm here, %s", shim, consequence)
	}
	return version.Major() < npmPicksFrom, nil
}
