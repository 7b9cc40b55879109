// Package runner reads the command lines with which clients start servers
// (npx, uvx, docker run and their kin) as recipes, and spells recipes as such
// command lines. It knows a runner's settings by name, and refuses any other.
// Reading runs nothing.
package runner

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/server"
)

// Start is what a command line starts: a recipe, or else a plain command.
type Start struct {
	Recipe  *server.Recipe
	Command string
	// Repository is set, beside a Recipe that only names the program, for a git source.
	Repository string
	// Args are the server's own arguments: always the last words of the line.
	Args []string
	// Passed lists the NAME and NAME=VALUE words that docker hands to a container.
	Passed []string
	// Registry and Runtime are set where the entry chooses them. A runtime is a path, or a version of Python.
	Registry server.Registry
	Runtime  string
	// PicksScripts says that the runner runs some install scripts and not others, which no recipe does.
	PicksScripts bool
	// Shim is an npx or npm whose version can't be read from its files. It counts as picking until RunsAllScripts says otherwise.
	Shim string
}

// A line is a runner's command line, and where it is run.
type line struct {
	Surroundings
	// command is as written, and program its bare name.
	command, program string
	// args follow the runner's own words.
	args []string
}

// A runner is a program that fetches a package and starts it.
type runner struct {
	words []string
	parse func(line) (Start, error)
}

func runners() []runner {
	return []runner{
		{[]string{"npx"}, parseNode},
		{[]string{"npm", "exec"}, parseNode},
		{[]string{"npm", "x"}, parseNode},
		{[]string{"bunx"}, parseNode},
		{[]string{"bun", "x"}, parseNode},
		{[]string{"pnpx"}, parseNode},
		{[]string{"pnpm", "dlx"}, parseNode},
		{[]string{"yarn", "dlx"}, parseNode},
		{[]string{"uvx"}, parseUV},
		{[]string{"uv", "tool", "run"}, parseUV},
		{[]string{"pipx", "run"}, parsePipx},
		{[]string{"docker", "run"}, parseDocker},
	}
}

// errPlain says that a runner's line is best kept whole, as a plain command.
var errPlain = errors.New("a plain command")

// Parse reads a command line. Its error says why the line is best left alone,
// and quotes no value.
func Parse(words []string, at Surroundings) (Start, error) {
	if len(words) > 2 && program(words[0]) == "cmd" && strings.EqualFold(words[1], "/c") {
		words = words[2:]
	}
	words = splitCommand(words)
	start, err := parse(words, at)
	if bridge := findBridge(words); bridge != "" && !IsMCPRemote(start.Recipe) {
		return Start{}, fmt.Errorf("%s is a bridge to a server that runs elsewhere", bridge)
	}
	return start, err
}

// IsMCPRemote reports whether a recipe installs the one bridge whose command line is understood.
func IsMCPRemote(recipe *server.Recipe) bool {
	return recipe != nil && recipe.Type == "npm" && recipe.Package == "mcp-remote" && cmp.Or(recipe.Bin, recipe.Package) == recipe.Package
}

func parse(words []string, at Surroundings) (Start, error) {
	l := line{Surroundings: at, command: words[0], program: program(words[0])}
	named := append([]string{l.program}, words[1:]...)
	for _, r := range runners() {
		if len(named) < len(r.words) || !slices.Equal(named[:len(r.words)], r.words) {
			continue
		}
		l.args = named[len(r.words):]
		if start, err := r.parse(l); !errors.Is(err, errPlain) {
			return start, err
		}
	}
	if inner := findRunner(words); inner != "" && l.program != "docker" && l.program != "podman" {
		return Start{}, fmt.Errorf("it starts %s in a way that mcpprep can't follow, such as through a shell", inner)
	}
	return Plain(words), nil
}

// findRunner looks for a runner behind a shell, a wrapper or flags. As a plain
// command, that entry would go on fetching its package at every start.
func findRunner(words []string) string {
	fields := strings.FieldsFunc(strings.Join(words, " "), func(r rune) bool { return strings.ContainsRune(" \t\n\"'`;&|()", r) })
	for i, field := range fields {
		name := strings.TrimSuffix(program(field), "-cli.js")
		for _, r := range runners() {
			if name == r.words[0] && name != "docker" && (len(r.words) == 1 || slices.Contains(fields[i:], r.words[1])) {
				return strings.Join(r.words, " ")
			}
		}
	}
	return ""
}

// Plain reads a command line as a program and its arguments, and nothing more.
func Plain(words []string) Start { return Start{Command: words[0], Args: words[1:]} }

// program names a command without its directory or a Windows extension.
func program(command string) string {
	name := strings.ToLower(path.Base(strings.ReplaceAll(command, `\`, "/")))
	return strings.TrimSuffix(strings.TrimSuffix(name, ".cmd"), ".exe")
}

// splitCommand takes apart a runner's line that was typed as one command, as
// some clients allow. Any other command may be a path with spaces in it.
func splitCommand(words []string) []string {
	fields := strings.Fields(words[0])
	isRunner := len(fields) > 1 && slices.ContainsFunc(runners(), func(r runner) bool { return r.words[0] == fields[0] })
	if !isRunner || strings.ContainsAny(words[0], `"'\|&;<>`) {
		return words
	}
	return append(fields, words[1:]...)
}

// findBridge looks at every word, since bridges are also started through shells.
func findBridge(words []string) string {
	for _, word := range strings.Fields(strings.Join(words, " ")) {
		name, _ := server.SplitVersion(word)
		for _, bridge := range []string{"mcp-remote", "mcp-proxy", "supergateway", "@smithery/cli"} {
			// A scope's package of the same name is another program.
			if name == bridge || strings.HasSuffix(name, "/"+bridge) && !strings.HasPrefix(name, "@") {
				return bridge
			}
		}
	}
	return ""
}

func versioned(recipe server.Recipe, separator string) string {
	if recipe.Version == "" {
		return recipe.Package
	}
	return recipe.Package + separator + recipe.Version
}

// published reads the packages that a runner is to fetch: the server's, and those beside it.
func published(recipeType string, split func(spec string) (name, version string), spec, bin string, with []string) (Start, error) {
	isPublished := func(spec string) bool {
		name, version := split(spec)
		return isPackage(recipeType, name) && !strings.ContainsAny(version, ":/${")
	}
	start := Start{Recipe: &server.Recipe{Bin: bin}, Repository: repository(spec)}
	switch {
	case start.Repository != "" && len(with) > 0:
		return Start{}, errors.New("it adds packages to one that is built from a repository")
	case start.Repository != "":
		return start, nil
	case !isPublished(spec):
		return Start{}, errors.New("what it runs is not a published package")
	case slices.ContainsFunc(with, func(spec string) bool { return !isPublished(spec) }):
		return Start{}, errors.New("what it adds to its package is not a published package")
	}
	name, version := split(spec)
	if version == "latest" {
		version = ""
	}
	start.Recipe.Type, start.Recipe.Package, start.Recipe.Version = recipeType, name, version
	start.Recipe.With = append(start.Recipe.With, with...)
	return start, nil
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
func isPackage(recipeType, name string) bool {
	isFile := slices.ContainsFunc([]string{".tgz", ".tar.gz", ".whl", ".py"}, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
	return !isFile && server.Recipe{Type: recipeType, Package: name}.Validate() == nil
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
