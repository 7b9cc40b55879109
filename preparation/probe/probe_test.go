package probe_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/dev/testkit"
	"github.com/mcpprep/mcpprep/internal/mcpconn"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation/probe"
)

func fixture(t *testing.T, options ...string) probe.Config {
	command := process.Command{Path: testkit.Need(t, "node"), Args: append([]string{testkit.Testdata("servers/fixture.js")}, options...)}
	return probe.Config{Target: mcpconn.Target{Command: command}}
}

func pass(t *testing.T, config probe.Config) server.Report {
	t.Helper()
	report, err := probe.Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func fail(t *testing.T, config probe.Config, reason, words string) string {
	t.Helper()
	_, err := probe.Run(t.Context(), config)
	failure := fault.From(err)
	if failure == nil || failure.Reason != reason || !strings.Contains(failure.Message, words) {
		t.Fatalf("want %s saying %q; got %#v", reason, words, failure)
	}
	// Only the server knows why it crashed or refused, so its own words stand without a hint.
	crashed := reason == "probe-exited" && !strings.Contains(failure.Message, "status 0")
	refused := reason == "list-failed" && strings.HasPrefix(failure.Message, "the server answered")
	if (failure.Hint == "") != (crashed || refused) {
		t.Fatalf("a hint goes with a known cause, and only with one; got %#v", failure)
	}
	return failure.Message
}

func TestPassingServers(t *testing.T) {
	for options, want := range map[string]struct {
		tools             int
		protocol, warning string
	}{
		"--count=20 --page=3":               {tools: 23},
		"--count=3 --pad=900000":            {tools: 6},
		"--count=9997":                      {tools: 10_000},
		"--pad=5590000":                     {tools: 3},  // a message just under 16 MiB
		"--count=61 --page=7 --pad=1040000": {tools: 64}, // just under 64 MiB in all
		"--no-tools":                        {},
		"--tools=":                          {},
		"--discover=exit":                   {tools: 3},
		"--discover=hang":                   {tools: 3},
		"--discover=null":                   {tools: 3},
		"--stderr-flood=5000000":            {tools: 3},
		"--protocol=2024-11-05":             {tools: 3, protocol: "2024-11-05"},
		"--protocol=2026-07-28":             {tools: 3, protocol: "2026-07-28"},
		"--banner=Hello":                    {tools: 3, warning: "drop it: Hello"},
		`--banner={"level":30}`:             {tools: 3, warning: `{"level":30}`},
		"--bad=odd-name":                    {tools: 5, warning: "has spaces"},
	} {
		t.Run(options, func(t *testing.T) {
			report := pass(t, fixture(t, append(strings.Fields(options), "--instructions=Be kind.")...))
			if len(report.Tools) != want.tools || report.Tools == nil || report.Server.Name != "fixture" || report.Instructions != "Be kind." {
				t.Errorf("got %d tools from %+v with %q", len(report.Tools), report.Server, report.Instructions)
			}
			if want.protocol != "" && report.Protocol != want.protocol {
				t.Errorf("protocol = %s", report.Protocol)
			}
			if got := strings.Join(report.Warnings, "\n"); !strings.Contains(got, want.warning) || (got == "") != (want.warning == "") {
				t.Errorf("warnings = %q", got)
			}
			if banner, noisy := strings.CutPrefix(options, "--banner="); noisy != (report.Noise != "") || noisy && report.Noise != banner {
				t.Errorf("noise = %q", report.Noise)
			}
		})
	}
}

func TestFailingServers(t *testing.T) {
	for _, test := range []struct{ options, reason, words string }{
		{"--exit=3", "probe-exited", "exited (status 3) during the handshake\nError: the fixture is broken"},
		{"--exit=0 --stderr=Usage", "probe-exited", "(status 0) during the handshake\nUsage"},
		{"--exit --stderr-flood", "probe-exited", "the fixture is broken"},
		{"--list=exit", "probe-exited", "during tools/list\nError: crashed"},
		{"--list=error", "list-failed", "the tools are not ready"},
		{"--not-mcp", "not-mcp", "not MCP"},
		{"--protocol=1999-01-01", "unsupported-protocol", "1999-01-01"},
		{"--stdout-flood", "probe-limit", "more than 64 MiB during the handshake\non stdout: chatter"},
		{"--stdout-flood=line", "probe-limit", "more than 16 MiB"},
		{"--stdout-flood=json", "probe-limit", "more than 16 MiB"},
		{"--stdout-flood=log", "probe-limit", "more than 64 MiB"},
		{"--paging=repeat", "probe-limit", "repeats"},
		{"--paging=endless", "probe-limit", "10,000 pages"},
		{"--paging=endless --pad=1000000", "probe-limit", "64 MiB"},
		{"--count=10000", "probe-limit", "10,000 tools"},
		{"--bad=schema", "invalid-tools", `3 tools with an input schema that lacks "type": "object": echo, env, version`},
		{"--bad=name", "invalid-tools", "no name"},
		{"--bad=duplicate", "invalid-tools", "a repeated name: echo"},
	} {
		t.Run(test.options, func(t *testing.T) { fail(t, fixture(t, strings.Fields(test.options)...), test.reason, test.words) })
	}
}

func TestProgramsThatAreNoServers(t *testing.T) {
	command := func(path string, args ...string) probe.Config {
		return probe.Config{Target: mcpconn.Target{Command: process.Command{Path: path, Args: args}}}
	}
	fail(t, command("no-such-program"), "missing-executable", "no-such-program")
	fail(t, command("echo", "hello"), "probe-exited", "on stdout: hello")
	fail(t, command("cat"), "not-mcp", "not MCP")
}

func TestTimeoutBoundsTheProbe(t *testing.T) {
	config := fixture(t, "--hang")
	config.Timeout = 200 * time.Millisecond
	fail(t, config, "probe-timeout", "the server did not answer within 0.2s during the handshake")
}

func TestCallersEndIsNotTheServersFault(t *testing.T) {
	stop := errors.New("the job was cancelled")
	ctx, cancel := context.WithTimeoutCause(t.Context(), 50*time.Millisecond, stop)
	defer cancel()
	if _, err := probe.Run(ctx, fixture(t, "--hang")); !errors.Is(err, stop) {
		t.Fatal(err)
	}
}

func TestNothingIsLeftRunning(t *testing.T) {
	server, child := filepath.Join(t.TempDir(), "server"), filepath.Join(t.TempDir(), "child")
	pass(t, fixture(t, "--stubborn", "--touch="+server, "--fork="+child))
	for _, file := range []string{server, child} {
		data, _ := os.ReadFile(file)
		pid, err := strconv.Atoi(strings.TrimSpace(string(data)))
		if err != nil || syscall.Kill(pid, 0) == nil {
			t.Errorf("the %s, %q, is still there (%v)", filepath.Base(file), data, err)
		}
	}
}

func TestHealth(t *testing.T) {
	with := func(tool, arguments string) probe.Config {
		config := fixture(t)
		config.Health = &server.Health{Tool: tool, Arguments: json.RawMessage(arguments)}
		return config
	}
	for _, test := range [][3]string{
		{"structured", `{"files":3}`, `{"files":3}`},
		{"echo", `{"text":"{\"files\":3}"}`, `{"files":3}`},
		{"version", "", `"1.0.0"`},
	} {
		if got := pass(t, with(test[0], test[1])).Health; string(got) != test[2] {
			t.Errorf("%s answered %s", test[0], got)
		}
	}
	fail(t, with("fail", `{"text":"no database"}`), "health-failed", "no database")
	fail(t, with("absent", ""), "health-failed", "Unknown tool")
}

func TestAShortPasswordIsHiddenInAURL(t *testing.T) {
	config := fixture(t, "--description=A test of postgres://me:test@db/app")
	config.Target.Secrets = []string{"test"}
	if got := pass(t, config).Tools[0].Description(); got != "A test of postgres://me***db/app" {
		t.Error(got)
	}
}

func TestSecretsAreHidden(t *testing.T) {
	const value = `s3cr3t-"é"-value`
	var log strings.Builder
	with := func(options ...string) probe.Config {
		config := fixture(t, options...)
		config.Target.Secrets, config.Target.Log = []string{value, "echo"}, &log
		config.Health = &server.Health{Tool: "structured", Arguments: json.RawMessage(`{"key":` + strconv.Quote(value) + `}`)}
		return config
	}
	message := fail(t, with("--exit", "--stderr=bad key "+value), "probe-exited", "bad key ***")
	report := pass(t, with("--banner="+value, "--instructions="+value, "--description=Uses "+value))
	stored, err := json.Marshal(report)
	if all := message + log.String() + string(stored); err != nil || strings.Contains(all, "s3cr3t") {
		t.Errorf("leaked (%v): %s", err, all)
	}
	if tool := report.Tools[0]; tool.Description() != "Uses ***" || !strings.Contains(string(tool.Raw), `"name":"echo"`) {
		t.Errorf("the tool was garbled: %s", tool.Raw)
	}
}
