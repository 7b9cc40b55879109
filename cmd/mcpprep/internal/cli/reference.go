package cli

import (
	_ "embed" // for the reference's opening
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

//go:embed reference.md
var referenceOpening string

// manualCommand prints docs/commands.md, from which a release makes its man page.
func manualCommand() *cli.Command {
	return &cli.Command{Name: "__manual", Hidden: true, Action: withoutHome(func(c *call) error {
		_, err := io.WriteString(c.stdout, reference(c.App.Commands))
		return err
	})}
}

type referencePage struct {
	strings.Builder
	// explainedBy has, for each flag's line of help, the first command that took it.
	explainedBy map[string]string
}

func reference(commands []*cli.Command) string {
	page := referencePage{explainedBy: map[string]string{}}
	page.WriteString(referenceOpening)
	heading := ""
	// managed repeats other commands, whose flags should stand under their own names.
	managed := slices.IndexFunc(commands, func(command *cli.Command) bool { return command.Name == "managed" })
	for _, command := range slices.Concat(commands[:managed], commands[managed+1:]) {
		if command.Category != heading && !command.Hidden {
			heading = command.Category
			fmt.Fprintf(&page, "\n## %s\n", heading)
		}
		page.describe("", command)
	}
	page.WriteString("\n## Publishers\n")
	page.describe("", commands[managed])
	return page.String()
}

// describe leaves out the flags that the opening explains once for all.
func (page *referencePage) describe(parent string, command *cli.Command) {
	if command.Hidden {
		return
	}
	name := parent + command.Name
	flags := slices.Clone(command.Flags)
	var shared []string
	for _, set := range []struct {
		name  string
		flags []cli.Flag
	}{{"", append(commonFlags(), cli.HelpFlag)}, {"job", jobFlags()}, {"project", projectFlags()}} {
		rest := slices.DeleteFunc(slices.Clone(flags), func(flag cli.Flag) bool {
			return slices.ContainsFunc(set.flags, func(other cli.Flag) bool { return other.String() == flag.String() })
		})
		if set.name == "" {
			flags = rest
		} else if len(flags)-len(rest) == len(set.flags) {
			flags, shared = rest, append(shared, set.name)
		}
	}
	fmt.Fprintf(page, "\n### `%s`\n\n%s", strings.TrimSpace(name+" "+command.ArgsUsage), sentence(command.Usage))
	if len(shared) > 0 {
		fmt.Fprintf(page, " Takes the %s flags.", strings.Join(shared, " and "))
	}
	page.listFlags(name, flags)
	for _, sub := range command.Subcommands {
		page.describe(name+" ", sub)
	}
}

// listFlags explains a flag once, and afterwards points to the command under which it stands.
func (page *referencePage) listFlags(command string, flags []cli.Flag) {
	var own, others []string
	repeated := map[string][]string{}
	for _, flag := range flags {
		spelling, usage, _ := strings.Cut(flag.String(), "\t")
		spelling, _, _ = strings.Cut(spelling, " [")
		other, explained := page.explainedBy[flag.String()]
		if !explained {
			page.explainedBy[flag.String()] = command
			own = append(own, fmt.Sprintf("- `%s`: %s\n", spelling, usage))
			continue
		}
		if repeated[other] == nil {
			others = append(others, other)
		}
		repeated[other] = append(repeated[other], "`--"+flag.Names()[0]+"`")
	}
	for _, other := range others {
		fmt.Fprintf(page, " As for `%s`: %s.", other, strings.Join(repeated[other], ", "))
	}
	page.WriteString("\n")
	if len(own) > 0 {
		page.WriteString("\n" + strings.Join(own, ""))
	}
}
