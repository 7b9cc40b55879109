package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
)

func addCommand() *cli.Command {
	return &cli.Command{
		Name:      "add",
		Usage:     "create a name for a command or a definition, without installing",
		ArgsUsage: "NAME [-- COMMAND ARGS...]",
		Description: `mcpprep add notes -- node notes.js
mcpprep add notes --definition '{"command": "node", "args": ["/srv/notes.js"], "env_vars": ["NOTES_TOKEN"]}'`,
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "env", KeepSpace: true, Usage: "pass the variable `NAME` on at launch, or set NAME=VALUE"},
			definitionFlag("the definition"),
		},
		Action: action(add),
	}
}

func add(c *call) error {
	name, command := c.Args().First(), c.serverArgs
	if c.NArg() == 0 && len(command) == 1 && c.IsSet("definition") { // The dashes only ended the flags.
		name, command = command[0], nil
	} else if err := c.expect("NAME"); err != nil {
		return err
	}
	if c.IsSet("definition") == (len(command) > 0) {
		return c.usage("add needs either -- COMMAND or --definition JSON")
	}
	var definition mcpprep.Definition
	var err error
	if len(command) > 0 {
		definition = plainCommand(command)
	} else if definition, err = c.definition(); err != nil {
		return err
	}
	for _, word := range c.StringSlice("env") {
		switch variable, value, isSetting := strings.Cut(word, "="); {
		case !isSetting:
			definition.EnvVars = append(definition.EnvVars, variable)
		case definition.Env == nil:
			definition.Env = map[string]string{variable: value}
		default:
			definition.Env[variable] = value
		}
	}
	return c.changed(c.manager.Add(c.ctx(), name, definition))
}

// plainCommand makes paths that are relative to here absolute, since a client starts the server elsewhere.
// A word is a path if it starts like ./ or names a file by an extension or a slash: "run" and "src" stay.
func plainCommand(words []string) mcpprep.Definition {
	words = slices.Clone(words)
	for i, word := range words {
		info, err := os.Stat(word)
		isFile := err == nil && !info.IsDir() && (strings.Contains(word, "/") || i > 0 && strings.Contains(word, "."))
		start, _, _ := strings.Cut(word, "/")
		if path, err := filepath.Abs(word); err == nil && !filepath.IsAbs(word) && (isFile || start == "." || start == "..") {
			words[i] = path
		}
	}
	return mcpprep.Definition{Command: words[0], Args: words[1:]}
}
