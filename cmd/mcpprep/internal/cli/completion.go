package cli

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/disk"
)

// Each script hands the words typed so far to __complete, and falls back on file names.
// The library's own completion is not used: pressing Tab after "--" would run the command.
const (
	// bash leaves quotes in its words, splits them at : and =, and replaces only what follows the last split ($2).
	bashCompletion = `_mcpprep() {
	local rest=${COMP_LINE:0:COMP_POINT} piece quote word words=("")
	for piece in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
		[[ $rest == [[:space:]]* ]] && words+=("")
		rest=${rest#"${rest%%[![:space:]]*}"}
		piece=${rest:0:${#piece}} rest=${rest:${#piece}} quote=
		if [[ $piece == [\"\']* ]]; then
			quote=${piece:0:1} piece=${piece:1} piece=${piece%"$quote"}
		fi
		words[${#words[@]}-1]+=${piece//\\/}
	done
	local kept=${words[${#words[@]}-1]%"${2//\\/}"}
	COMPREPLY=()
	while IFS= read -r word; do
		word=${word#"$kept"}
		[[ $quote ]] || printf -v word %q "$word"
		COMPREPLY+=("$word")
	done < <(mcpprep __complete -- "${words[@]:1}" 2>/dev/null)
}
complete -o default -F _mcpprep mcpprep`

	zshCompletion = `#compdef mcpprep
_mcpprep() {
	local -a found
	found=(${(f)"$(mcpprep __complete -- "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"})
	if (( $#found )); then compadd -a found; else compset -P 1 '--*='; _files; fi
}
if [[ $funcstack[1] == _mcpprep ]]; then _mcpprep "$@"; else compdef _mcpprep mcpprep; fi`

	fishCompletion = `function __mcpprep_complete
	set -l before (commandline -opc)
	set -l current (commandline -ct)
	set -l found (mcpprep __complete -- $before[2..] (commandline -cto; echo)[1] 2>/dev/null)
	if set -q found[1]
		printf '%s\n' $found
	else
		__fish_complete_path "$current"
	end
end
complete -c mcpprep -f -a '(__mcpprep_complete)'`
)

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print a shell's completion script",
		ArgsUsage: "bash|zsh|fish",
		Description: `source <(mcpprep completion bash)     # in ~/.bashrc
source <(mcpprep completion zsh)      # in ~/.zshrc, after compinit
mcpprep completion fish | source      # in ~/.config/fish/config.fish`,
		Action: withoutHome(printCompletion),
	}
}

func printCompletion(c *call) error {
	shell, err := c.only("a shell")
	if err != nil {
		return err
	}
	script, known := map[string]string{"bash": bashCompletion, "zsh": zshCompletion, "fish": fishCompletion}[shell]
	if !known {
		return c.usage("there is completion for bash, zsh and fish, not %q", shell)
	}
	return c.print(struct {
		Script string `json:"script"`
	}{script}, func() { c.say("%s", script) })
}

func completeCommand() *cli.Command {
	return &cli.Command{Name: "__complete", Hidden: true, Action: withoutHome(complete)}
}

// complete prints what the last of its arguments may grow into.
func complete(c *call) error {
	words := c.Args().Slice()
	if len(words) == 0 {
		return nil
	}
	line, begun := splitLine(c.App, words[:len(words)-1]), words[len(words)-1]
	for _, choice := range c.choices(line, begun) {
		if strings.HasPrefix(choice, begun) {
			c.say("%s", choice)
		}
	}
	return nil
}

func (c *call) choices(line commandLine, begun string) []string {
	var choices []string
	switch {
	case line.unfinished && line.flags[len(line.flags)-1].name == "profile":
		return c.namesFor("PROFILE", line)
	case line.unfinished || line.serverArgs != nil:
		return nil
	case strings.HasPrefix(begun, "-"):
		for _, flag := range line.command.Flags {
			choices = append(choices, "--"+flag.Names()[0])
		}
		return choices
	case len(line.command.Subcommands) > 0:
		return strings.Split(commandNames(line.command.Subcommands), ", ")
	}
	// A command's usage, such as "CLIENT [NAME...]", says what each position takes.
	usage, _, _ := strings.Cut(line.command.ArgsUsage, "[-- ")
	slots := strings.Fields(usage)
	if len(slots) == 0 || len(line.positionals) >= len(slots) && !strings.Contains(slots[len(slots)-1], "...") {
		return nil
	}
	slot := strings.Trim(slots[min(len(line.positionals), len(slots)-1)], "[].")
	if slot == strings.ToLower(slot) {
		return strings.Split(slot, "|")
	}
	return c.namesFor(slot, line)
}

func (c *call) namesFor(slot string, line commandLine) (names []string) {
	manager, err := mcpprep.New(mcpprep.Config{Home: disk.ExpandHome(line.value("home"))})
	if err != nil {
		return nil
	}
	c.manager = manager
	project := mcpprep.Project{Dir: disk.ExpandHome(line.value("project"))}
	switch {
	case strings.HasPrefix(slot, "NAME"):
		entries, _ := manager.Catalog(c.ctx(), project)
		for _, entry := range entries {
			names = append(names, entry.Name)
		}
	case slot == "KEY":
		jobs, _ := manager.Jobs(c.ctx(), mcpprep.JobFilter{Limit: 200})
		for _, job := range jobs {
			names = append(names, job.ID)
		}
	case slot == "TOOL":
		tools, _ := manager.Tools(c.ctx(), line.positionals[0], project)
		for _, tool := range tools {
			names = append(names, tool.Name)
		}
	case slot == "PROFILE":
		profiles, _ := manager.Profiles(c.ctx())
		for _, profile := range profiles {
			names = append(names, profile.Name)
		}
	case strings.HasPrefix(slot, "CLIENT"):
		names = mcpprep.ClientIDs()
	}
	return slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, "\n") })
}
