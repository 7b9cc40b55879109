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

func reference(commands []*cli.Command) string {
	var page strings.Builder
	page.WriteString(referenceOpening)
	heading := ""
	for _, command := range commands {
		if command.Category != heading && !command.Hidden {
			heading = command.Category
			fmt.Fprintf(&page, "\n## %s\n", heading)
		}
		describeCommand(&page, "", command)
	}
	return page.String()
}

// describeCommand leaves out the flags that the opening explains once for all.
func describeCommand(page *strings.Builder, parent string, command *cli.Command) {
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
	fmt.Fprintf(page, "\n### `%s`\n\n%s.", strings.TrimSpace(name+" "+command.ArgsUsage), strings.ToUpper(command.Usage[:1])+command.Usage[1:])
	if len(shared) > 0 {
		fmt.Fprintf(page, " Takes the %s flags.", strings.Join(shared, " and "))
	}
	page.WriteString("\n")
	if len(flags) > 0 {
		page.WriteString("\n")
	}
	for _, flag := range flags {
		spelling, usage, _ := strings.Cut(flag.String(), "\t")
		spelling, _, _ = strings.Cut(spelling, " [")
		fmt.Fprintf(page, "- `%s`: %s\n", spelling, usage)
	}
	for _, sub := range command.Subcommands {
		describeCommand(page, name+" ", sub)
	}
}
