package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
)

func selectionFlags() []cli.Flag {
	return append(projectFlags(),
		&cli.StringFlag{Name: "servers", Usage: "a list of names, as `JSON`, @PATH or @- (default: all)"},
		&cli.StringFlag{Name: "cwd", Usage: "look for the project from `DIR`"},
		boolFlag("check", "also start each server and ask it; inspect never does"),
	)
}

func (c *call) selection() (mcpprep.Selection, error) {
	selection := mcpprep.Selection{Project: c.project(), Check: c.Bool("check")}
	err := c.decodeFlag("servers", &selection.Names)
	selection.Names = append(selection.Names, c.Args().Slice()...)
	return selection, err
}

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:      "status",
		Usage:     "show each server, who uses it, and what needs attention",
		ArgsUsage: "[NAME...]",
		Flags:     selectionFlags(),
		Action:    action(func(c *call) error { return showStatus(c, c.manager.Status) }),
	}
}

func inspectCommand() *cli.Command {
	return &cli.Command{
		Name:      "inspect",
		Usage:     "say for each of a selection why it can't start; starts nothing",
		ArgsUsage: "[NAME...]",
		Flags:     append(selectionFlags(), boolFlag("strict", "accepted, as for resolve; each error is in its state")),
		Action:    action(func(c *call) error { return showStatus(c, c.manager.Inspect) }),
	}
}

func showStatus(c *call, look func(context.Context, mcpprep.Selection) (mcpprep.Status, error)) error {
	selection, err := c.selection()
	if err != nil {
		return err
	}
	status, err := look(c.ctx(), selection)
	return c.answer(status, err, func() {
		c.tableOr(noServers, "NAME VERSION STATE TOOLS USED_BY", statusRows(status))
		c.describeAttention(status)
	})
}

// statusRows has a row for each server, and for each that only the lock file knows.
func statusRows(status mcpprep.Status) (rows [][]string) {
	for i, state := range status.States {
		words, use, tools := string(state.Status), status.Uses[i], "-"
		if state.Status.Runnable() && (state.Freshness == "stale" || state.Freshness == "unavailable") {
			words += ", " + string(state.Freshness)
		}
		if state.Disabled {
			words += ", disabled"
		}
		if use.Tools != nil {
			if tools = strconv.Itoa(*use.Tools); *use.OfferedTools != *use.Tools {
				tools = strconv.Itoa(*use.OfferedTools) + "/" + tools
			}
		}
		rows = append(rows, []string{state.Name, cmp.Or(state.Version, "-"), words, tools, cmp.Or(strings.Join(use.Clients, ", "), "-")})
	}
	for _, note := range status.Notes {
		if isUnsynced(note) && !hasState(status, note.Name) {
			rows = append(rows, []string{note.Name, "-", "not synced", "-", "-"})
		}
	}
	return rows
}

const noServers = `No servers yet.
  Take over your clients' own: mcpprep adopt
  Or try one: mcpprep prepare npm:@modelcontextprotocol/server-memory`

func resolveCommand() *cli.Command {
	return &cli.Command{
		Name:        "resolve",
		Usage:       "print the commands that start a selection, for a program that hosts servers",
		ArgsUsage:   "[NAME...]",
		Description: `mcpprep resolve --servers '["memory", "filesystem"]' --json`,
		Flags:       append(selectionFlags(), boolFlag("strict", "fail if any can't start, instead of leaving it out")),
		Action:      action(resolve),
	}
}

func resolve(c *call) error {
	selection, err := c.selection()
	if err != nil {
		return err
	}
	resolution, err := c.manager.Resolve(c.ctx(), selection, c.Bool("strict"))
	return c.answer(resolution, err, func() {
		var rows [][]string
		for _, server := range resolution.Servers {
			command := shellescape.QuoteCommand(slices.Concat([]string{server.Command}, server.Args))
			rows = append(rows, []string{server.Name, cmp.Or(server.URL, command)})
		}
		c.tableOr("Nothing can start.", "NAME COMMAND", rows)
		for _, state := range resolution.States {
			if !state.Status.Runnable() {
				explain(c.stderr, "left out: ", state.Error)
			}
		}
	})
}
