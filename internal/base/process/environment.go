package process

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/disk"
)

// Getenv returns a variable from NAME=VALUE pairs.
func Getenv(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// Setenv returns a copy of env in which name has the given value.
func Setenv(env []string, name, value string) []string {
	others := slices.DeleteFunc(slices.Clone(env), func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
	return append(others, name+"="+value)
}

// PrependPath returns a copy of env whose PATH starts with dirs.
func PrependPath(env []string, dirs ...string) []string {
	path := slices.Concat(dirs, filepath.SplitList(Getenv(env, "PATH")))
	return Setenv(env, "PATH", strings.Join(path, string(os.PathListSeparator)))
}

// LookPath finds a program as a child with this environment and directory
// would. Relative PATH entries are skipped, so a project can't plant a program.
func LookPath(program string, env []string, dir string) (string, error) {
	if strings.Contains(program, "/") {
		if !filepath.IsAbs(program) {
			program = filepath.Join(dir, program)
		}
		absolute, err := filepath.Abs(program)
		if err != nil {
			return "", err
		}
		return exec.LookPath(absolute)
	}
	for _, entry := range filepath.SplitList(Getenv(env, "PATH")) {
		if filepath.IsAbs(entry) {
			if path, err := exec.LookPath(filepath.Join(entry, program)); err == nil {
				return path, nil
			}
		}
	}
	return "", &fs.PathError{Op: "search PATH for", Path: program, Err: fs.ErrNotExist}
}

// Installed returns a path to this program for others to keep. It prefers the
// link by which it was started, since a package manager moves the file behind it.
func Installed() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if started, err := LookPath(os.Args[0], os.Environ(), ""); err == nil && disk.SameFile(started, self) {
		return started, nil
	}
	return self, nil
}
