package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// group is a heading in the help.
type group int

const (
	everyday group = iota
	jobsGroup
	serversGroup
	updatesGroup
	sourcesGroup
	clientsGroup
	teamsGroup
	gatewayGroup
	upkeepGroup
)

var headings = [...]string{
	everyday:     "Start here",
	jobsGroup:    "Jobs",
	serversGroup: "Servers",
	updatesGroup: "Updates",
	sourcesGroup: "Finding servers",
	clientsGroup: "Clients",
	teamsGroup:   "Teams and fleets",
	gatewayGroup: "Gateway and remote servers",
	upkeepGroup:  "Upkeep",
}

type registration struct {
	group group
	build func() *cli.Command
}

var registered []registration

func register(g group, builders ...func() *cli.Command) {
	for _, build := range builders {
		registered = append(registered, registration{g, build})
	}
}

func allCommands() []*cli.Command {
	slices.SortStableFunc(registered, func(a, b registration) int { return cmp.Compare(a.group, b.group) })
	var commands []*cli.Command
	for _, entry := range registered {
		command := entry.build()
		command.Category = headings[entry.group]
		commands = append(commands, command)
	}
	return commands
}

const appHelp = `mcpprep: {{.Usage}}

Usage: mcpprep [--home DIR] [--json] COMMAND ...
{{index ExtraInfo "commands"}}
Examples:
  mcpprep prepare npm:@modelcontextprotocol/server-memory
  mcpprep connect claude-code memory
  mcpprep adopt --dry-run

See mcpprep COMMAND --help for a command's flags, and mcpprep --version for the build.
`

func commandOverview() string {
	var overview strings.Builder
	heading := ""
	for _, command := range allCommands() {
		if command.Hidden {
			continue
		}
		if command.Category != heading {
			heading = command.Category
			fmt.Fprintf(&overview, "\n%s:\n", heading)
		}
		fmt.Fprintf(&overview, "  %-11s %s\n", command.Name, command.Usage)
	}
	return overview.String()
}

func commandNames(commands []*cli.Command) string {
	var names []string
	for _, command := range commands {
		if !command.Hidden {
			names = append(names, command.Name)
		}
	}
	return strings.Join(names, ", ")
}
