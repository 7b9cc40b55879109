package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

func jobCommand() *cli.Command {
	return &cli.Command{
		Name:      "job",
		Usage:     "show, wait for or cancel a job",
		ArgsUsage: "[KEY]",
		Description: `Without a key it takes the latest job. The start of a key will do, but with --json, --wait or --cancel only that of a generated one.

mcpprep job --log
mcpprep job first --wait --timeout 2m`,
		Flags: []cli.Flag{
			boolFlag("wait", "wait until the job has finished"),
			timeoutFlag(),
			boolFlag("log", "print the job's log; with --wait, as it grows"),
			boolFlag("cancel", "stop the job and its children"),
			queueFlag(),
		},
		Action: action(showJob),
	}
}

func timeoutFlag() cli.Flag {
	return &cli.DurationFlag{Name: "timeout", Usage: "stop waiting after `DURATION`, such as 90s, with exit status 4", DefaultText: "never"}
}

// jobFlags are for commands that submit a job.
func jobFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "key", Usage: "run once under `KEY`; the same request under it gives the same job"},
		boolFlag("background", "print the job's key and return at once"),
		timeoutFlag(),
		&cli.StringFlag{Name: "on", Usage: "run on a fleet's `HOST`, on one member of any:POOL, or on all:POOL"},
		queueFlag(),
	}
}

// sending binds a request to the Manager's method that takes it.
func sending[R any](c *call, send func(context.Context, R, mcpprep.JobOptions) (mcpprep.Job, error), request R) func(mcpprep.JobOptions) (mcpprep.Job, error) {
	return func(options mcpprep.JobOptions) (mcpprep.Job, error) { return send(c.ctx(), request, options) }
}

// submit starts a job as jobFlags and projectFlags say, waits unless told not to, and shows it.
func (c *call) submit(start func(mcpprep.JobOptions) (mcpprep.Job, error)) error {
	return c.conclude(c.start(start))
}

// start is submit without the showing, for commands that have more to show than the job.
func (c *call) start(start func(mcpprep.JobOptions) (mcpprep.Job, error)) (mcpprep.Job, error) {
	if c.String("on") == "" && (c.IsSet("on") || c.IsSet("queue")) {
		return mcpprep.Job{}, c.usage("a job for a fleet needs --on HOST, any:POOL or all:POOL")
	}
	// Listening first means that Ctrl-C can't fall between a job's start and our saying so.
	ctx, stop := c.interruptible()
	defer stop()
	job, err := start(mcpprep.JobOptions{Key: c.String("key"), Project: c.project(), On: c.String("on")})
	if err != nil || c.Bool("background") || job.Status.Finished() {
		return job, err
	}
	return c.await(ctx, job.ID, nil)
}

// await waits for a job, copying its log to log or, without one, showing progress.
func (c *call) await(ctx context.Context, key string, log io.Writer) (mcpprep.Job, error) {
	ctx, cancel := c.withTimeout(ctx)
	defer cancel()
	var job mcpprep.Job
	var err error
	if log != nil {
		job, err = c.manager.Follow(ctx, key, log, nil)
	} else {
		progress := newProgress(c.stderr)
		job, err = c.manager.Follow(ctx, key, nil, progress.show)
		progress.clear()
	}
	switch {
	case err == nil || ctx.Err() == nil:
		return job, err
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return job, stillRunning(fault.Uncertain, "timeout", key)
	}
	return job, stillRunning(fault.Interrupted, "interrupted", key)
}

func stillRunning(code fault.Code, reason, key string) error {
	problem := fault.New(code, reason, "stopped waiting; job %s goes on", key).WithRetry()
	problem.OperationID, problem.Recovery = key, jobCommandLine(key, "--wait")
	return problem.WithHint("Wait again with: %s\nStop it with: %s", problem.Recovery, jobCommandLine(key, "--cancel"))
}

// chosenJob returns the job that the command line means.
func (c *call) chosenJob() (mcpprep.Job, error) {
	if c.NArg() == 0 && !c.Bool("cancel") {
		latest, err := c.manager.Jobs(c.ctx(), mcpprep.JobFilter{Limit: 1})
		if err != nil || len(latest) == 0 {
			return mcpprep.Job{}, cmp.Or[error](err, fault.New(fault.NotFound, "unknown-job", "there has been no job yet"))
		}
		return c.manager.Job(c.ctx(), latest[0].ID)
	}
	typed, err := c.only("KEY")
	if err != nil {
		return mcpprep.Job{}, err
	}
	job, err := c.manager.Job(c.ctx(), typed)
	if typed == "" || !fault.HasReason(err, "unknown-job") {
		return job, err
	}
	switch keys := c.keysStartingWith(typed); len(keys) {
	case 0:
		return job, err
	case 1:
		return c.manager.Job(c.ctx(), keys[0])
	default:
		return job, fault.New(fault.NotFound, "unknown-job", "no job has the key %q, and several start with it: %s", typed, text.Line(strings.Join(keys, ", "), 200))
	}
}

// keysStartingWith spares a script, which chooses its keys, from getting build-10 where it asks for build-1.
func (c *call) keysStartingWith(prefix string) (keys []string) {
	const shortest = 4
	onlyLooks := !c.json && !c.Bool("wait") && !c.Bool("cancel")
	jobs, _ := c.manager.Jobs(c.ctx(), mcpprep.JobFilter{})
	for _, job := range jobs {
		if strings.HasPrefix(job.ID, prefix) && (onlyLooks || len(prefix) >= shortest && uuid.Validate(job.ID) == nil) {
			keys = append(keys, job.ID)
		}
	}
	return keys
}

func showJob(c *call) error {
	if c.IsSet("timeout") && !c.Bool("wait") {
		return c.usage("--timeout goes with --wait")
	}
	job, err := c.chosenJob()
	if err == nil && c.Bool("cancel") {
		job, err = c.manager.Cancel(c.ctx(), job.ID)
	}
	if err != nil {
		return err
	}
	// Under --json stdout holds the document alone; otherwise it holds the log alone.
	var log io.Writer
	if c.Bool("log") && c.json {
		log = logTo(c.stderr)
	} else if c.Bool("log") {
		log, c.stdout = logTo(c.stdout), c.stderr
	}
	switch {
	case c.Bool("wait") && !job.Status.Finished():
		ctx, stop := c.interruptible()
		defer stop()
		job, err = c.await(ctx, job.ID, log)
	case log != nil:
		err = c.manager.Log(c.ctx(), job.ID, log)
	}
	return c.conclude(job, err)
}

func jobsCommand() *cli.Command {
	return &cli.Command{
		Name:  "jobs",
		Usage: "list jobs, newest first",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "project", Usage: "only those of the project in `DIR`"},
			&cli.StringFlag{Name: "status", Usage: "only those that are `STATUS`: queued, running, completed, failed, cancelled or interrupted"},
			&cli.IntFlag{Name: "limit", Value: 50, Usage: "list at most `N`"},
			queueFlag(),
		},
		Action: takesNone(listJobs),
	}
}

func listJobs(c *call) error {
	if c.Int("limit") < 1 {
		return c.usage("--limit must be at least 1")
	}
	jobs, err := c.manager.Jobs(c.ctx(), mcpprep.JobFilter{Project: c.String("project"), Status: c.String("status"), Limit: c.Int("limit")})
	return answerList(c, "jobs", jobs, err, "No jobs.", "KEY KIND STATUS CREATED SERVERS", func(job mcpprep.Job) []string {
		return []string{job.ID, job.Kind, string(job.Status), job.CreatedAt.Local().Format(time.DateTime), serversOf(job)}
	})
}

// serversOf prefers results, which have a spec's name, once the job has them all.
func serversOf(job mcpprep.Job) string {
	var names []string
	for _, result := range job.Results {
		if result.Name != "" && !slices.Contains(names, result.Name) {
			names = append(names, result.Name)
		}
	}
	if len(job.Names) > 0 && (len(names) == 0 || !job.Status.Finished()) {
		names = job.Names
	}
	return strings.Join(names, ", ")
}
