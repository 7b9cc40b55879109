package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

func secretCommand() *cli.Command {
	return &cli.Command{
		Name:  "secret",
		Usage: "keep a server's API key where every client and cron get it",
		Description: `mcpprep secret set tickets TICKETS_TOKEN
mcpprep secret set tickets TICKETS_TOKEN --from 'op read op://work/tickets/token'`,
		Subcommands: []*cli.Command{
			{
				Name: "set", Usage: "keep a value for one server: asked for at a terminal, else read from stdin", ArgsUsage: "NAME VAR",
				Flags:  append([]cli.Flag{&cli.StringFlag{Name: "from", Usage: "keep the shell `COMMAND` that prints it instead"}}, projectFlags()...),
				Action: action(setSecret),
			},
			{Name: "list", Usage: "show names and where each comes from, never a value", ArgsUsage: "[NAME]", Action: action(listSecrets)},
			{Name: "allow", Usage: "give a server's secrets to a change that they were withheld from", ArgsUsage: "NAME CHANGE", Flags: projectFlags(), Action: action(allowSecrets)},
			{Name: "remove", Usage: "delete a stored secret", ArgsUsage: "NAME VAR", Flags: projectFlags(), Action: action(removeSecret)},
		},
	}
}

// secretArgs is like expect, but never repeats an argument, which may be the value.
func (c *call) secretArgs() (name, variable string, err error) {
	if c.NArg() != 2 || c.serverArgs != nil || strings.Contains(c.Args().Get(1), "=") {
		return "", "", c.usage("secret %s takes NAME and VAR, and never a value, which others could see on a command line", c.Command.Name)
	}
	return c.Args().Get(0), c.Args().Get(1), nil
}

func setSecret(c *call) (err error) {
	request := mcpprep.SecretRequest{From: c.String("from"), Project: c.project()}
	if request.Name, request.Variable, err = c.secretArgs(); err != nil {
		return err
	}
	switch {
	case c.IsSet("from"):
	case term.IsTerminal(0):
		request.Value, err = c.askSecret(request.Name, request.Variable)
	default:
		var piped []byte
		piped, err = text.Read(os.Stdin, "the secret", 1<<20)
		request.Value = strings.TrimRight(string(piped), "\r\n")
	}
	if err != nil {
		return err
	}
	kept, err := c.manager.SetSecret(c.ctx(), request)
	return c.answer(kept, err, func() {
		if kept.Package == "" {
			c.say("✓ %s is kept for %s. No server has that name yet; the first that you prepare or add under it gets the secret", kept.Variable, whose(kept))
			return
		}
		c.say("✓ %s is kept for %s; it applies from the next start", kept.Variable, whose(kept))
		entry, _ := c.manager.Show(c.ctx(), kept.Name, c.project())
		declared := slices.Concat(entry.Definition.EnvVars, entry.Definition.OptionalEnvVars)
		if len(declared) > 0 && entry.Scope == kept.Scope && !slices.Contains(declared, kept.Variable) {
			c.warn("! %s declares %s, not %s.", kept.Name, strings.Join(declared, ", "), kept.Variable)
		}
	})
}

func whose(secret mcpprep.Secret) string {
	if secret.Scope == "" {
		return secret.Name
	}
	if secret.Package != "" {
		secret.Name += " (" + secret.Package + ")"
	}
	return secret.Name + " in " + secret.Scope
}

func listSecrets(c *call) error {
	if c.NArg() > 1 {
		return c.usage("secret list takes at most one NAME")
	}
	secrets, err := c.manager.Secrets(c.ctx(), c.Args().First())
	return answerList(c, "secrets", secrets, err, "No secret is kept.", "NAME VARIABLE SOURCE FOR SCOPE", func(secret mcpprep.Secret) []string {
		return []string{secret.Name, secret.Variable, secret.Source, cmp.Or(secret.Package, "-"), cmp.Or(secret.Scope, "user")}
	})
}

func removeSecret(c *call) error {
	name, variable, err := c.secretArgs()
	if err != nil {
		return err
	}
	removed, err := c.manager.RemoveSecret(c.ctx(), name, variable, c.project())
	return c.answer(removed, err, func() { c.say("✓ removed %s of %s", removed.Variable, whose(removed)) })
}

func allowSecrets(c *call) error {
	if c.NArg() != 2 {
		return c.usage("secret allow takes NAME and CHANGE, as they were printed when a secret was withheld")
	}
	allowed := struct {
		Name   string `json:"name"`
		Change string `json:"change"`
	}{c.Args().Get(0), c.Args().Get(1)}
	err := c.manager.AllowSecrets(c.ctx(), allowed.Name, allowed.Change, c.project())
	return c.answer(allowed, err, func() { c.say("✓ that change may have %s's secrets; now make it again", allowed.Name) })
}

// canAsk reports whether a person is there to answer.
func (c *call) canAsk() bool { return !c.json && term.IsTerminal(0) && term.IsTerminal(2) }

// askSecret reads a line without echo. Lines that were pasted with it belong to it, and would otherwise reach the shell.
func (c *call) askSecret(name, variable string) (string, error) {
	state, err := term.MakeRaw(0)
	if err != nil {
		return "", err
	}
	const markPastes, stopMarking = "\x1b[?2004h", "\x1b[?2004l"
	fmt.Fprintf(c.stderr, "%s%s for %s (not shown): ", markPastes, text.Printable(variable), text.Printable(name))
	value, err := readHidden(os.Stdin)
	_ = term.Restore(0, state)
	fmt.Fprintln(c.stderr, stopMarking)
	return value, err
}

// readHidden takes keys from a raw terminal up to an Enter that nothing follows and that is not within a paste.
// The library's readers stop at the first line, or cut a long one short.
func readHidden(terminal io.Reader) (string, error) {
	const pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"
	var typed []rune
	var keys string
	for buffer := make([]byte, 64<<10); !strings.HasSuffix(keys, "\r") && !strings.HasSuffix(keys, "\n") && !strings.HasSuffix(keys, "\x04") ||
		strings.Count(keys, pasteStart) > strings.Count(keys, pasteEnd); {
		n, err := terminal.Read(buffer)
		if keys += strings.ReplaceAll(string(buffer[:n]), "\x00", ""); err != nil || strings.Contains(keys, "\x03") {
			return "", fault.New(fault.Interrupted, "interrupted", "no secret was given")
		}
	}
	for _, key := range strings.NewReplacer(pasteStart, "", pasteEnd, "", "\r\n", "\n", "\r", "\n", "\x04", "").Replace(keys) {
		switch key {
		case '\b', '\x7f':
			typed = typed[:max(len(typed)-1, 0)]
		case '\x15': // Ctrl-U
			typed = nil
		default:
			typed = append(typed, key)
		}
	}
	return strings.TrimRight(string(typed), "\n"), nil
}

// submitAsking is submit for prepare and sync. It asks for the secrets that a job lacked or was refused, and tries
// again, and afterwards offers to keep those that only this shell has.
func (c *call) submitAsking(start func(mcpprep.JobOptions) (mcpprep.Job, error)) error {
	job, err := c.start(start)
	if c.Bool("background") || c.IsSet("on") {
		return c.conclude(job, err)
	}
	// A key runs once, so there is no trying again under one.
	asked := map[string]bool{}
	for err == nil && c.canAsk() && !c.IsSet("key") {
		given, unasked := c.askForSecrets(job, asked)
		if unasked != nil {
			return unasked
		} else if !given {
			break
		}
		job, err = c.start(start)
	}
	status := c.conclude(job, err)
	var names []string
	for _, result := range job.Results {
		if result.Error == nil {
			names = append(names, result.Name)
		}
	}
	if len(names) > 0 && !c.Bool("no-probe") {
		status = cmp.Or(status, c.offerToKeep(names))
	}
	return status
}

// askForSecrets puts no question twice.
func (c *call) askForSecrets(job mcpprep.Job, asked map[string]bool) (given bool, err error) {
	for _, result := range job.Results {
		request := mcpprep.SecretRequest{Name: result.Name, Project: mcpprep.Project{None: true}}
		if job.Kind == "sync" {
			request.Project = mcpprep.Project{Dir: job.Project}
		} else if entry, _ := c.manager.Show(c.ctx(), result.Name, c.project()); entry.Scope != "" {
			request.Project = mcpprep.Project{Cwd: entry.Scope}
		}
		question := fmt.Sprint(result.Name, result.Missing, result.Withheld)
		if asked[question] {
			continue
		}
		if asked[question] = true; result.Withheld != "" && c.agreesToChange(result.Error) {
			if err := c.manager.AllowSecrets(c.ctx(), result.Name, result.Withheld, request.Project); err != nil {
				return given, err
			}
			given = true
		}
		for _, request.Variable = range result.Missing {
			if request.Value, err = c.askSecret(request.Name, request.Variable); err != nil {
				return given, err
			}
			if request.Value == "" {
				continue
			}
			if _, err := c.manager.SetSecret(c.ctx(), request); err != nil {
				return given, err
			}
			given = true
		}
	}
	return given, nil
}

// offerToKeep goes through the secrets that only this shell has, of the named servers or of all.
func (c *call) offerToKeep(names []string) error {
	if c.json {
		return nil
	}
	found, err := c.manager.ShellSecrets(c.ctx(), names, c.project())
	for _, secret := range found {
		c.warn("! Only this shell has %s's %s; a desktop client and cron won't.", secret.Name, secret.Variable)
		if !c.canAsk() || !c.agrees("  Keep it for "+secret.Name+"? [Y/n] ", "", "y", "yes") {
			c.warn("  Keep it with: %s", secret.Command)
		} else if err := secret.Keep(c.ctx()); err != nil {
			return err
		}
	}
	return err
}

// agreesToChange shows what a secret was withheld from, which its hint indents. Enter alone doesn't give it.
func (c *call) agreesToChange(refusal *mcpprep.Error) bool {
	c.warn("! %s:", refusal.Message)
	for line := range strings.SplitSeq(refusal.Hint, "\n") {
		if strings.HasPrefix(line, " ") {
			c.warn("%s", line)
		}
	}
	return c.agrees("  Give it all the same? [y/N] ", "y", "yes")
}

// agrees takes the end of input for no.
func (c *call) agrees(question string, yes ...string) bool {
	fmt.Fprint(c.stderr, question)
	line := make([]byte, 256)
	n, err := os.Stdin.Read(line) // a terminal gives one line at a time
	return err == nil && slices.Contains(yes, strings.ToLower(strings.TrimSpace(string(line[:n]))))
}
