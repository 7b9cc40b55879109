package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

func logsCommand() *cli.Command {
	return &cli.Command{
		Name:      "logs",
		Usage:     "show what servers printed, how they ended, and which tools were called",
		ArgsUsage: "[NAME]",
		Description: `A call's arguments and result are never kept.

mcpprep logs memory --follow
mcpprep logs --calls --since 1h`,
		Flags: append(projectFlags(),
			boolFlag("follow", "wait for more; with --json, print one event a line"),
			boolFlag("calls", "list tool calls instead"),
			&cli.DurationFlag{Name: "since", Usage: "only the last `DURATION`", DefaultText: "all that is kept"}),
		Action: action(showLogs),
	}
}

func showLogs(c *call) error {
	if c.NArg() > 1 {
		return c.usage("logs doesn't expect %q", c.Args().Get(1))
	}
	query := mcpprep.LogQuery{Name: c.Args().First(), Project: c.project(), Calls: c.Bool("calls")}
	if c.IsSet("since") {
		query.Since = time.Now().Add(-c.Duration("since"))
	}
	if c.Bool("follow") {
		return c.manager.FollowLogs(c.ctx(), query, func(event mcpprep.LogEvent) error {
			if c.json {
				return json.NewEncoder(c.stdout).Encode(event)
			}
			c.describeEvent(event)
			return nil
		})
	}
	events, err := c.manager.Logs(c.ctx(), query)
	return c.answer(listed("events", events), err, func() {
		if len(events) == 0 {
			c.warn("Nothing is logged. A server's log is written by run, call and serve.")
		}
		for _, event := range events {
			c.describeEvent(event)
		}
	})
}

func (c *call) describeEvent(event mcpprep.LogEvent) {
	var words string
	switch event.Kind {
	case "start":
		words = strings.TrimSpace("started "+event.Version) + " for " + cmp.Or(event.Client, "an unknown client") + " (" + event.Via + ")"
	case "stderr":
		words = "| " + text.WithoutColour(event.Text)
	case "call":
		words = fmt.Sprintf("%s  %s  %s ms  %s", event.Tool, event.Outcome, strconv.FormatFloat(event.DurationMS, 'f', 1, 64), event.Client)
	case "tools":
		words = "listed tools that are not as approved: " + strings.Join(event.Tools, ", ")
	case "exit":
		words = describeExit(event)
	}
	c.say("%s  %s  %s", event.Time.Local().Format(time.DateTime), event.Name, strings.TrimSpace(words))
}

func describeExit(event mcpprep.LogEvent) string {
	verb := "ended"
	if event.Crashed {
		verb = "crashed"
	}
	switch {
	case event.Text != "":
		return verb + ": " + event.Text
	case event.Signal != "":
		return verb + " by " + event.Signal
	case event.Status != nil && *event.Status != 0:
		return fmt.Sprintf("%s with status %d", verb, *event.Status)
	}
	return verb
}
