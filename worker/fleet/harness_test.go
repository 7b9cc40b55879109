package fleet

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/base/wait"
	"github.com/mcpprep/mcpprep/internal/dev/testkit/redisserver"
	"github.com/mcpprep/mcpprep/jobs"
	"github.com/mcpprep/mcpprep/worker"
)

const testSecret = "a secret that is long enough"

// Hosts are real processes, so that tests can kill them: the test binary, run as "serve URL HOME NAME".
func TestMain(m *testing.M) {
	if len(os.Args) != 5 || os.Args[1] != "serve" {
		os.Exit(m.Run())
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	queue, err := Connect(ctx, Config{URL: os.Args[2], Home: os.Args[3], Secret: testSecret})
	if err == nil {
		drain, _ := time.ParseDuration(os.Getenv("TEST_DRAIN"))
		concurrency, _ := strconv.Atoi(os.Getenv("TEST_CONCURRENCY"))
		err = queue.Serve(ctx, Member{
			Concurrency: concurrency,
			Name:        os.Args[4], Pools: []string{"pool"}, Version: "test", Drain: drain, Log: slog.New(slog.NewTextHandler(os.Stdout, nil)),
			Handlers: map[string]worker.Handler{"shell": runShell}, Pin: pinShell,
		})
	}
	if err != nil {
		fmt.Println("refused:", fault.From(err).Reason)
	}
}

// runShell runs a script in the host's home, and notes each run there.
// For the key $TEST_FREEZE, the host freezes between its last check and its commit.
func runShell(ctx context.Context, run *worker.Run) error {
	var script string
	_ = json.Unmarshal(run.Payload, &script)
	result := jobs.Result{Name: "script", Outcome: jobs.OutcomePublished, Summary: script}
	err := process.Run(ctx, process.Command{Path: "sh", Args: []string{"-c", "echo >> runs; " + script}, Dir: os.Args[3], Stdout: run.Log()})
	if err == nil {
		defer run.Hold()()
		err = run.Confirm()
	}
	if err == nil {
		if run.Key == os.Getenv("TEST_FREEZE") {
			thawed := make(chan os.Signal, 1)
			signal.Notify(thawed, syscall.SIGCONT)
			_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
			<-thawed
		}
		err = os.WriteFile(filepath.Join(os.Args[3], "published"), []byte(run.Key), 0o600)
	}
	if err != nil {
		result.Outcome, result.Error = jobs.OutcomeFailed, fault.From(err)
	}
	run.Result(result)
	return nil
}

func pinShell(_ context.Context, _ jobs.Request, job jobs.Job) (json.RawMessage, error) {
	return json.Marshal(strings.ReplaceAll(job.Results[0].Summary, "LATEST", "pinned-by-"+job.Owner))
}

// gated is a script that says it has started, and ends once the test opens the gate.
const gated = "echo started; until [ -e ../gate ]; do sleep 0.02; done"

type fixture struct {
	*Queue
	t      *testing.T
	ctx    context.Context
	server *redisserver.Server
	dir    string
	url    string
}

func setUp(t *testing.T, redisOptions ...string) *fixture {
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(cancel)
	f := &fixture{t: t, ctx: ctx, dir: t.TempDir(), server: redisserver.Start(t, redisOptions...)}
	f.url = f.server.URL()
	f.Queue = f.connect("submitter", testSecret)
	return f
}

func (f *fixture) connect(home, secret string) *Queue {
	f.t.Helper()
	queue, err := Connect(f.ctx, Config{URL: f.url, Secret: secret, Home: filepath.Join(f.dir, home)})
	f.check(err)
	f.t.Cleanup(func() { _ = queue.Close() })
	return queue
}

type host struct {
	t       *testing.T
	process *exec.Cmd
	output  *bufio.Scanner
}

func (f *fixture) launch(home, name string, env ...string) host {
	h := host{t: f.t, process: exec.CommandContext(f.ctx, os.Args[0], "serve", f.url, filepath.Join(f.dir, home), name)}
	h.process.Env = append(os.Environ(), env...)
	output, _ := h.process.StdoutPipe()
	h.output = bufio.NewScanner(output)
	f.check(h.process.Start())
	f.t.Cleanup(func() { h.end(syscall.SIGKILL) })
	return h
}

func (f *fixture) start(name string, env ...string) host {
	f.t.Helper()
	h := f.launch(name, name, env...)
	h.says("serving")
	return h
}

func (h host) says(words string) {
	h.t.Helper()
	var said []string
	for h.output.Scan() {
		if said = append(said, h.output.Text()); strings.Contains(h.output.Text(), words) {
			return
		}
	}
	h.t.Fatalf("the host never said %q, only:\n%s", words, strings.Join(said, "\n"))
}

func (h host) end(signal syscall.Signal) {
	_ = h.process.Process.Signal(signal)
	_ = h.process.Wait()
}

func shell(key, script string) jobs.Request {
	payload, _ := json.Marshal(script)
	return jobs.Request{Key: key, Kind: "shell", Signature: payload, Payload: payload}
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) must(job jobs.Job, err error) jobs.Job {
	f.t.Helper()
	f.check(err)
	return job
}

func (f *fixture) submit(on, key, script string) jobs.Job {
	f.t.Helper()
	return f.must(f.Submit(f.ctx, on, shell(key, script), Intent{}))
}

func (f *fixture) wait(key string) jobs.Job {
	f.t.Helper()
	return f.must(f.Follow(f.ctx, key, nil, nil))
}

func (f *fixture) log(key string) string {
	var log strings.Builder
	f.check(f.Log(f.ctx, key, &log))
	return log.String()
}

// until polls, as the fleet's own readers do.
func (f *fixture) until(what string, happened func() bool) {
	f.t.Helper()
	for !happened() {
		if !wait.For(f.ctx, 20*time.Millisecond) {
			f.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (f *fixture) untilStarted(key string, times int) {
	f.t.Helper()
	f.until("the script's start", func() bool { return strings.Count(f.log(key), "started") >= times })
}

func (f *fixture) openGate() { f.check(os.WriteFile(filepath.Join(f.dir, "gate"), nil, 0o600)) }

// runs returns how often each host has run a script, as in "1 0 1".
func (f *fixture) runs(hosts ...string) string {
	var counts []string
	for _, host := range hosts {
		marks, _ := os.ReadFile(filepath.Join(f.dir, host, "runs"))
		counts = append(counts, fmt.Sprint(len(marks)))
	}
	return strings.Join(counts, " ")
}

// outline returns a job as in "completed a:published b:published".
func outline(job jobs.Job) string {
	words := []string{string(job.Status)}
	for _, result := range job.Results {
		words = append(words, result.Host+":"+string(result.Outcome))
	}
	if job.Error != nil {
		words = append(words, job.Error.Reason)
	}
	return strings.Join(words, " ")
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}
