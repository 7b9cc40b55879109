// Package runner reads the command lines with which clients start servers
// (npx, uvx, docker run and their kin) as recipes, and spells recipes as such
// command lines. It runs nothing.
package runner

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/installations"
)

// Start is what a command line starts: a recipe, or else a plain command.
type Start struct {
	Recipe  *installations.Recipe
	Command string
	// Repository is set, beside a Recipe that only names the program, for a git source.
	Repository string
	// Args are the server's own arguments: always the last words of the line.
	Args []string
	// Passed lists the NAME and NAME=VALUE words that docker hands to a container.
	Passed []string
}

// A runner is a program that fetches a package and starts it.
type runner struct {
	words []string
	parse func(args []string) (Start, error)
}

func runners() []runner {
	return []runner{
		{[]string{"npx"}, node.parse},
		{[]string{"npm", "exec"}, node.parse},
		{[]string{"bunx"}, node.parse},
		{[]string{"bun", "x"}, node.parse},
		{[]string{"pnpx"}, node.parse},
		{[]string{"pnpm", "dlx"}, node.parse},
		{[]string{"yarn", "dlx"}, node.parse},
		{[]string{"uvx"}, python.parse},
		{[]string{"uv", "tool", "run"}, python.parse},
		{[]string{"pipx", "run"}, python.parse},
		{[]string{"docker", "run"}, parseDocker},
	}
}

// errPlain says that a runner's line is best kept whole, as a plain command.
var errPlain = errors.New("a plain command")

// Parse reads a command line. Its error says why the line is best left alone,
// and quotes no value.
func Parse(words []string) (Start, error) {
	if len(words) > 2 && program(words[0]) == "cmd" && strings.EqualFold(words[1], "/c") {
		words = words[2:]
	}
	words = splitCommand(words)
	if bridge := findBridge(words); bridge != "" {
		return Start{}, fmt.Errorf("%s is a bridge to a server that runs elsewhere", bridge)
	}
	line := append([]string{program(words[0])}, words[1:]...)
	for _, r := range runners() {
		if len(line) < len(r.words) || !slices.Equal(line[:len(r.words)], r.words) {
			continue
		}
		if start, err := r.parse(line[len(r.words):]); !errors.Is(err, errPlain) {
			return start, err
		}
	}
	return Plain(words), nil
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
		name, _ := splitVersion(word)
		for _, bridge := range []string{"mcp-remote", "mcp-proxy", "supergateway", "@smithery/cli"} {
			if name == bridge || strings.HasSuffix(name, "/"+bridge) {
				return bridge
			}
		}
	}
	return ""
}

// Spell returns the command line that starts a recipe without mcpprep.
// Variables are the names that a container must be handed.
func Spell(recipe installations.Recipe, variables []string) ([]string, error) {
	switch {
	case recipe.Type == "npm" && recipe.Bin != "":
		return []string{"npx", "-y", "--package", versioned(recipe, "@"), recipe.Bin}, nil
	case recipe.Type == "npm":
		return []string{"npx", "-y", versioned(recipe, "@")}, nil
	case recipe.Type == "pypi" && recipe.Bin != "":
		return []string{"uvx", "--from", versioned(recipe, "=="), recipe.Bin}, nil
	case recipe.Type == "pypi":
		return []string{"uvx", versioned(recipe, "@")}, nil
	case recipe.Type == "go":
		return []string{"go", "run", versioned(recipe, "@")}, nil
	case recipe.Type == "oci":
		return spellDocker(recipe, variables), nil
	}
	return nil, fmt.Errorf("no runner starts a recipe of type %s", recipe.Type)
}

func versioned(recipe installations.Recipe, separator string) string {
	if recipe.Version == "" {
		return recipe.Package
	}
	return recipe.Package + separator + recipe.Version
}
