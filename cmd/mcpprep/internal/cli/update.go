package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/digest"
)

func updateCommand() *cli.Command {
	return &cli.Command{
		Name:        "update",
		Usage:       "move servers to their newest releases, each only after a passing probe",
		ArgsUsage:   "[NAME...]",
		Description: "Without names, it takes every enabled server but those whose exact version you, a lock file or a publisher chose. It passes over a release that you rolled back from.",
		Flags: slices.Concat([]cli.Flag{
			boolFlag("check", "only note what is newer; installs and runs nothing"),
			stepTimeoutFlag(),
		}, jobFlags(), projectFlags()),
		Action: action(update),
	}
}

func update(c *call) error {
	request := mcpprep.UpdateRequest{Names: c.Args().Slice(), Check: c.Bool("check"), StepTimeout: c.Duration("step-timeout")}
	return c.submit(sending(c, c.manager.Update, request))
}

func trackCommand() *cli.Command {
	return &cli.Command{
		Name:      "track",
		Usage:     "choose whether newer releases are ignored, noted or taken",
		ArgsUsage: "NAME|--all [off|check|auto]",
		Description: `refresh --due does the looking, once a day. Without a mode or a flag, track prints the settings.

mcpprep track memory auto --min-age 7d
mcpprep track --all auto`,
		Flags: append(projectFlags(),
			boolFlag("all", "every server that has releases; auto leaves those whose version somebody chose"),
			&cli.DurationFlag{Name: "min-age", Usage: "auto leaves releases younger than `DURATION`", DefaultText: "3d"},
			&cli.StringFlag{Name: "range", Usage: "stay within `RANGE`, or follow a tag (default: that of the server's spec)"},
		),
		Action: action(track),
	}
}

func track(c *call) error {
	if c.Bool("all") {
		return trackAll(c)
	}
	if c.NArg() == 0 || c.NArg() > 2 {
		return c.expect("NAME", "a mode")
	}
	name := c.Args().First()
	settings := mcpprep.TrackingSettings{
		Mode: mcpprep.TrackingMode(c.Args().Get(1)), MinAge: given(c, "min-age", c.Duration), Range: given(c, "range", c.String),
	}
	server, err := c.manager.Tracking(c.ctx(), name, c.project())
	if err == nil && (c.NArg() == 2 || settings != mcpprep.TrackingSettings{}) {
		if c.NArg() == 1 {
			settings.Mode = server.Tracking.Mode
		}
		server, err = c.manager.Track(c.ctx(), name, settings, c.project())
	}
	return c.answer(server, err, func() { c.describeTracking(server) })
}

func trackAll(c *call) error {
	if c.NArg() > 1 || c.IsSet("range") {
		return c.usage("--all takes a mode, and no name or --range")
	}
	settings := mcpprep.TrackingSettings{Mode: mcpprep.TrackingMode(c.Args().First()), MinAge: given(c, "min-age", c.Duration)}
	servers, left, err := c.manager.TrackAll(c.ctx(), settings, c.project())
	document := struct {
		Servers []mcpprep.Tracked `json:"servers"`
		Left    map[string]string `json:"left"`
	}{list(servers), left}
	return c.answer(document, err, func() {
		var rows [][]string
		for _, server := range servers {
			t := server.Tracking
			rows = append(rows, []string{server.Name, string(t.Mode), strings.Replace(t.MinAge().String(), "h0m0s", "h", 1), t.Range})
		}
		c.tableOr("No server was set.", "NAME MODE MIN-AGE RANGE", rows)
		for _, name := range slices.Sorted(maps.Keys(left)) {
			c.say("Left out %s: %s.", name, left[name])
		}
	})
}

func (c *call) describeTracking(server mcpprep.Tracked) {
	t, within := server.Tracking, ""
	if t.Range != "" {
		within = " within " + t.Range
	}
	switch t.Mode {
	case "off":
		c.say("%s: off. Nothing looks for newer releases.", server.Name)
		return
	case "check":
		c.say("%s: check. Newer releases%s show in mcpprep status.", server.Name, within)
	default:
		c.say("%s: auto. It takes releases%s that are %s old, pass their probe and keep its tools.",
			server.Name, within, strings.Replace(t.MinAge().String(), "h0m0s", "h", 1))
	}
	if t.RolledBack {
		c.say("The rollback holds until you run: mcpprep update %s", server.Name)
	}
	c.say("mcpprep refresh --due looks once a day; mcpprep schedule install has cron run it.")
}

func rollbackCommand() *cli.Command {
	return &cli.Command{
		Name:        "rollback",
		Usage:       "go back to an earlier revision, offline",
		ArgsUsage:   "NAME",
		Description: `With --on or --key it is a job, and prints one; otherwise it prints the entry.`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "to", Usage: "go to `VERSION`, or to a revision, instead of the previous one"},
			boolFlag("data", "also go back to the data kept at the switch, and set the newer data aside"),
		}, jobFlags(), projectFlags()),
		Action: takesOne("NAME", rollback),
	}
}

func rollback(c *call, name string) error {
	request := mcpprep.RollbackRequest{Name: name, To: c.String("to"), Data: c.Bool("data")}
	if slices.ContainsFunc([]string{"on", "queue", "key", "background"}, c.IsSet) {
		return c.submit(sending(c, c.manager.SubmitRollbackWith, request))
	}
	entry, err := c.manager.RollbackWith(c.ctx(), request, c.project())
	return c.answer(entry, err, func() {
		c.say("✓ %s is back at revision %s, %s", entry.Name, digest.Short(entry.Revision), origin(entry.Definition))
		for _, change := range entry.Undid {
			c.say("  %s", change)
		}
		c.warnOf(entry.Warnings)
	})
}
