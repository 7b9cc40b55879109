package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/fault"
)

func refreshCommand() *cli.Command {
	return &cli.Command{
		Name:      "refresh",
		Usage:     "build a new index or, for a server without one, install it again from its lock",
		ArgsUsage: "NAME...|--due",
		Description: `mcpprep refresh code --project ~/src/shop
mcpprep refresh --due`,
		Flags: slices.Concat([]cli.Flag{
			boolFlag("due", "refresh whatever is stale, in every known project; silent if nothing is"),
			boolFlag("gc", "with --due, also clean up as gc --yes does, at most once a day"),
			boolFlag("full", "index from nothing instead of updating a copy of the previous index"),
		}, buildFlags(), jobFlags(), projectFlags()),
		Action: action(refresh),
	}
}

func refresh(c *call) error {
	if c.Bool("due") {
		return refreshDue(c)
	}
	if c.Bool("gc") {
		return c.usage("--gc goes only with --due")
	}
	settings, err := c.settings()
	if err != nil {
		return err
	}
	request := mcpprep.RefreshRequest{Names: c.Args().Slice(), Settings: settings, Full: c.Bool("full"), StepTimeout: c.Duration("step-timeout")}
	return c.submit(sending(c, c.manager.Refresh, request))
}

func refreshDue(c *call) error {
	if c.NArg() > 0 {
		return c.usage("give names or --due, but not both")
	}
	for _, flag := range c.LocalFlagNames() {
		if !slices.Contains([]string{"due", "gc", "project", "background", "timeout", "step-timeout", "home", "json"}, flag) {
			return c.usage("--%s doesn't go with --due", flag)
		}
	}
	ctx, stop := c.interruptible()
	defer stop()
	ctx, cancel := c.withTimeout(ctx)
	defer cancel()
	request := mcpprep.DueRequest{Project: c.String("project"), StepTimeout: c.Duration("step-timeout"), Background: c.Bool("background"), GC: c.Bool("gc")}
	started, err := c.manager.RefreshDue(ctx, request)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fault.New(fault.Uncertain, "timeout", "stopped waiting; a job that has started goes on").WithRetry().
			WithHint("See it with: mcpprep jobs --status running")
	}
	if len(started) == 0 && err != nil {
		return err
	}
	if err := c.print(listed("jobs", started), func() {
		for _, job := range started {
			if job.Kind == "refresh" && !c.Bool("background") {
				c.say("In %s:", job.Project)
			}
			c.describeJob(job)
		}
	}); err != nil {
		return err
	}
	return c.statusAfter(err, started...)
}

func scheduleCommand() *cli.Command {
	cronFlag := func() []cli.Flag {
		return []cli.Flag{&cli.StringFlag{Name: "cron", Usage: "run at the times of the cron expression `SPEC`", DefaultText: "every 15 minutes"}}
	}
	return &cli.Command{
		Name:        "schedule",
		Usage:       "have cron or launchd run refresh --due",
		Description: `mcpprep schedule install --cron '0 * * * *'`,
		Subcommands: []*cli.Command{
			{Name: "install", Usage: "add a line to your crontab, or a launchd agent on macOS", Flags: cronFlag(), Action: takesNone(installSchedule)},
			{Name: "show", Usage: "print the line or agent, installed or not", Flags: cronFlag(), Action: takesNone(showSchedule)},
			{Name: "remove", Usage: "take the line or agent out", Action: takesNone(removeSchedule)},
		},
	}
}

func installSchedule(c *call) error {
	err := c.schedule(c.manager.InstallSchedule, func(schedule mcpprep.Schedule) {
		if schedule.Changed {
			c.say("Installed:\n%s", schedule.Line)
		} else {
			c.say("Already installed:\n%s", schedule.Line)
		}
	})
	if err != nil {
		return err
	}
	return c.offerToKeep(nil)
}

func showSchedule(c *call) error {
	return c.schedule(c.manager.Schedule, func(schedule mcpprep.Schedule) { c.say("%s", schedule.Line) })
}

func removeSchedule(c *call) error {
	remove := func(ctx context.Context, _ string) (mcpprep.Schedule, error) { return c.manager.RemoveSchedule(ctx) }
	return c.schedule(remove, func(schedule mcpprep.Schedule) {
		if schedule.Changed {
			c.say("Removed the schedule.")
		} else {
			c.say("This home has no schedule.")
		}
	})
}

func (c *call) schedule(do func(context.Context, string) (mcpprep.Schedule, error), forPeople func(mcpprep.Schedule)) error {
	if c.IsSet("cron") && c.String("cron") == "" {
		return c.usage("--cron is empty")
	}
	schedule, err := do(c.ctx(), c.String("cron"))
	return c.answer(schedule, err, func() { forPeople(schedule) })
}
