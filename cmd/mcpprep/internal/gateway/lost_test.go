package gateway_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpprep/mcpprep/internal/dev/testkit"
)

// callAs makes a call of revision 2026-07-28 as the client of that name.
func (e *endpoint) callAs(name, tool string) string {
	return e.read(e.send(e.Context(), statelessCall(tool, ""),
		"Mcp-Protocol-Version", stateless, "Mcp-Method", "tools/call", "Mcp-Name", tool, "Mcpprep-Client", name))
}

func TestAClientIsToldOfAProcessThatMadeRoom(t *testing.T) {
	w := newWorld(t)
	w.fixture("notes")
	e := w.listen("--max-running", "1")
	e.callAs("a", "mcp__notes__pid")
	w.until("b has a's place", func() bool { e.callAs("b", "mcp__notes__pid"); return len(w.starts("notes")) == 2 })
	w.expect(e.callAs("a", "mcp__notes__pid"), "stopped to make room")
	w.until("a starts afresh", func() bool { e.callAs("a", "mcp__notes__pid"); return len(w.starts("notes")) == 3 })
}

func TestANamedClientIsToldThatItExpired(t *testing.T) {
	w := newWorld(t)
	w.fixture("notes")
	e := w.listen("--session-timeout", "200ms")
	e.callAs("a", "mcp__notes__pid")
	w.until("its process has ended", func() bool { return !alive(w.starts("notes")[0]) })
	w.expect(e.callAs("a", "mcp__notes__pid"), "state-lost")
	w.equal(len(w.starts("notes")), 1)
}

func TestASharedServerIsNotStoppedForAnotherClient(t *testing.T) {
	w := newWorld(t)
	w.fixture("common")
	w.fixture("own")
	e := w.listen("--max-running", "1", "--share", "common")
	a, b := e.join(mcp.ClientOptions{}), e.join(mcp.ClientOptions{})
	first := a.call("mcp__common__pid", "{}")
	w.expect(b.call("mcp__own__pid", "{}"), "the limit of 1 running servers")
	w.equal(a.call("mcp__common__pid", "{}"), first)
}

func TestARemoteWithoutSessionsNeedsNoName(t *testing.T) {
	w := newWorld(t)
	server := mcp.NewServer(&mcp.Implementation{Name: "far", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "greet"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "hello"}}}, nil, nil
	})
	far := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(far.Close)
	w.run("prepare", far.URL+"/mcp", "--name", "far")
	w.revision = stateless
	a := w.listen().join(mcp.ClientOptions{})
	w.equal(a.InitializeResult().ProtocolVersion, stateless)
	w.equal(a.call("mcp__far__greet", "{}"), "hello")
}

func TestEachCallerIsToldOfACrashBetweenCalls(t *testing.T) {
	w := newWorld(t)
	w.fixture("notes")
	e := w.listen("--share", "notes")
	e.callAs("a", "mcp__notes__pid")
	e.callAs("b", "mcp__notes__pid")
	w.must(syscall.Kill(w.starts("notes")[0], syscall.SIGKILL))
	w.until("the gateway has noticed", func() bool { return strings.Contains(w.run("runtime", "status"), "failed") })
	w.expect(e.callAs("newcomer", "mcp__notes__version"), `"text":"1.0.0"`)
	for _, caller := range []string{"a", "b"} {
		w.expect(e.callAs(caller, "mcp__notes__version"), "state-lost")
		w.expect(e.callAs(caller, "mcp__notes__version"), `"text":"1.0.0"`)
	}
}

func TestAClientIsToldOfARestartThatItsUserDidNotAskFor(t *testing.T) {
	w := newWorld(t)
	w.fixture("notes")
	e := w.listen()
	e.callAs("a", "mcp__notes__pid")
	w.run("prepare", "notes", "--", testkit.Testdata("servers/fixture.js"), "--tools=pid")
	w.run("runtime", "reload")
	w.expect(e.callAs("a", "mcp__notes__pid"), "state-lost")

	follower := w.serve("--follow")
	old, _ := strconv.Atoi(follower.call("mcp__notes__pid", "{}"))
	w.run("prepare", "notes", "--", testkit.Testdata("servers/fixture.js"), "--tools=all")
	w.until("it has followed", func() bool { return !alive(old) })
	w.expect(follower.call("mcp__notes__version", "{}"), "replaced by a reload")
	w.equal(follower.call("mcp__notes__version", "{}"), "1.0.0")
}
