package main

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"github.com/redis/go-redis/v9"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mcpprep/mcpprep/internal/dev/testkit/redisserver"
)

func init() {
	scriptCommands["redis"] = controlRedis
	scriptCommands["host"] = controlHost
}

type scriptFleet struct {
	redis *redisserver.Server
	hosts map[string]scriptHost
}

type scriptHost struct {
	*exec.Cmd
	log *bufio.Scanner
}

var scriptFleets sync.Map

// scriptTB lets a script own a test's server.
type scriptTB struct{ *testscript.TestScript }

func (s scriptTB) Cleanup(f func()) { s.Defer(f) }

// redis start [OPTION...] starts a real Redis, or $QUEUE_PROGRAM, and points the script at it; redis restart and redis kill use SIGKILL.
func controlRedis(ts *testscript.TestScript, _ bool, args []string) {
	if args[0] == "start" {
		dir, err := os.MkdirTemp(ts.Getenv("WORK"), "redis")
		ts.Check(err)
		server := redisserver.StartProgram(scriptTB{ts}, cmp.Or(ts.Getenv("QUEUE_PROGRAM"), "redis-server"), dir, args[1:]...)
		scriptFleets.Store(ts, &scriptFleet{redis: server, hosts: map[string]scriptHost{}})
		ts.Setenv("REDIS", server.Address)
		ts.Setenv("MCPPREP_QUEUE", server.URL())
		ts.Setenv("MCPPREP_QUEUE_SECRET", "the fleet's own secret")
		return
	}
	server := fleetOf(ts).redis
	map[string]func(){"restart": server.Restart, "kill": server.Kill}[args[0]]()
}

func fleetOf(ts *testscript.TestScript) *scriptFleet {
	found, ok := scriptFleets.Load(ts)
	if !ok {
		ts.Fatalf("say redis start first")
	}
	return found.(*scriptFleet)
}

// host start NAME [FLAG...] starts a worker with the home $WORK/NAME, in the pool ci.
// host says NAME WORDS waits for a line of its log; host stop NAME and host kill NAME end it.
// host freeze NAME KEY suspends it as if for minutes, while it has that any:ci job; host thaw NAME lets it go on.
func controlHost(ts *testscript.TestScript, _ bool, args []string) {
	fleet, name := fleetOf(ts), args[1]
	switch host := fleet.hosts[name]; args[0] {
	case "start":
		host.Cmd = scriptCommandLine(ts, append([]string{"mcpprep", "worker", "--home", ts.MkAbs(name), "--name", name, "--pool", "ci"}, args[2:]...))
		log, err := host.StderrPipe()
		ts.Check(err)
		ts.Check(host.Start())
		ts.Defer(func() { _, _ = host.Process.Kill(), host.Wait() })
		host.log = bufio.NewScanner(log)
		fleet.hosts[name] = host
		host.await(ts, "serving")
	case "says":
		host.await(ts, args[2])
	case "stop":
		ts.Check(host.Process.Signal(syscall.SIGTERM))
		ts.Check(host.Wait())
	case "freeze":
		ts.Check(host.Process.Signal(syscall.SIGSTOP))
		client := redis.NewClient(&redis.Options{Addr: fleet.redis.Address})
		defer client.Close()
		ts.Check(client.Del(context.Background(), "mcpprep:alive:"+name).Err())
		ts.Check(client.ZAdd(context.Background(), "asynq:{mcpprep-pool:ci}:lease", redis.Z{Member: "job:" + args[2], Score: 1}).Err())
	case "thaw":
		ts.Check(host.Process.Signal(syscall.SIGCONT))
	case "kill":
		ts.Check(host.Process.Kill())
		_ = host.Wait()
	default:
		ts.Fatalf("unknown: host %s", args[0])
	}
}

func (h scriptHost) await(ts *testscript.TestScript, words string) {
	for h.log.Scan() {
		_, _ = io.WriteString(ts.Stdout(), h.log.Text()+"\n")
		if strings.Contains(h.log.Text(), words) {
			return
		}
	}
	ts.Fatalf("the worker ended without saying %q", words)
}
