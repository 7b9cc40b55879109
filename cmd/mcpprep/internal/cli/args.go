package cli

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
)

// commandLine is a command line sorted into its parts, wherever each was typed.
type commandLine struct {
	// command is the one that path leads to.
	command           *cli.Command
	path, positionals []string
	flags             []typedFlag
	// serverArgs followed "--" in a command that starts a server. It is nil without one.
	serverArgs []string
	// unfinished means that the last flag lacks its value.
	unfinished bool
}

// typedFlag is -NAME or --NAME, with the value that followed it or its "=".
type typedFlag struct {
	name, value string
	hasValue    bool
}

func splitLine(app *cli.App, args []string) commandLine {
	line := commandLine{command: &cli.Command{Subcommands: app.Commands, Flags: app.Flags}}
	for i, arg := range args {
		wantsCommand := len(line.command.Subcommands) > 0 && len(line.positionals) == 0
		switch {
		case line.unfinished:
			last := &line.flags[len(line.flags)-1]
			last.value, last.hasValue, line.unfinished = arg, true, false
		case arg == "--" && wantsCommand: // it ends no flags that matter, and the command follows
		case arg == "--" && strings.Contains(line.command.ArgsUsage, "[-- "):
			line.serverArgs = args[i+1:]
			return line
		case arg == "--":
			line.positionals = append(line.positionals, args[i+1:]...)
			return line
		case len(arg) > 1 && arg[0] == '-':
			line.addFlag(arg)
		case wantsCommand && arg == "help":
			line.addFlag("--help")
		case wantsCommand && line.command.Command(arg) != nil:
			line.path, line.command = append(line.path, arg), line.command.Command(arg)
		default:
			line.positionals = append(line.positionals, arg)
		}
	}
	return line
}

func (l *commandLine) addFlag(arg string) {
	var typed typedFlag
	typed.name, typed.value, typed.hasValue = strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
	if typed.name == "h" {
		typed.name = "help"
	}
	known, isKnown := l.known(typed.name).(cli.DocGenerationFlag)
	l.flags, l.unfinished = append(l.flags, typed), isKnown && known.TakesValue() && !typed.hasValue
}

// known returns the command's flag of that name, or nil.
func (l commandLine) known(name string) cli.Flag {
	for _, flag := range l.command.Flags {
		if flag.Names()[0] == name {
			return flag
		}
	}
	return nil
}

// flag looks ahead of the library. As there, the last of a name counts.
func (l commandLine) flag(name string) (typed typedFlag, found bool) {
	for _, typed := range slices.Backward(l.flags) {
		if typed.name == name {
			return typed, true
		}
	}
	return typedFlag{}, false
}

func (l commandLine) value(name string) string {
	typed, _ := l.flag(name)
	return typed.value
}

func (l commandLine) isOn(name string) bool {
	typed, found := l.flag(name)
	on, _ := strconv.ParseBool(typed.value)
	return on || found && !typed.hasValue
}

// asksHelp is false after an unknown command, which is the thing to report.
func (l commandLine) asksHelp() bool {
	return l.isOn("help") && (len(l.command.Subcommands) == 0 || len(l.positionals) == 0)
}

// speaksProtocol reports whether stdout belongs to an MCP client, even for an error under --json.
func (l commandLine) speaksProtocol() bool {
	_, overHTTP := l.flag("http")
	return slices.Equal(l.path, []string{"run"}) || slices.Equal(l.path, []string{"serve"}) && !overHTTP
}

// flagsFirst spells the line for the library, which takes a flag after a positional for another positional.
func (l commandLine) flagsFirst(program string) []string {
	words := append([]string{program}, l.path...)
	for _, typed := range l.flags {
		if typed.name != "help" {
			words = append(words, l.spell(typed))
		}
	}
	if l.unfinished || len(l.positionals) == 0 {
		return words
	}
	return slices.Concat(words, []string{"--"}, l.positionals)
}

func (l commandLine) spell(typed typedFlag) string {
	if !typed.hasValue {
		return "--" + typed.name
	}
	if _, isDuration := l.known(typed.name).(*cli.DurationFlag); isDuration {
		typed.value = inHours(typed.value)
	}
	return "--" + typed.name + "=" + typed.value
}

// inHours respells the days that open a duration, as in 7d or 1d12h, since Go knows no unit above the hour.
// Anything else stays as typed, for the library to read or refuse.
func inHours(duration string) string {
	number, rest, hasDays := strings.Cut(duration, "d")
	days, err := strconv.ParseFloat(number, 64)
	if !hasDays || err != nil || strings.Trim(number, "-.0123456789") != "" {
		return duration
	}
	respelled := strconv.FormatFloat(days*24, 'f', -1, 64) + "h" + rest
	if _, err := time.ParseDuration(respelled); err != nil {
		return duration
	}
	return respelled
}
