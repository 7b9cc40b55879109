package cli

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// allCommands returns the commands under their headings, in the help's order.
func allCommands() []*cli.Command {
	under := func(heading string, commands ...*cli.Command) []*cli.Command {
		for _, command := range commands {
			command.Category = heading
		}
		return commands
	}
	return slices.Concat(
		under("Start here", prepareCommand(), runCommand(), statusCommand(), connectCommand(), adoptCommand(), secretCommand()),
		under("Jobs", jobCommand(), jobsCommand()),
		under("Using a server", toolsCommand(), callCommand(), logsCommand(), readmeCommand(), resolveCommand(), inspectCommand()),
		under("Definitions", catalogCommand(), showCommand(), addCommand(), configureCommand(),
			enableCommand(), disableCommand(), profileCommand(), managedCommand()),
		under("Updates", updateCommand(), approveCommand(), trackCommand(), historyCommand(), rollbackCommand(),
			refreshCommand(), scheduleCommand()),
		under("Finding servers", searchCommand(), discoverCommand(), importCommand(), artifactCommand()),
		under("Teams and fleets", lockCommand(), syncCommand(), packCommand(), workerCommand(), hostsCommand()),
		under("Gateway and remote servers", serveCommand(), runtimeCommand(), loginCommand(), logoutCommand()),
		under("Upkeep", doctorCommand(), verifyCommand(), infoCommand(), gcCommand(), disconnectCommand(), removeCommand(),
			completionCommand(), completeCommand(), manualCommand()),
	)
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
