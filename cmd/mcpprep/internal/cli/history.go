package cli

import (
	"cmp"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/digest"
)

const toTheMinute = "2006-01-02 15:04"

func historyCommand() *cli.Command {
	return &cli.Command{
		Name:      "history",
		Usage:     "list recent changes to all servers, or every revision of one",
		ArgsUsage: "[NAME]",
		Flags:     projectFlags(),
		Action:    action(history),
	}
}

func history(c *call) error {
	if c.NArg() == 0 {
		return recentChanges(c)
	}
	name, err := c.only("NAME")
	if err != nil {
		return err
	}
	revisions, err := c.manager.History(c.ctx(), name, c.project())
	return answerList(c, "revisions", revisions, err, "", "REVISION WHEN CAUSE STARTS", func(entry mcpprep.Entry) []string {
		return []string{digest.Short(entry.Revision), entry.Time.Local().Format(time.DateTime), string(entry.Cause), origin(entry.Definition)}
	})
}

func recentChanges(c *call) error {
	changes, err := c.manager.RecentChanges(c.ctx(), c.project())
	return answerList(c, "revisions", changes, err, "No changes yet.", "WHEN NAME CAUSE VERSION", func(change mcpprep.RecentChange) []string {
		version := cmp.Or(change.Version, "-")
		if change.PreviousVersion != "" && change.PreviousVersion != change.Version {
			version = change.PreviousVersion + " → " + version
		}
		return []string{change.Time.Local().Format(toTheMinute), change.Name, string(change.Cause), version}
	})
}
