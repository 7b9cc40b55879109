package cli

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/fault"
)

func connectCommand() *cli.Command {
	return &cli.Command{
		Name:      "connect",
		Usage:     "make a client start servers through mcpprep",
		ArgsUsage: "CLIENT [NAME...]",
		Description: `Without names, every enabled server. The clients: ` + strings.Join(mcpprep.ClientIDs(), ", ") + `.

mcpprep connect claude-code memory
mcpprep connect vscode --project . --dry-run
mcpprep connect cursor --gateway`,
		Flags: append(clientFlags(),
			boolFlag("gateway", "write one entry that serves them all"),
			boolFlag("search", "with --gateway: list only the management tools, with mcp_search to find the rest"),
			&cli.StringFlag{Name: "profile", Usage: "the servers of `PROFILE`"}),
		Action: action(connect),
	}
}

func adoptCommand() *cli.Command {
	return &cli.Command{
		Name:      "adopt",
		Usage:     "take over the servers that your clients start today",
		ArgsUsage: "[CLIENT]",
		Description: `An entry is rewritten only after its server has passed a probe. Secrets stay in the client's file.

mcpprep adopt --dry-run
mcpprep adopt cursor
mcpprep adopt --project .`,
		Flags:  append(clientFlags(), startFlag()),
		Action: action(adopt),
	}
}

func disconnectCommand() *cli.Command {
	return &cli.Command{
		Name:      "disconnect",
		Usage:     "take mcpprep's entries out of a client, and put adopted ones back",
		ArgsUsage: "CLIENT|--all [NAME...]",
		Description: `mcpprep disconnect claude-code memory
mcpprep disconnect --all --eject`,
		Flags: append(clientFlags(),
			boolFlag("all", "every client"),
			boolFlag("eject", "leave plain npx and uvx entries, from the current definitions")),
		Action: action(disconnect),
	}
}

func clientFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "config", Usage: "the user-level config is `FILE`"},
		&cli.StringFlag{Name: "project", Usage: "the shared config of the project in `DIR`, instead of the user's"},
		boolFlag("dry-run", "show the changes, and make none"),
	}
}

// clientFiles reads clientFlags.
func (c *call) clientFiles(client string) mcpprep.ClientFiles {
	return mcpprep.ClientFiles{Client: client, Config: c.String("config"), Project: c.String("project"), DryRun: c.Bool("dry-run")}
}

func connect(c *call) error {
	if c.Args().First() == "" {
		return c.usage("connect needs CLIENT, one of: %s", strings.Join(mcpprep.ClientIDs(), ", "))
	}
	report, err := c.manager.Connect(c.ctx(), mcpprep.ConnectRequest{
		ClientFiles: c.clientFiles(c.Args().First()), Names: c.Args().Tail(), Profile: c.String("profile"), Gateway: c.Bool("gateway"),
		Search: c.Bool("search"),
	})
	return c.showClients(report, err, "There is no server to connect. Prepare one with: mcpprep prepare SPEC")
}

func disconnect(c *call) error {
	client, names := c.Args().First(), c.Args().Tail()
	switch isClient := slices.Contains(mcpprep.ClientIDs(), strings.ToLower(client)); {
	case c.Bool("all") && !isClient:
		client, names = "", c.Args().Slice()
	case client == "":
		return c.usage("disconnect needs CLIENT or --all")
	}
	report, err := c.manager.Disconnect(c.ctx(), mcpprep.DisconnectRequest{ClientFiles: c.clientFiles(client), Names: names, Eject: c.Bool("eject")})
	return c.showClients(report, err, "No entry starts mcpprep.")
}

func adopt(c *call) error {
	if c.NArg() > 1 {
		return c.usage("adopt doesn't expect %q", c.Args().Get(1))
	}
	ctx, stop := c.interruptible()
	defer stop()
	wait := func(ctx context.Context, key string) (mcpprep.Job, error) {
		job, err := c.await(ctx, key, nil)
		if fault.Is(err, fault.Interrupted) {
			err = fault.From(err).WithHint("No entry has been rewritten. Run adopt again once the job is done.")
		}
		return job, err
	}
	report, err := c.manager.Adopt(ctx, mcpprep.AdoptRequest{ClientFiles: c.clientFiles(c.Args().First()), Start: mcpprep.Start(c.String("start")), Wait: wait})
	return c.showClients(report, err, "No client's file has an entry. For a project's files, add --project DIR.")
}

// showClients prints a report. The exit status is 2 if a file could not be used, and 1 if a server failed.
func (c *call) showClients(report mcpprep.ClientReport, err error, empty string) error {
	if err := c.answer(report, err, func() { c.describeClients(report, empty) }); err != nil {
		return err
	}
	switch {
	case len(report.Problems) > 0:
		return exitStatus(2)
	case hasAction(report, "failed"):
		return exitStatus(1)
	}
	return nil
}

func hasAction(report mcpprep.ClientReport, actions ...string) bool {
	return slices.ContainsFunc(report.Changes, func(change mcpprep.ClientChange) bool { return slices.Contains(actions, string(change.Action)) })
}

// lockable names the new servers, less those whose arguments stay in a file that a lock can't name.
func (c *call) lockable(report mcpprep.ClientReport) (names []string) {
	for _, change := range report.Changes {
		if isNew := change.Action == "added" || change.Action == "adopted"; !isNew || change.Server == "" || slices.Contains(names, change.Server) {
			continue
		}
		entry, _ := c.manager.Show(c.ctx(), change.Server, c.project())
		project, _ := filepath.Abs(c.project().Dir)
		if at := entry.Definition.EnvClient; at == nil || !at.Args || at.RelativeTo(project).IsPortable() {
			names = append(names, change.Server)
		}
	}
	return names
}

func (c *call) describeClients(report mcpprep.ClientReport, empty string) {
	for i, change := range report.Changes {
		if i == 0 || change.File != report.Changes[i-1].File {
			c.say("%s  %s", change.Client, change.File)
		}
		c.describeChange(change)
	}
	for _, problem := range report.Problems {
		explain(c.stderr, "✗ "+problem.Client+": ", &fault.Error{Message: problem.Message, Hint: problem.Hint})
	}
	if report.Diff != "" {
		c.say("\n%s", strings.ReplaceAll(report.Diff, "\r\n", "\n"))
	}
	if hasAction(report, "failed") && report.Job != "" {
		c.say("Full log: %s", jobCommandLine(report.Job, "--log"))
	}
	switch {
	case len(report.Changes)+len(report.Problems) == 0:
		c.say("%s", empty)
	case c.Bool("dry-run"):
		c.say("This was a dry run: nothing has changed.")
	case c.IsSet("project") && len(c.lockable(report)) > 0: // A bare lock adds none to a file that exists.
		c.say("Restart the client. Share the servers with your team with: mcpprep lock %s", strings.Join(c.lockable(report), " "))
	case hasAction(report, "added", "updated", "adopted", "moved", "removed", "restored", "ejected"):
		c.say("Restart the client to use the change.")
	}
	if hasAction(report, "adopted") && !c.IsSet("start") && !c.Bool("dry-run") {
		c.say("To save memory, start a server only when it is used: mcpprep prepare NAME --start on-demand")
	}
	if len(report.Overlooked) > 0 {
		c.say("\nThis project has entries of its own, in:")
		for _, file := range report.Overlooked {
			c.say("  %s", file.Path)
		}
		c.say("Adopt them with: %s", shellescape.QuoteCommand([]string{"mcpprep", "adopt", "--project", report.Overlooked[0].Project}))
	}
	if len(report.Leftovers) > 0 {
		c.say("\nRun mcpprep schedule remove if you installed a schedule. Then these are left to delete:")
		var rows [][]string
		for _, leftover := range report.Leftovers {
			rows = append(rows, []string{leftover.Path, leftover.What})
		}
		c.table("PATH WHAT", rows)
	}
}

func (c *call) describeChange(change mcpprep.ClientChange) {
	const indent = "             "
	line := change.Name
	if change.Project != "" {
		line += " (in " + change.Project + ")"
	}
	if change.Server != "" && change.Server != change.Name {
		line += " as " + change.Server
	}
	if change.Definition != nil {
		line = strings.TrimSpace(line + " " + change.Definition.Version())
	}
	if change.Reason != "" {
		line += ": " + change.Reason
	}
	if change.Hint != "" {
		line += "\n" + change.Hint
	}
	if change.Definition != nil && c.Bool("dry-run") {
		definition, _ := json.Marshal(change.Definition)
		line += "\n" + string(definition)
	}
	c.say("  %-9s  %s", change.Action, strings.ReplaceAll(line, "\n", "\n"+indent))
}
