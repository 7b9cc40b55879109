package cli

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// commandLine is a command line sorted into its parts, wherever each was typed.
type commandLine struct {
	// command is the one that path leads to.
	command                  *cli.Command
	path, flags, positionals []string
	// serverArgs followed "--" in a command that starts a server. It is nil without one.
	serverArgs []string
	// unfinished means that the last flag lacks its value.
	unfinished bool
}

func splitLine(app *cli.App, args []string) commandLine {
	line := commandLine{command: &cli.Command{Subcommands: app.Commands, Flags: app.Flags}}
	for i := 0; i < len(args); i++ {
		arg, command := args[i], line.command
		at := slices.IndexFunc(command.Subcommands, func(sub *cli.Command) bool { return sub.HasName(arg) })
		switch {
		case arg == "--" && strings.Contains(command.ArgsUsage, "-- ARGS"):
			line.serverArgs = args[i+1:]
			return line
		case arg == "--":
			line.positionals = append(line.positionals, args[i+1:]...)
			return line
		case takesValue(command.Flags, arg):
			line.flags = append(line.flags, args[i:min(i+2, len(args))]...)
			i++
			line.unfinished = i == len(args)
		case len(arg) > 1 && arg[0] == '-':
			line.flags = append(line.flags, arg)
		case at >= 0 && len(line.positionals) == 0:
			line.path, line.command = append(line.path, arg), command.Subcommands[at]
		default:
			line.positionals = append(line.positionals, arg)
		}
	}
	return line
}

func takesValue(known []cli.Flag, arg string) bool {
	return strings.HasPrefix(arg, "-") && slices.ContainsFunc(known, func(flag cli.Flag) bool {
		_, isBool := flag.(*cli.BoolFlag)
		return !isBool && slices.Contains(flag.Names(), strings.TrimLeft(arg, "-"))
	})
}

func (l commandLine) has(spellings ...string) bool {
	return slices.ContainsFunc(l.flags, func(flag string) bool { return slices.Contains(spellings, flag) })
}

// value returns the word that follows a flag.
func (l commandLine) value(flag string) string {
	if at := slices.Index(l.flags, flag); at >= 0 && at+1 < len(l.flags) {
		return l.flags[at+1]
	}
	return ""
}

// wantsJSON looks ahead of the parser, whose own errors must be JSON too.
func (l commandLine) wantsJSON() bool { return l.has("--json", "-json", "--json=true") }

// flagsFirst spells the line for the library, which takes a flag after a positional for another positional.
func (l commandLine) flagsFirst(program string) []string {
	start := append([]string{program}, l.path...)
	switch {
	case l.has("--help", "-help", "-h"):
		return append(start, "--help") // it would take a positional for a help topic
	case l.unfinished || len(l.positionals) == 0:
		return slices.Concat(start, l.flags)
	}
	return slices.Concat(start, l.flags, []string{"--"}, l.positionals)
}
