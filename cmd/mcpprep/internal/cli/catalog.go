package cli

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

func catalogCommand() *cli.Command {
	return &cli.Command{Name: "catalog", Usage: "list the definitions", Flags: projectFlags(), Action: takesNone(listCatalog)}
}

func listCatalog(c *call) error {
	entries, err := c.manager.Catalog(c.ctx(), c.project())
	return answerList(c, "servers", entries, err, noServers, "NAME SCOPE REVISION STARTS", func(entry mcpprep.Entry) []string {
		scope := "user"
		if entry.Scope != "" {
			scope = "project"
		}
		if !entry.Enabled {
			scope += ", disabled"
		}
		return []string{entry.Name, scope, digest.Short(entry.Revision), origin(entry.Definition)}
	})
}

// origin says in a few words what a definition starts.
func origin(definition mcpprep.Definition) string {
	start := cmp.Or(definition.URL, definition.Command)
	if recipe := definition.Installation; recipe != nil {
		start = strings.TrimSuffix(recipe.Type+":"+cmp.Or(recipe.Package, digest.Short(recipe.Source))+"@"+recipe.Version, "@")
		if recipe.Before != "" {
			start += " (before " + recipe.Before + ")"
		}
	}
	return text.Line(start+" "+strings.Join(definition.Args, " "), 90)
}

func showCommand() *cli.Command {
	return &cli.Command{Name: "show", Usage: "print a definition and its revision", ArgsUsage: "NAME", Flags: projectFlags(), Action: takesOne("NAME", show)}
}

func show(c *call, name string) error {
	entry, err := c.manager.Show(c.ctx(), name, c.project())
	if err != nil {
		return err
	}
	rights := c.manager.Rights(c.ctx(), entry, c.project())
	return c.print(shownEntry{entry, rights}, func() {
		defer c.describeRights(rights)
		definition, _ := rawjson.Indented(entry.Definition)
		c.say("%s, revision %s\n%s", entry.Name, entry.Revision, strings.TrimSpace(string(definition)))
	})
}

func definitionFlag(usage string) cli.Flag {
	return &cli.StringFlag{Name: "definition", Usage: usage + ", as `JSON`, @PATH or @-"}
}

// rawDefinition reads definitionFlag, which must be given.
func (c *call) rawDefinition() (json.RawMessage, error) {
	if !c.IsSet("definition") {
		return nil, c.usage("%s needs --definition JSON", c.Command.Name)
	}
	return c.jsonFlag("definition")
}

// definition reads a whole definition from definitionFlag.
func (c *call) definition() (mcpprep.Definition, error) {
	data, err := c.rawDefinition()
	if err != nil {
		return mcpprep.Definition{}, err
	}
	return mcpprep.ParseDefinition(data)
}

func configureCommand() *cli.Command {
	return &cli.Command{
		Name:        "configure",
		Usage:       "change some fields of a definition",
		ArgsUsage:   "NAME",
		Description: `mcpprep configure notes --definition '{"tool_timeout_sec": 300, "cwd": null}' --expected-revision 5f0c1e7ab2d4`,
		Flags: append(projectFlags(),
			definitionFlag("the fields to change; null clears one"),
			expectedRevisionFlag(),
		),
		Action: takesOne("NAME", configure),
	}
}

func configure(c *call, name string) error {
	patch, err := c.rawDefinition()
	if err != nil {
		return err
	}
	return c.changed(c.manager.Configure(c.ctx(), name, patch, c.String("expected-revision"), c.project()))
}

// changed shows an entry whose definition has just been set.
func (c *call) changed(entry mcpprep.Entry, err error) error {
	return c.answer(entry, err, func() {
		c.say("✓ %s is at revision %s\nProve it with: mcpprep prepare %s", entry.Name, digest.Short(entry.Revision), entry.Name)
	})
}
