package cli

import (
	"context"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/fault"
)

// Run carries out one command line, without the program's name, and returns its exit status.
func Run(ctx context.Context, args []string) int {
	app := newApp(commandsFor(args))
	line := splitLine(app, args)
	if line.asksHelp() {
		showHelp(os.Stdout, app, line.path, line.command, line.isOn("all"))
		return 0
	}
	c := &call{serverArgs: line.serverArgs, stdout: os.Stdout, stderr: os.Stderr, json: line.isOn("json")}
	defer c.close()
	if line.speaksProtocol() {
		c.stdout = c.stderr
	}
	return c.report(app.RunContext(context.WithValue(ctx, callKey{}, c), line.flagsFirst(app.Name)))
}

// commandsFor spares a server's start the building of every other command.
func commandsFor(args []string) []*cli.Command {
	if len(args) > 0 && args[0] == "run" {
		return []*cli.Command{runCommand()}
	}
	return allCommands()
}

func newApp(commands []*cli.Command) *cli.App {
	app := &cli.App{
		Name:                      "mcpprep",
		Usage:                     "prepare MCP servers ahead of time, so that they start at once and stay working",
		Commands:                  commands,
		Flags:                     append(commonFlags(), &cli.BoolFlag{Name: "version", Usage: "print which build this is"}),
		Action:                    withoutHome(noCommand),
		HideHelpCommand:           true,
		HideVersion:               true,
		DisableSliceFlagSeparator: true,
		OnUsageError:              usageError,
		ErrWriter:                 io.Discard,
		ExitErrHandler:            func(*cli.Context, error) {},
	}
	equip(app.Commands)
	return app
}

// equip gives every command the common flags, and takes the library's own reporting away from it.
func equip(commands []*cli.Command) {
	for _, command := range commands {
		command.Flags = append(command.Flags, commonFlags()...)
		command.OnUsageError = usageError
		command.HideHelpCommand = true
		if command.Action == nil {
			command.Action = withoutHome(noSubcommand)
		}
		equip(command.Subcommands)
	}
}

func commonFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "home", Usage: "keep everything in `DIR` (default: $MCPPREP_HOME, else ~/.local/share/mcpprep)"},
		boolFlag("json", "print one JSON document"),
	}
}

func boolFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

// usageError puts the flag package's complaints in our words, with two dashes.
func usageError(ctx *cli.Context, err error, _ bool) error {
	message := err.Error()
	if name, unknown := strings.CutPrefix(message, "flag provided but not defined: -"); unknown {
		message = ctx.Command.HelpName + " has no flag --" + name
	} else if name, unfinished := strings.CutPrefix(message, "flag needs an argument: -"); unfinished {
		message = "--" + name + " needs a value"
	}
	for _, flag := range ctx.Command.Flags {
		// The flag package says only "parse error", even of a number that lacks its unit.
		name := flag.Names()[0]
		start, unparsed := strings.CutSuffix(message, " flag -"+name+": parse error")
		if _, isDuration := flag.(*cli.DurationFlag); unparsed && isDuration {
			message = start + " --" + name + ": give a duration with its unit, such as 90s, 10m, 24h or 7d"
		} else if unparsed {
			message = start + " --" + name
		}
	}
	problem := fault.New(fault.Invalid, "usage", "%s", message)
	if ctx.Command.Name == "prepare" && strings.HasSuffix(message, " --y") {
		return problem.WithHint("For npx -y PACKAGE, write: mcpprep prepare npm:PACKAGE")
	}
	return problem.WithHint("See %s --help.", ctx.Command.HelpName)
}

func noCommand(c *call) error {
	switch {
	case c.Bool("version"):
		build := mcpprep.Version()
		return c.print(struct {
			Version string `json:"version"`
		}{build}, func() { c.say("mcpprep %s", build) })
	case c.NArg() > 0:
		return unknownCommand(c, c.App.Commands)
	case c.json:
		return c.usage("a command is missing")
	}
	showHelp(c.stdout, c.App, nil, nil, false)
	return nil
}

func noSubcommand(c *call) error {
	if c.NArg() > 0 {
		return unknownCommand(c, c.Command.Subcommands)
	}
	return c.usage("%s needs a subcommand: %s", c.Command.Name, commandNames(c.Command.Subcommands))
}

func unknownCommand(c *call, commands []*cli.Command) error {
	typed := c.Args().First()
	elsewhere := map[string]string{"install": "prepare", "list": "status", "ls": "status", "uninstall": "remove", "upgrade": "update", "start": "run"}
	for _, command := range commands {
		if !command.Hidden && (command.Name == elsewhere[typed] || len(typed) > 2 && strings.HasPrefix(command.Name, typed)) {
			return c.usage("there is no command %q; did you mean %s?", typed, command.Name)
		}
	}
	if c.Command.Name == c.App.Name {
		return fault.New(fault.Invalid, "usage", "there is no command %q", typed).WithHint("See them all: mcpprep help --all")
	}
	return c.usage("there is no command %q; the choices are %s", typed, commandNames(commands))
}
