package cli

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
)

func scheduleCommand() *cli.Command {
	cronFlag := func() []cli.Flag {
		return []cli.Flag{&cli.StringFlag{Name: "cron", Usage: "run at the times of the cron expression `SPEC`", DefaultText: "every 15 minutes"}}
	}
	return &cli.Command{
		Name:        "schedule",
		Usage:       "have cron run refresh --due",
		Description: `mcpprep schedule install --cron '0 * * * *'`,
		Subcommands: []*cli.Command{
			{Name: "install", Usage: "add the line to your crontab, keeping all others", Flags: cronFlag(), Action: action(installSchedule)},
			{Name: "show", Usage: "print the line, installed or not", Flags: cronFlag(), Action: action(showSchedule)},
			{Name: "remove", Usage: "take the line out of your crontab", Action: action(removeSchedule)},
		},
	}
}

func installSchedule(c *call) error {
	return c.schedule(c.manager.InstallSchedule, func(schedule mcpprep.Schedule) {
		if schedule.Changed {
			c.say("Installed in your crontab:\n%s", schedule.Line)
		} else {
			c.say("Already in your crontab:\n%s", schedule.Line)
		}
	})
}

func showSchedule(c *call) error {
	return c.schedule(c.manager.Schedule, func(schedule mcpprep.Schedule) { c.say("%s", schedule.Line) })
}

func removeSchedule(c *call) error {
	remove := func(ctx context.Context, _ string) (mcpprep.Schedule, error) { return c.manager.RemoveSchedule(ctx) }
	return c.schedule(remove, func(schedule mcpprep.Schedule) {
		if schedule.Changed {
			c.say("Removed from your crontab.")
		} else {
			c.say("Your crontab has no line for this home.")
		}
	})
}

func (c *call) schedule(do func(context.Context, string) (mcpprep.Schedule, error), forPeople func(mcpprep.Schedule)) error {
	if _, err := c.positionals(); err != nil {
		return err
	}
	if c.IsSet("cron") && c.String("cron") == "" {
		return c.usage("--cron is empty")
	}
	schedule, err := do(c.ctx(), c.String("cron"))
	if err != nil {
		return err
	}
	return c.print(schedule, func() { forPeople(schedule) })
}
