package cli

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
)

func managedCommand() *cli.Command {
	offerFlags := func() []cli.Flag {
		return []cli.Flag{
			definitionFlag("the publisher's definition"),
			&cli.Int64Flag{Name: "publisher-revision", Base: 10, Usage: "its number `N`; without one, a change waits for review", DefaultText: "none"},
			&cli.StringFlag{Name: "name", Usage: "the server's `NAME` in the catalog (default: SERVER)"},
		}
	}
	return &cli.Command{
		Name:  "managed",
		Usage: "keep definitions that a program ships and users customize",
		Description: `mcpprep managed ensure acme notes --definition @notes.json --publisher-revision 7
mcpprep managed preview acme notes
mcpprep managed apply acme notes --expected-revision 5f0c1e7ab2d4`,
		Subcommands: slices.Concat([]*cli.Command{
			{Name: "list", Usage: "list publishers' servers", ArgsUsage: "[PUBLISHER]", Action: action(listManaged)},
			{Name: "ensure", Usage: "offer a definition; safe to repeat", ArgsUsage: address, Flags: offerFlags(), Action: action(ensure)},
			{Name: "adopt", Usage: "give a server that you have a publisher", ArgsUsage: address, Flags: offerFlags(), Action: action(ensure)},
			onManaged("status", "show how it stands to its publisher, and whether it is prepared", managedStatus, projectFlags()...),
			onManaged("save", "replace your copy, whole", saveManaged, definitionFlag("your definition"), expectedRevisionFlag()),
			onManaged("preview", "show the merge of your changes with the publisher's", previewManaged),
			onManaged("apply", "accept the merge, or one side", applyManaged, reviewFlags()...),
			onManaged("install", "build and probe a candidate without accepting it", installManaged, slices.Concat([]cli.Flag{
				&cli.StringFlag{Name: "candidate", Value: "active", Usage: "`WHICH` definition: active, publisher or reconciled"},
				expectedRevisionFlag(),
			}, jobFlags(), projectFlags())...),
			{Name: "tracking", Usage: "choose whether its changes are ignored, reviewed or taken", ArgsUsage: address + " [off|check|auto]", Action: action(trackPublisher)},
		}, managedSpellings()),
	}
}

const address = "PUBLISHER SERVER"

func expectedRevisionFlag() cli.Flag {
	return &cli.StringFlag{Name: "expected-revision", Usage: "the current `REVISION`, which show prints"}
}

// address reads PUBLISHER SERVER or PUBLISHER/SERVER, and returns at most so many words that follow.
func (c *call) address(most int) (publisher, server string, rest []string, err error) {
	words := append(strings.SplitN(c.Args().First(), "/", 2), c.Args().Tail()...)
	switch {
	case len(words) < 2:
		return "", "", nil, c.usage("%s needs PUBLISHER and SERVER", c.Command.Name)
	case len(words) > 2+most:
		return "", "", nil, c.usage("%s doesn't expect %q", c.Command.Name, words[2+most])
	}
	return words[0], words[1], words[2:], nil
}

// onManaged makes a subcommand that works on one existing server.
func onManaged(name, usage string, do func(*call, mcpprep.Managed) error, flags ...cli.Flag) *cli.Command {
	return &cli.Command{Name: name, Usage: usage, ArgsUsage: address, Flags: flags, Action: action(func(c *call) error {
		publisher, server, _, err := c.address(0)
		if err != nil {
			return err
		}
		managed, err := c.manager.Managed(c.ctx(), publisher, server)
		if err != nil {
			return err
		}
		return do(c, managed)
	})}
}

// managedSpellings are the ordinary commands, addressed by publisher.
func managedSpellings() []*cli.Command {
	var spellings []*cli.Command
	for _, command := range []*cli.Command{resolveCommand(), historyCommand(), rollbackCommand(), prepareCommand(), refreshCommand()} {
		flags := slices.DeleteFunc(command.Flags, func(f cli.Flag) bool {
			return slices.Contains([]string{"all", "due", "name", "servers", "select", "registry", "token-env"}, f.Names()[0])
		})
		if command.Name == "history" {
			command.Usage = "list a server's revisions"
		}
		spellings = append(spellings, onManaged(command.Name, command.Usage, func(c *call, managed mcpprep.Managed) error {
			return c.runOn(managed, command.Action)
		}, flags...))
	}
	return append(spellings, respelled("discover", discoverCommand()), respelled("import-discovery", importCommand()), respelled("source-job", jobCommand()))
}

func respelled(name string, command *cli.Command) *cli.Command {
	command.Name, command.Usage = name, "another spelling of mcpprep "+command.Name
	return command
}

// runOn runs another command's action with a publisher's server as its one argument.
func (c *call) runOn(managed mcpprep.Managed, do cli.ActionFunc) error {
	seen, err := c.manager.Show(c.ctx(), managed.Name, c.project())
	if err != nil {
		return err
	}
	if seen.Scope != "" {
		return fault.New(fault.Conflict, "name-taken", "in %s, the project's own %s hides %s/%s", seen.Scope, seen.Name, managed.Publisher, managed.Server).
			WithHint("Add --no-project.")
	}
	arguments := flag.NewFlagSet(c.Command.Name, flag.ContinueOnError)
	if err := arguments.Parse([]string{"--", managed.Name}); err != nil {
		return err
	}
	// A context finds its flags in its parent, and its arguments in its own set.
	inner := cli.NewContext(c.App, arguments, c.Context)
	inner.Command = c.Command
	c.close()
	return do(inner)
}

func ensure(c *call) error {
	publisher, server, _, err := c.address(0)
	if err != nil {
		return err
	}
	offer := mcpprep.Offer{
		Publisher: publisher, Server: server, Name: c.String("name"),
		Revision: given(c, "publisher-revision", c.Int64), Adopt: c.Command.Name == "adopt",
	}
	if !offer.Adopt || c.IsSet("definition") {
		if offer.Definition, err = c.definition(); err != nil {
			return err
		}
	}
	ensured, err := c.manager.Ensure(c.ctx(), offer)
	return c.answer(ensured, err, func() {
		c.say("%s/%s: %s", publisher, server, ensured.Outcome)
		c.describeManaged(ensured.Managed)
	})
}

func listManaged(c *call) error {
	if c.NArg() > 1 {
		return c.usage("list doesn't expect %q", c.Args().Get(1))
	}
	servers, err := c.manager.ListManaged(c.ctx(), c.Args().First())
	return answerList(c, "servers", servers, err, "No publishers' servers.", "PUBLISHER SERVER NAME STATUS TRACKING REVISION", func(m mcpprep.Managed) []string {
		return []string{m.Publisher, m.Server, m.Name, string(m.Status), string(m.Tracking), digest.Short(m.Revision)}
	})
}

func managedStatus(c *call, managed mcpprep.Managed) error {
	state, err := c.stateOf(managed)
	return c.answer(struct {
		mcpprep.Managed
		State mcpprep.State `json:"state"`
	}{managed, state}, err, func() { c.describeManaged(managed) })
}

func (c *call) stateOf(managed mcpprep.Managed) (mcpprep.State, error) {
	selection := mcpprep.Selection{Names: []string{managed.Publisher + "/" + managed.Server}, Project: c.project()}
	status, err := c.manager.Status(c.ctx(), selection)
	if err != nil {
		return mcpprep.State{}, err
	}
	return status.States[0], nil
}

func saveManaged(c *call, managed mcpprep.Managed) error {
	definition, err := c.definition()
	if err != nil {
		return err
	}
	return c.showManaged(c.manager.SaveManaged(c.ctx(), managed.Publisher, managed.Server, definition, c.String("expected-revision")))
}

func installManaged(c *call, managed mcpprep.Managed) error {
	request := mcpprep.InstallRequest{
		Publisher: managed.Publisher, Server: managed.Server, Expected: c.String("expected-revision"), Candidate: c.String("candidate"),
	}
	return c.submit(sending(c, c.manager.InstallManaged, request))
}

func trackPublisher(c *call) error {
	publisher, server, mode, err := c.address(1)
	if err != nil {
		return err
	}
	if len(mode) == 0 {
		return c.showManaged(c.manager.Managed(c.ctx(), publisher, server))
	}
	return c.showManaged(c.manager.TrackPublisher(c.ctx(), publisher, server, mcpprep.TrackingMode(mode[0])))
}

func (c *call) showManaged(managed mcpprep.Managed, err error) error {
	return c.answer(managed, err, func() { c.describeManaged(managed) })
}

func (c *call) describeManaged(m mcpprep.Managed) {
	c.say("%s is at revision %s: %s, tracking %s", m.Name, digest.Short(m.Revision), m.Status, m.Tracking)
	c.say("  accepted  %s", origin(m.Definition))
	c.say("  baseline  %s%s", origin(m.Baseline.Definition), numbered(m.Baseline.PublisherRevision))
	if m.Incoming != nil {
		c.say("  incoming  %s%s", origin(m.Incoming.Definition), numbered(m.Incoming.PublisherRevision))
		c.say("Review it with: mcpprep managed preview %s %s", m.Publisher, m.Server)
	}
	if state, err := c.stateOf(m); err == nil && state.Status != "prepared" {
		c.say("Its status is %s. Make it ready with: mcpprep prepare %s", state.Status, m.Name)
	}
}

func numbered(revision *int64) string {
	if revision == nil {
		return ""
	}
	return fmt.Sprintf(" (publisher's revision %d)", *revision)
}

func reviewFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "take", Usage: "accept one `SIDE` whole: managed (yours), publisher or baseline"},
		&cli.StringFlag{Name: "resolutions", Usage: "by JSON pointer, a side or {\"value\": ...}, as `JSON`, @PATH or @-"},
		expectedRevisionFlag(),
		&cli.StringFlag{Name: "expected-incoming", Usage: "the `REVISION` of the change that you previewed"},
	}
}

func previewManaged(c *call, managed mcpprep.Managed) error {
	preview := managed.Preview()
	return c.print(preview, func() { c.describePreview(preview) })
}

func (c *call) describePreview(preview mcpprep.Preview) {
	shown := func(value json.RawMessage) string { return cmp.Or(string(value), "(not set)") }
	for _, difference := range preview.Differences {
		verdict := "conflict"
		if difference.Take != "" {
			verdict = "takes " + string(difference.Take)
		}
		c.say("%s  %s", difference.Pointer, verdict)
		c.say("  baseline   %s\n  managed    %s\n  publisher  %s", shown(difference.Baseline), shown(difference.Managed), shown(difference.Publisher))
	}
	if preview.Incoming == nil {
		c.say("%s has no change waiting.", preview.Publisher)
		return
	}
	if preview.Error != nil {
		explain(c.stdout, "✗ ", preview.Error)
	}
	c.say("Apply it with: mcpprep managed apply %s %s --expected-revision %s --expected-incoming %s",
		preview.Publisher, preview.Server, digest.Short(preview.Revision), digest.Short(preview.Incoming.Revision))
}

func applyManaged(c *call, managed mcpprep.Managed) error {
	review := mcpprep.Review{
		Take: mcpprep.Side(c.String("take")), Expected: c.String("expected-revision"), ExpectedIncoming: c.String("expected-incoming"),
	}
	if err := c.decodeFlag("resolutions", &review.Resolutions); err != nil {
		return err
	}
	return c.showManaged(c.manager.ApplyManaged(c.ctx(), managed.Publisher, managed.Server, review))
}
