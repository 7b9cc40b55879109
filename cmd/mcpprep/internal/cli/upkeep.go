package cli

import (
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
)

func gcCommand() *cli.Command {
	return &cli.Command{
		Name:        "gc",
		Usage:       "free old generations and logs; only reports without --yes",
		Description: "It never takes what is current, running, being built or holding your data.",
		Flags: []cli.Flag{
			boolFlag("yes", "delete"),
			&cli.DurationFlag{Name: "older-than", Value: 14 * 24 * time.Hour, DefaultText: "14d", Usage: "spare what was built or started within `DURATION`"},
			&cli.IntFlag{Name: "keep", Value: 2, Usage: "keep `N` revisions of each server ready: the current one, and those that rollback would reach"},
		},
		Action: takesNone(gc),
	}
}

func gc(c *call) error {
	collection, err := c.manager.GC(c.ctx(), mcpprep.GCOptions{Yes: c.Bool("yes"), OlderThan: c.Duration("older-than"), Keep: c.Int("keep")})
	return c.answer(collection, err, func() {
		verb, total := "would remove", "Would free %s. Add --yes to do so."
		if c.Bool("yes") {
			verb, total = "removed", "Freed %s."
		}
		var rows [][]string
		for _, kept := range collection.Kept {
			rows = append(rows, []string{c.inHome(kept.Path), "kept: " + kept.Reason})
		}
		for _, removal := range collection.Removed {
			rows = append(rows, []string{c.inHome(removal.Path), verb + " " + size(removal.Bytes)})
		}
		if len(rows) > 0 {
			c.table("PATH DECISION", rows)
		}
		if len(collection.Removed) == 0 {
			c.say("Nothing to free.")
		} else {
			c.say(total, size(collection.Bytes))
		}
	})
}

func (c *call) inHome(path string) string { return strings.TrimPrefix(path, c.manager.Home()+"/") }

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func readmeCommand() *cli.Command {
	return &cli.Command{Name: "readme", Usage: "print a server's documentation", ArgsUsage: "NAME", Flags: projectFlags(), Action: takesOne("NAME", readme)}
}

func readme(c *call, name string) error {
	docs, err := c.manager.Readme(c.ctx(), name, c.project())
	return c.answer(docs, err, func() { c.say("%s", strings.TrimSpace(docs.Text)) })
}
