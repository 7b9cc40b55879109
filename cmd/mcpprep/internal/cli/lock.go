package cli

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
)

func lockCommand() *cli.Command {
	return &cli.Command{
		Name:        "lock",
		Usage:       "record prepared servers in the project's mcpprep.lock",
		ArgsUsage:   "[NAME...]",
		Description: "Without names it takes those in the file or, if there is none, every enabled server. After a merge conflict it joins the two sides instead.",
		Flags: append(projectFlags(),
			boolFlag("check", "write nothing; exit 1 if the file would change"),
			boolFlag("remove", "take the names out of the file"),
		),
		Action: action(lock),
	}
}

func lock(c *call) error {
	request := mcpprep.LockRequest{Names: c.Args().Slice(), Remove: c.Bool("remove"), Check: c.Bool("check")}
	locked, err := c.manager.Lock(c.ctx(), request, c.project())
	outdated := request.Check && len(locked.Changed) > 0
	err = c.answer(locked, err, func() {
		if outdated {
			c.say("✗ %s differs from what is prepared, for %s", locked.Path, strings.Join(locked.Changed, ", "))
			c.say("  Record what is prepared with mcpprep lock, or go back to the file with mcpprep sync.")
			return
		}
		c.say("✓ %s holds %s", locked.Path, cmp.Or(strings.Join(locked.Servers, ", "), "no servers"))
		for _, note := range locked.Notes {
			c.say("%s", note)
		}
		if locked.Merged {
			c.say("The conflict is merged. Next: git add %s && %s", shellescape.Quote(locked.Path), c.commandHere("sync"))
		}
	})
	if err == nil && outdated {
		return exitStatus(1)
	}
	return err
}

func syncCommand() *cli.Command {
	return &cli.Command{
		Name:        "sync",
		Usage:       "build exactly what the project's mcpprep.lock holds",
		Description: "A lock file is someone else's code. Read it first with --dry-run.",
		Flags: slices.Concat([]cli.Flag{
			boolFlag("dry-run", "show what it would run, and run nothing"),
			&cli.StringFlag{Name: "from", Usage: "take the installations from the pack `FILE`, and use no network"},
			boolFlag("accept-tools", "accept servers whose tools differ from the locked ones"),
			boolFlag("accept-rights", "let the file give a confined server more than it has here"),
			boolFlag("no-probe", "only install, as where secrets are absent"),
			stepTimeoutFlag(),
		}, jobFlags(), projectFlags()),
		Action: takesNone(syncProject),
	}
}

func syncProject(c *call) error {
	if !c.Bool("dry-run") {
		request := mcpprep.SyncRequest{
			AcceptTools: c.Bool("accept-tools"), AcceptRights: c.Bool("accept-rights"),
			From: c.String("from"), NoProbe: c.Bool("no-probe"), StepTimeout: c.Duration("step-timeout"),
		}
		return c.submitAsking(sending(c, c.manager.Sync, request))
	}
	entries, err := c.manager.PreviewSync(c.project())
	return c.answer(listed("servers", entries), err, func() {
		if len(entries) == 0 {
			c.say("The lock file holds no servers.")
		}
		for _, entry := range entries {
			c.say("%s", entry.Name)
			c.describeEffects(entry)
		}
	})
}

// describeEffects lists, uncut, everything that a definition would run, read or send.
func (c *call) describeEffects(entry mcpprep.Entry) {
	var lines []string
	add := func(verb string, words ...string) {
		if words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "" }); len(words) > 0 {
			lines = append(lines, verb+" "+shellescape.QuoteCommand(words))
		}
	}
	definition, program := entry.Definition, entry.Definition.Command
	if recipe := definition.Installation; recipe != nil {
		scripts := "without"
		if recipe.AllowScripts {
			scripts = "WITH"
		}
		program = cmp.Or(program, recipe.Bin, recipe.Package, recipe.Type)
		add("installs, "+scripts+" install scripts,", recipe.Type, cmp.Or(recipe.Package, entry.Spec), recipe.Version)
		add("also installs", recipe.With...)
		if recipe.Source != "" && recipe.Package != "" {
			add("takes its code from", entry.Spec)
		}
		for _, command := range recipe.Setup {
			add("sets up with", command...)
		}
	}
	add("starts", append([]string{program}, definition.Args...)...)
	add("works in", definition.Cwd)
	add("connects to", definition.URL)
	if index := definition.Index; index != nil {
		add("indexes with", index.Build...)
		add("updates with", index.Update...)
	}
	add("reads the variables", slices.Concat(definition.EnvVars, definition.OptionalEnvVars)...)
	add("reads the file", definition.EnvFile)
	if at := definition.EnvClient; at != nil && at.Args {
		add("takes variables and further arguments from the entry", at.Name, "in", at.File)
	} else if at != nil {
		add("takes variables from the entry", at.Name, "in", at.File)
	}
	for _, name := range slices.Sorted(maps.Keys(definition.EnvFrom)) {
		add("gets "+name+" by running", definition.EnvFrom[name]...)
	}
	for _, name := range slices.Sorted(maps.Keys(definition.Env)) {
		add("sets", name+"="+definition.Env[name])
	}
	for _, name := range slices.Sorted(maps.Keys(definition.Headers)) {
		add("sends", name+": "+definition.Headers[name])
	}
	if health := definition.Health; health != nil {
		add("calls", health.Tool, string(health.Arguments))
	}
	if slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, "${LOCKED_SECRET_") }) {
		lines = append(lines, "NOT SHOWN: each LOCKED_SECRET stands for text that holds a secret. Read it in the lock file.")
	}
	for _, line := range append(lines, confinementEffects(definition)...) {
		c.say("  %s", strings.ReplaceAll(line, "\n", `\n`))
	}
}
