package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const stateless = "2026-07-28"

func TestAStatelessClientIsServed(t *testing.T) {
	for name, join := range map[string]func(*world, mcp.ClientOptions) *agent{
		"stdio": func(w *world, options mcp.ClientOptions) *agent { return w.serveTo(options, "--follow") },
		"HTTP": func(w *world, options mcp.ClientOptions) *agent {
			e := w.listen("--follow")
			e.clientName = "editor"
			return e.join(options)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.revision = stateless
			w.fixture("classic")
			steps, options := make(chan any, 3), answering("decline", 0)
			options.ProgressNotificationHandler = func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { steps <- r.Params.ProgressToken }
			a := join(w, options)
			w.equal(a.InitializeResult().ProtocolVersion, stateless)
			w.expect(a.tools(), " mcp__classic__echo ")
			w.equal(a.call("mcp__classic__ask", question), `{"action":"decline"}`)
			_, err := a.CallTool(t.Context(), &mcp.CallToolParams{Name: "mcp__classic__progress", Meta: mcp.Meta{"progressToken": "mine"}})
			w.must(err)
			w.equal(receive(w, steps), "mine")
			w.equal(len(w.starts("classic")), 1)

			w.fixture("modern", "--protocol="+stateless)
			receive(w, a.toolsChanged)
			w.equal(a.call("mcp__modern__ask", question), `{"action":"decline"}`)
		})
	}
}

func TestAnUnnamedClientKeepsItsServersState(t *testing.T) {
	w := newWorld(t)
	w.revision = stateless
	w.fixture("notes")
	for want, e := range map[string]*endpoint{"2025-11-25": w.listen(), stateless: w.listen("--share", "notes")} {
		a := e.join(mcp.ClientOptions{})
		w.equal(a.InitializeResult().ProtocolVersion, want)
		w.equal(a.call("mcp__notes__pid", "{}"), a.call("mcp__notes__pid", "{}"))
	}
	w.equal(len(w.starts("notes")), 2)
}

func statelessCall(tool, more string) string {
	return toolCall(1, fmt.Sprintf(`{"name":%q,%s"_meta":{"io.modelcontextprotocol/protocolVersion":%q,`+
		`"io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}}`, tool, more, stateless))
}

func TestStatelessRequestsAreOneClientsOnlyByName(t *testing.T) {
	w := newWorld(t)
	w.fixture("own")
	w.fixture("common")
	e := w.listen("--share", "common")
	send := func(tool, more string, header ...string) unread {
		standard := []string{"Mcp-Protocol-Version", stateless, "Mcp-Method", "tools/call", "Mcp-Name", tool}
		return e.send(t.Context(), statelessCall(tool, more), append(standard, header...)...)
	}
	for _, name := range []string{"a", "b", "a", "b"} {
		w.expect(w.read(send("mcp__own__pid", "", "Mcpprep-Client", name)), `"resultType":"complete"`)
	}
	refused := w.read(send("mcp__own__pid", ""))
	for _, part := range []string{`"isError":true`, "client-unnamed", "Mcpprep-Client: NAME", "--share own"} {
		w.expect(refused, part)
	}
	w.equal(len(w.starts("own")), 2)

	var asked struct {
		Result struct {
			InputRequests map[string]struct{ Method string }
			RequestState  string
		}
	}
	w.must(json.Unmarshal([]byte(w.read(send("mcp__common__ask", `"arguments":`+question+`,`))), &asked))
	w.equal(len(asked.Result.InputRequests), 1)
	for key, request := range asked.Result.InputRequests {
		w.equal(request.Method, "elicitation/create")
		retry := fmt.Sprintf(`"arguments":%s,"inputResponses":{%q:{"action":"decline"}},"requestState":%q,`, question, key, asked.Result.RequestState)
		w.expect(w.read(send("mcp__common__ask", retry)), "decline")
	}
	w.equal(len(w.starts("common")), 1)

	mismatched := send("mcp__own__pid", "", "Mcp-Name", "mcp_list")
	w.equal(mismatched.status, http.StatusBadRequest)
	w.expect(w.read(mismatched), `"code":-32020`)
}
