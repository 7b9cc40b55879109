package crashtest

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcpprep/mcpprep/internal/dev/testkit"
	"github.com/mcpprep/mcpprep/internal/dev/testkit/npmregistry"
)

var (
	// soak, which the build tag of that name sets, runs every trial instead of a sample.
	soak bool
	seed = flag.Uint64("seed", 1, "chooses the sample and the random instants")
)

// patience is far more than any command needs; one that uses it up is deadlocked.
const patience = 3 * time.Minute

// machine is a directory with a binary, a user, a project and a home, in which
// notes has been 1.0.0 and 2.0.0 and is 3.0.0, and has stored a note under each in a format
// that the earlier ones can't read. The registry, a pack and the project's lock file have 4.0.0.
type machine struct {
	root string
	env  []string
}

func newMachine(t *testing.T, buildFlags ...string) *machine {
	t.Helper()
	testkit.Need(t, "npm")
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	m := &machine{root: root}
	build := exec.Command("go", append(append([]string{"build", "-ldflags=-s -w", "-o", m.binary()}, buildFlags...), "./cmd/mcpprep")...)
	build.Dir, build.Stderr = testkit.Root(), os.Stderr
	must(t, build.Run())
	for _, dir := range []string{"user/.cursor", "project", "tmp"} {
		must(t, os.MkdirAll(m.path(dir), 0o700))
	}
	must(t, os.WriteFile(m.path(clientConfig), []byte(`{"mcpServers": {"theirs": {"command": "true"}}}`), 0o600))
	registry := npmregistry.New()
	t.Cleanup(registry.Close)
	m.env = append(registry.Env(filepath.Join(root, "npm")), "PATH="+root+":"+os.Getenv("PATH"),
		"HOME="+m.path("user"), "MCPPREP_HOME="+m.path("home"), "TMPDIR="+m.path("tmp"))
	fixture, err := os.ReadFile(testkit.Testdata("servers/diary.js"))
	must(t, err)
	for i, version := range []string{"1.0.0", "2.0.0", "3.0.0", "4.0.0"} {
		must(t, registry.Publish(npmregistry.Release{Name: "notes", Version: version, Time: time.Date(2020, 1, 1+i, 0, 0, 0, 0, time.UTC),
			Files: map[string]string{"package.json": `{"bin": "fixture.js"}`, "fixture.js": string(fixture)}}))
		if version != "4.0.0" {
			m.succeed(t, "prepare npm:notes@latest --key "+version+" -- ${data}")
			_, err := m.call("write", "under-"+version)
			must(t, err)
		}
	}
	m.succeed(t, "--home ../elsewhere prepare npm:notes -- ${data}")
	m.succeed(t, "--home ../elsewhere lock")
	m.succeed(t, "--home ../elsewhere pack --output ../notes.mcppack")
	must(t, m.awaitQuiet(patience))
	must(t, os.RemoveAll(m.path("elsewhere")))
	must(t, exec.Command("cp", "-a", m.path(""), filepath.Join(root, "template")).Run())
	return m
}

const clientConfig = "user/.cursor/mcp.json"

func (m *machine) binary() string          { return filepath.Join(m.root, "mcpprep") }
func (m *machine) path(name string) string { return filepath.Join(m.root, "live", name) }

// reset puts the template back at the same path, since homes hold absolute ones.
func (m *machine) reset() error {
	if err := os.RemoveAll(m.path("")); err != nil {
		return err
	}
	return exec.Command("cp", "-a", filepath.Join(m.root, "template"), m.path("")).Run()
}

func (m *machine) command(ctx context.Context, line string, env ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, m.binary(), strings.Fields(line)...)
	command.Dir, command.Env, command.WaitDelay = m.path("project"), append(env, m.env...), patience
	return command
}

// run returns what a command printed on stdout. Its error holds the rest.
func (m *machine) run(line, stdin string, env ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var stderr bytes.Buffer
	command := m.command(ctx, line, env...)
	command.Stdin, command.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := command.Output()
	if err != nil {
		err = fmt.Errorf("mcpprep %s: %w\n%s%s", line, err, stdout, &stderr)
	}
	return stdout, err
}

func (m *machine) succeed(t *testing.T, line string) []byte {
	t.Helper()
	stdout, err := m.run(line, "")
	must(t, err)
	return stdout
}

var serverVersion = regexp.MustCompile(`"serverInfo":\{[^}]*"version":"([^"]+)"`)

// answer starts notes as a client does, and returns the version that it reports.
func (m *machine) answer() (string, error) {
	stdout, err := m.run("run --exec notes", `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{}}}`+"\n")
	if found := serverVersion.FindSubmatch(stdout); found != nil {
		return string(found[1]), err
	}
	return "", fmt.Errorf("run gave no answer: %w", err)
}

// owns reports whether a process names the machine's directory or works in it.
func (m *machine) owns(pid int) bool {
	isOurs := func(thread string) bool {
		line, _ := os.ReadFile(thread + "/cmdline")
		dir, _ := os.Readlink(thread + "/cwd")
		program, _ := os.Readlink(thread + "/exe")
		return strings.Contains(string(line)+dir+program, m.root+"/")
	}
	process := fmt.Sprint("/proc/", pid)
	if _, err := os.Readlink(process + "/cwd"); err == nil {
		return isOurs(process)
	}
	// A killed process loses its first thread at once, but keeps its locks while another is in a sync.
	threads, _ := filepath.Glob(process + "/task/*")
	return slices.ContainsFunc(threads, isOurs)
}

// awaitQuiet waits until the machine has no process. They are not our children, so it has to poll.
func (m *machine) awaitQuiet(limit time.Duration) error {
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		entries, err := os.ReadDir("/proc")
		var left []int
		for _, entry := range entries {
			if pid, err := strconv.Atoi(entry.Name()); err == nil && m.owns(pid) {
				left = append(left, pid)
			}
		}
		if len(left) == 0 {
			return err
		}
		if time.Since(start) > limit {
			return fmt.Errorf("processes are left: %v", left)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
