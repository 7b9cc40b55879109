package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v2"

	"github.com/mcpprep/mcpprep"
)

// queueFlag leaves $MCPPREP_QUEUE to the Manager, so that no help text can show its password.
func queueFlag() cli.Flag {
	return &cli.StringFlag{Name: "queue", Usage: "the fleet's Redis is at `URL` (default: $MCPPREP_QUEUE)"}
}

func workerCommand() *cli.Command {
	return &cli.Command{
		Name:  "worker",
		Usage: "run a fleet's jobs on this host, until SIGTERM",
		Description: `It needs MCPPREP_QUEUE_SECRET, and runs only requests signed with it.

mcpprep worker --queue redis://queue.internal --name ci-1 --pool ci --cron @daily`,
		Flags: []cli.Flag{
			queueFlag(),
			&cli.StringFlag{Name: "name", Usage: "be known as `HOST`", DefaultText: "the host name"},
			&cli.StringSliceFlag{Name: "pool", Usage: "join `POOL`; repeat for several"},
			&cli.IntFlag{Name: "concurrency", Usage: "run `N` jobs at once", DefaultText: "4"},
			&cli.StringFlag{Name: "cron", Usage: "run refresh --due --gc at the times `SPEC` gives"},
			&cli.DurationFlag{Name: "drain", Usage: "after SIGTERM, give jobs in hand `DURATION` to finish", DefaultText: "10m"},
		},
		Action: takesNone(serveQueue),
	}
}

func serveQueue(c *call) error {
	const maxConcurrency = 256
	if n := c.Int("concurrency"); c.IsSet("concurrency") && (n < 1 || n > maxConcurrency) {
		return c.usage("--concurrency must be from 1 to %d", maxConcurrency)
	}
	if c.IsSet("drain") && c.Duration("drain") <= 0 {
		return c.usage("--drain must be above 0")
	}
	options := mcpprep.WorkerOptions{
		Name: c.String("name"), Pools: c.StringSlice("pool"),
		Concurrency: c.Int("concurrency"), Cron: c.String("cron"), Drain: c.Duration("drain"),
		Log: slog.New(slog.NewTextHandler(c.stderr, nil)),
	}
	if !c.IsSet("name") {
		options.Name, _ = os.Hostname()
	}
	if c.json {
		options.Log = slog.New(slog.NewJSONHandler(c.stderr, nil))
	}
	redis.SetLogger(redisLog{options.Log})

	ctx, stop := c.interruptible()
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal doesn't wait for the drain
	err := c.manager.ServeQueue(ctx, options)
	return c.answer(struct {
		Host string `json:"host"`
	}{options.Name}, err, func() {})
}

// redisLog keeps the client library, whose logger is global, from writing lines of its own form.
type redisLog struct{ log *slog.Logger }

func (l redisLog) Printf(ctx context.Context, format string, args ...any) {
	l.log.DebugContext(ctx, fmt.Sprintf(format, args...))
}

func hostsCommand() *cli.Command {
	return &cli.Command{
		Name:  "hosts",
		Usage: "list a fleet's members",
		Flags: []cli.Flag{
			queueFlag(),
			&cli.StringFlag{Name: "forget", Usage: "first take `HOST`, which must be down, out of the fleet"},
		},
		Action: takesNone(listHosts),
	}
}

func listHosts(c *call) error {
	if c.IsSet("forget") {
		if err := c.manager.ForgetHost(c.ctx(), c.String("forget")); err != nil {
			return err
		}
	}
	hosts, err := c.manager.Hosts(c.ctx())
	return answerList(c, "hosts", hosts, err, "No worker has joined this queue.", "HOST STATE POOLS VERSION RUNNING WAITING SEEN", func(host mcpprep.Host) []string {
		state := "down"
		if host.Up {
			state = "up"
		}
		return []string{
			host.Name, state, strings.Join(host.Pools, ","), host.Version,
			fmt.Sprintf("%d/%d", host.Running, host.Concurrency), strconv.Itoa(host.Waiting), humanize.Time(host.LastSeen),
		}
	})
}
