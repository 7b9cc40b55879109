package runner

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/installations"
)

// An ecosystem is the grammar that its runners share: flags, a package or one
// of its programs, then the server's arguments.
type ecosystem struct {
	recipeType string
	// harmless flags change nothing about what is installed or how it runs.
	harmless []string
	// from flags name the package, so that the next word is a program.
	from  []string
	split func(spec string) (name, version string)
}

var (
	node = ecosystem{
		recipeType: "npm",
		harmless:   []string{"-y", "--yes", "-q", "--quiet", "-s", "--silent", "--prefer-offline", "--prefer-online", "--ignore-scripts", "--"},
		from:       []string{"-p", "--package"},
		split:      splitVersion,
	}
	python = ecosystem{
		recipeType: "pypi",
		harmless:   []string{"-q", "--quiet", "--refresh", "-n", "--no-cache", "--isolated", "--no-progress", "--"},
		from:       []string{"--from", "--spec"},
		split:      splitRequirement,
	}
)

func (e ecosystem) parse(args []string) (Start, error) {
	var from string
	for ; len(args) > 0 && strings.HasPrefix(args[0], "-"); args = args[1:] {
		flag, value, joined := strings.Cut(args[0], "=")
		switch {
		case slices.Contains(e.harmless, flag):
		case !slices.Contains(e.from, flag) || from != "":
			return Start{}, fmt.Errorf("a recipe has nothing like its runner's %s flag", flag)
		case joined:
			from = value
		case len(args) > 1:
			from, args = args[1], args[1:]
		}
	}
	if len(args) == 0 {
		return Start{}, errors.New("its runner is given no package")
	}
	start := Start{Recipe: &installations.Recipe{Type: e.recipeType}, Args: args[1:]}
	spec := args[0]
	if from != "" {
		spec, start.Recipe.Bin = from, args[0]
	}
	if start.Repository = repository(spec); start.Repository != "" {
		start.Recipe.Type = ""
		return start, nil
	}
	name, version := e.split(spec)
	if !isPackage(name) || strings.ContainsAny(version, ":/${") {
		return Start{}, errors.New("what it runs is not a published package")
	}
	if version == "latest" {
		version = ""
	}
	start.Recipe.Package, start.Recipe.Version = name, version
	return start, nil
}

// splitVersion splits NAME@VERSION, where a name may start with a scope's @.
func splitVersion(spec string) (name, version string) {
	if at := strings.LastIndex(spec, "@"); at > 0 {
		return spec[:at], spec[at+1:]
	}
	return spec, ""
}

// splitRequirement splits NAME==1.0, NAME@1.0 or NAME>=1.0.
func splitRequirement(spec string) (name, version string) {
	at := strings.IndexAny(spec, "@=<>~!")
	if at < 0 {
		return spec, ""
	}
	return strings.TrimSpace(spec[:at]), strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(spec[at:], "@"), "=="))
}

// isPackage tells a registry's package from a path, an archive or an address.
func isPackage(name string) bool {
	scope, bare, scoped := strings.Cut(name, "/")
	if !scoped {
		bare = name
	}
	isFile := slices.ContainsFunc([]string{".tgz", ".tar.gz", ".whl", ".py"}, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
	return scoped == strings.HasPrefix(scope, "@") && bare != "" && bare[0] != '.' && !isFile && !strings.ContainsAny(bare, `/\:${} ~`)
}

// repository turns a runner's git address into a spec, with the revision after a #.
func repository(spec string) string {
	if short, found := strings.CutPrefix(spec, "github:"); found {
		return "https://github.com/" + short
	}
	address, found := strings.CutPrefix(spec, "git+")
	if !found || strings.Contains(address, "#subdirectory=") {
		return ""
	}
	_, afterScheme, _ := strings.Cut(address, "://")
	_, repositoryPath, _ := strings.Cut(afterScheme, "/")
	if _, revision, pinned := strings.Cut(repositoryPath, "@"); pinned {
		return strings.TrimSuffix(address, "@"+revision) + "#" + revision
	}
	return address
}
