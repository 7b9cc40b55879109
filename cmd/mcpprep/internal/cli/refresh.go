package cli

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
)

func init() { register(updatesGroup, refreshCommand) }

func refreshCommand() *cli.Command {
	return &cli.Command{
		Name:      "refresh",
		Usage:     "build a new index or, for a server without one, install it again from its lock",
		ArgsUsage: "NAME...",
		Flags: slices.Concat([]cli.Flag{
			boolFlag("full", "index from nothing instead of updating a copy of the previous index"),
		}, buildFlags(), jobFlags(), projectFlags()),
		Action: action(refresh),
	}
}

func refresh(c *call) error {
	settings, err := c.settings()
	if err != nil {
		return err
	}
	request := mcpprep.RefreshRequest{Names: c.Args().Slice(), Settings: settings, Full: c.Bool("full"), StepTimeout: c.Duration("step-timeout")}
	return c.submit(func(options mcpprep.JobOptions) (mcpprep.Job, error) {
		return c.manager.Refresh(c.ctx(), request, options)
	})
}
