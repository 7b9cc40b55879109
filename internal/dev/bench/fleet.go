package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/dev/testkit/redisserver"
)

func init() { suites["fleet"] = fleetSuite }

const fleetJobs = 2000

type fleetBench struct {
	*bench
	ctx       context.Context
	url       string
	redis     *redis.Client
	submitter *mcpprep.Manager
	cleanups  []func()
}

func (f *fleetBench) Fatalf(format string, args ...any) { log.Panicf(format, args...) }
func (f *fleetBench) Cleanup(cleanup func())            { f.cleanups = append(f.cleanups, cleanup) }

func (f *fleetBench) cleanUp() {
	for _, cleanup := range f.cleanups {
		cleanup()
	}
}

func fleetSuite(b *bench) {
	f := &fleetBench{bench: b, ctx: context.Background()}
	defer f.cleanUp()
	server := redisserver.StartIn(f, b.dir)
	f.url, f.redis = server.URL(), redis.NewClient(&redis.Options{Addr: server.Address})
	defer f.redis.Close()
	check(os.Setenv("MCPPREP_QUEUE_SECRET", "a secret for the benchmark"))
	f.env = append(f.env, "MCPPREP_QUEUE_SECRET="+os.Getenv("MCPPREP_QUEUE_SECRET"))
	f.submitter = must(mcpprep.New(mcpprep.Config{Home: filepath.Join(b.dir, "submitter"), Queue: f.url}))
	defer f.submitter.Close()
	// A plain command that is not to be probed has nothing to look over, which leaves the fleet's own cost.
	b.addFixture("plain")
	run(b.mcpprep("prepare", "plain"))

	f.idle()
	f.latency()
	f.throughput()
}

// startWorker returns the worker, and a channel with a value for each job that it completes.
func (f *fleetBench) startWorker() (*exec.Cmd, <-chan struct{}) {
	worker := f.mcpprep("worker", "--queue", f.url, "--name", "bench", "--pool", "pool")
	lines := bufio.NewScanner(must(worker.StderrPipe()))
	check(worker.Start())
	f.Cleanup(func() { _ = worker.Process.Kill() })
	for lines.Scan() && !strings.Contains(lines.Text(), "msg=serving") {
		continue
	}
	completed := make(chan struct{}, fleetJobs)
	go func() {
		defer close(completed)
		for lines.Scan() {
			if strings.Contains(lines.Text(), "job failed") {
				log.Panic(lines.Text())
			}
			if strings.Contains(lines.Text(), "job completed") {
				completed <- struct{}{}
			}
		}
	}()
	return worker, completed
}

func stopWorker(worker *exec.Cmd) {
	check(worker.Process.Signal(syscall.SIGTERM))
	check(worker.Wait())
}

func (f *fleetBench) submit() mcpprep.Job {
	return must(f.submitter.Prepare(f.ctx, mcpprep.PrepareRequest{Targets: []string{"plain"}, NoProbe: true}, mcpprep.JobOptions{On: "bench"}))
}

// serveBare is the peer: asynq with a worker's settings, and tasks that do nothing.
func (f *fleetBench) serveBare(handle func()) (stop func()) {
	server := asynq.NewServerFromRedisClient(f.redis, asynq.Config{Concurrency: 4, TaskCheckInterval: 60 * time.Millisecond, LogLevel: asynq.ErrorLevel})
	check(server.Start(asynq.HandlerFunc(func(context.Context, *asynq.Task) error { handle(); return nil })))
	return server.Shutdown
}

func (f *fleetBench) enqueueBare() {
	must(asynq.NewClientFromRedisClient(f.redis).Enqueue(asynq.NewTask("nothing", nil)))
}

// stat reads a counter of Redis's. Its count of commands includes those that scripts call.
func (f *fleetBench) stat(name string) float64 {
	_, rest, _ := strings.Cut(must(f.redis.Info(f.ctx).Result()), "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\r")
	return must(strconv.ParseFloat(value, 64))
}

// load is the work that Redis has done.
type load struct{ commands, cpuMicros float64 }

func (f *fleetBench) loadOf(per float64, do func()) load {
	read := func() load {
		return load{f.stat("total_commands_processed"), 1e6 * (f.stat("used_cpu_user") + f.stat("used_cpu_sys"))}
	}
	before := read()
	do()
	after := read()
	return load{(after.commands - before.commands) / per, (after.cpuMicros - before.cpuMicros) / per}
}

// idle uses many hosts, as Redis spends more on waking up for one than on its commands.
func (f *fleetBench) idle() {
	const hosts, seconds = 100, 6
	ctx, stop := context.WithCancel(f.ctx)
	var serving sync.WaitGroup
	for i := range hosts {
		name := fmt.Sprint("idle-", i)
		host := must(mcpprep.New(mcpprep.Config{Home: filepath.Join(f.dir, name), Queue: f.url}))
		serving.Go(func() {
			check(host.ServeQueue(ctx, mcpprep.WorkerOptions{Name: name, Pools: []string{"idle"}, Log: slog.New(slog.DiscardHandler)}))
		})
	}
	for len(must(f.submitter.Hosts(f.ctx))) < hosts {
		time.Sleep(100 * time.Millisecond)
	}
	rest := func() { time.Sleep(seconds * time.Second) }
	ours := f.loadOf(hosts*seconds, rest)
	stop()
	serving.Wait()

	defer f.serveBare(func() {})()
	row("Redis commands for an idle host in one pool", ours.commands, "asynq with one queue", f.loadOf(seconds, rest).commands, "/s", "")
	row("Redis CPU for each of 100 idle hosts", ours.cpuMicros, "half a core", 500_000, "µs/s", "")
}

func (f *fleetBench) latency() {
	worker, completed := f.startWorker()
	defer stopWorker(worker)
	started := make(chan struct{})
	defer f.serveBare(func() { started <- struct{}{} })()
	host := must(mcpprep.New(mcpprep.Config{Home: f.home}))
	defer host.Close()
	times := medians(41,
		func() time.Duration {
			start := time.Now()
			f.submit()
			<-completed
			return must(host.Jobs(f.ctx, mcpprep.JobFilter{Limit: 1}))[0].CreatedAt.Sub(start)
		},
		func() time.Duration {
			start := time.Now()
			f.enqueueBare()
			<-started
			return time.Since(start)
		})
	timeRow("Submission to start on an idle worker", times[0], "a bare asynq task", times[1], "under 100 ms")
}

// throughput fills the queue first, so that it times the worker and not the submitter.
func (f *fleetBench) throughput() {
	var ours, theirs time.Duration
	var early, late float64
	ourLoad := f.loadOf(fleetJobs, func() {
		for range fleetJobs {
			f.submit()
		}
		worker, completed := f.startWorker()
		defer stopWorker(worker)
		start := time.Now()
		for i := range fleetJobs {
			if _, alive := <-completed; !alive {
				log.Panic("the worker died")
			}
			if i == fleetJobs/4 {
				early = peakMiB(worker.Process.Pid)
			}
		}
		ours, late = time.Since(start), peakMiB(worker.Process.Pid)
	})
	theirLoad := f.loadOf(fleetJobs, func() {
		var left sync.WaitGroup
		for range fleetJobs {
			left.Add(1)
			f.enqueueBare()
		}
		start := time.Now()
		defer f.serveBare(left.Done)()
		left.Wait()
		theirs = time.Since(start)
	})
	measure := fmt.Sprintf("%d fleet jobs with nothing to do", fleetJobs)
	row(measure, fleetJobs/ours.Seconds(), "bare asynq tasks", fleetJobs/theirs.Seconds(), "/s", "")
	row("The worker's peak memory after them", late, "after a quarter of them", early, "MiB", "flat, under 100 MB")
	row("Redis commands for each, submission included", ourLoad.commands, "a bare asynq task", theirLoad.commands, "commands", "")
	row("Redis CPU for each, submission included", ourLoad.cpuMicros, "a bare asynq task", theirLoad.cpuMicros, "µs", "")
}
