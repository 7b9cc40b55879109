package gateway_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// unread is a response whose body is closed when the test ends.
type unread struct {
	status int
	body   io.Reader
}

// send posts a message, and leaves the response unread. header holds names and values.
func (e *endpoint) send(ctx context.Context, body string, header ...string) unread {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.URL, strings.NewReader(body))
	e.must(err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := e.RoundTrip(request)
	e.must(err)
	e.Cleanup(func() { _ = response.Body.Close() })
	return unread{response.StatusCode, response.Body}
}

// session returns the header of a new session whose client takes questions.
func (e *endpoint) session() []string {
	_, id := e.post(strings.NewReader(strings.Replace(initialize, `"capabilities":{}`, `"capabilities":{"elicitation":{}}`, 1)))
	return []string{"Mcp-Session-Id", id}
}

func (w *world) read(response unread) string {
	body, err := io.ReadAll(response.body)
	w.must(err)
	return string(body)
}

func (w *world) untilStopped(pid string) {
	number, err := strconv.Atoi(pid)
	w.must(err)
	w.until(pid+" has stopped", func() bool { return !alive(number) })
}

func TestEachClientHasItsOwnProcessUntilItLeaves(t *testing.T) {
	w := newWorld(t)
	w.fixture("own")
	e := w.listen("--max-running", "2")
	first, second, third := e.join(mcp.ClientOptions{}), e.join(mcp.ClientOptions{}), e.join(mcp.ClientOptions{})
	mine, yours := first.call("mcp__own__pid", "{}"), second.call("mcp__own__pid", "{}")
	w.equal(w.starts("own"), "["+mine+" "+yours+"]")
	w.expect(third.call("mcp__own__pid", "{}"), "the limit of 2 running servers")
	w.equal(first.call("mcp__own__pid", "{}"), mine)

	w.must(first.Close())
	w.untilStopped(mine)
	w.equal(third.call("mcp__own__version", "{}"), "1.0.0")
	w.equal(second.call("mcp__own__pid", "{}"), yours)
}

func TestAConnectedClientKeepsItsSessionAndItsServer(t *testing.T) {
	w := newWorld(t)
	w.fixture("browser")
	e := w.listen("--session-timeout", "1s")
	quiet := e.join(mcp.ClientOptions{})
	page := quiet.call("mcp__browser__pid", "{}")
	w.read(e.send(t.Context(), toolCall(1, `{"name":"mcp__browser__pid"}`), e.session()...))
	w.untilStopped(strconv.Itoa(w.starts("browser")[1])) // that of a later client, which kept no stream open
	w.equal(quiet.call("mcp__browser__pid", "{}"), page)
}

// tardy asks the question of its tool "late" only when "next" is called, and gives "next" the answer.
const tardy = `const send = (message) => console.log(JSON.stringify({jsonrpc: '2.0', ...message}));
const text = (value) => ({content: [{type: 'text', text: JSON.stringify(value)}]});
let owed = false, waiting;
require('readline').createInterface({input: process.stdin}).on('line', (line) => {
	const {id, method, params, result, error} = JSON.parse(line);
	if (method === 'initialize') send({id, result: {protocolVersion: '2025-11-25', capabilities: {tools: {}}, serverInfo: {name: 'x', version: '1'}}});
	else if (method === 'tools/list') send({id, result: {tools: ['late', 'next'].map((name) => ({name, inputSchema: {type: 'object'}}))}});
	else if (method === 'ping') send({id, result: {}});
	else if (params?.name === 'late') owed = true, send({id, result: text('done')});
	else if (params?.name === 'next' && !owed) send({id, result: text('nothing is owed')});
	else if (params?.name === 'next') {
		waiting = id;
		send({method: 'notifications/message', params: {level: 'error', data: 'private'}});
		send({id: 'q', ...` + question + `});
	} else if (id === 'q') send({id: waiting, result: text(result ?? error)});
});`

func TestALateQuestionNeverReachesAnotherClient(t *testing.T) {
	w := newWorld(t)
	w.write("tardy.js", tardy)
	w.prepare("own", w.path("tardy.js"))
	w.prepare("shared", w.path("tardy.js"))
	e := w.listen("--share", "shared")
	first, second := e.join(answering("decline", 0)), e.session()
	for server, want := range map[string]string{"own": "nothing is owed", "shared": "several clients have called"} {
		w.expect(first.call("mcp__"+server+"__late", "{}"), "done")
		line, events := "", bufio.NewScanner(e.send(t.Context(), toolCall(1, `{"name":"mcp__`+server+`__next"}`), second...).body)
		for !strings.HasPrefix(line, "data:") && events.Scan() {
			line = events.Text()
		}
		w.expect(line, want) // neither the log line nor the question came first
	}
	w.equal(first.call("mcp__own__next", "{}"), `{"action":"decline"}`)
}

func TestClientsShareAServerButNotItsQuestions(t *testing.T) {
	w := newWorld(t)
	w.fixture("shared")
	e := w.listen("--share", "shared")
	first, second := e.join(answering("decline", 0)), e.join(answering("cancel", 0))
	first.client.AddRoots(&mcp.Root{URI: "file:///work"}) //nolint:staticcheck // current in this revision
	w.equal(first.call("mcp__shared__ask", `{"method":"roots/list"}`), `{"roots":[]}`)
	w.equal(first.call("mcp__shared__ask", question), `{"action":"decline"}`)
	w.equal(second.call("mcp__shared__pid", "{}"), first.call("mcp__shared__pid", "{}"))
	w.expect(second.call("mcp__shared__ask", question), "can't tell which to ask")
	w.equal(len(w.starts("shared")), 1)
}

func TestAQuestionEndsWithItsClient(t *testing.T) {
	w := newWorld(t)
	w.fixture("own")
	e := w.listen()
	living := e.join(answering("decline", 0))
	for earlier, saysGoodbye := range []bool{false, true} {
		ctx, die := context.WithCancel(t.Context())
		dying := e.session()
		e.send(ctx, toolCall(1, `{"name":"mcp__own__ask","arguments":`+question+`}`), dying...) // its first event is the question
		if saysGoodbye {
			goodbye, err := http.NewRequest(http.MethodDelete, e.URL, nil)
			w.must(err)
			goodbye.Header.Set(dying[0], dying[1])
			response, err := e.RoundTrip(goodbye)
			w.must(err)
			w.must(response.Body.Close())
		}
		die()
		w.until("the call has ended", func() bool { return strings.Count(w.run("logs", "own", "--calls"), " ask ") > earlier })
	}
	w.equal(living.call("mcp__own__ask", question), `{"action":"decline"}`)
}

func TestUnreadResultsHaveABudget(t *testing.T) {
	w := newWorld(t)
	w.fixture("large")
	e := w.listen("--max-text", "100000000")
	const calls, size = 12, 8 << 20 // more than a socket takes unread
	big := func(id int) string {
		return toolCall(id, fmt.Sprintf(`{"name":"mcp__large__big","arguments":{"bytes":%d}}`, size))
	}
	idle := e.session()
	var responses []unread
	for id := range calls {
		responses = append(responses, e.send(t.Context(), big(id), idle...))
	}
	w.equal(len(e.join(mcp.ClientOptions{}).call("mcp__large__big", `{"bytes":2000}`)), 2000)
	dropped := 0
	for _, response := range responses {
		body, _ := io.ReadAll(response.body)
		dropped += strings.Count(string(body), `"results-unread"`)
	}
	if dropped < calls/3 {
		t.Errorf("%d of %d unread results were dropped", dropped, calls)
	}
	w.equal(len(w.read(e.send(t.Context(), big(calls), idle...))) > size, true)
}

func TestAClientThatReadsLosesNoResult(t *testing.T) {
	w := newWorld(t)
	w.fixture("large")
	c := w.dial("--max-text", "100000000")
	c.pipeline(40, func(id int) string { return toolCall(id, `{"name":"mcp__large__big","arguments":{"bytes":2000000}}`) })
	for range 40 {
		w.equal(len(c.next()) > 2_000_000, true)
	}
}

func TestAReconnectReplacesEveryClientsProcess(t *testing.T) {
	w := newWorld(t)
	w.fixture("own")
	e := w.listen()
	var status struct {
		Gateways []struct {
			Target struct{ ID string }
			Digest string `json:"selection_digest"`
		}
	}
	w.until("the gateway is found", func() bool {
		return json.Unmarshal([]byte(w.run("runtime", "status", "--json")), &status) == nil && len(status.Gateways) == 1
	})
	reconnect := func(operation string) {
		w.run("runtime", "reconnect", "--target", fmt.Sprintf(`{"id":%q,"server":"own"}`, status.Gateways[0].Target.ID),
			"--scope", "server", "--operation-id", operation, "--expected-selection-digest", status.Gateways[0].Digest)
	}
	reconnect("first")
	w.untilStopped(strconv.Itoa(w.starts("own")[0])) // it was started for no client
	first, second := e.join(mcp.ClientOptions{}), e.join(mcp.ClientOptions{})
	old := []string{first.call("mcp__own__pid", "{}"), second.call("mcp__own__pid", "{}")}
	reconnect("second")
	for _, pid := range old {
		w.untilStopped(pid)
	}
	w.expect(first.call("mcp__own__pid", "{}"), "it was restarted")
	w.expect(second.call("mcp__own__pid", "{}"), "it was restarted")
	w.equal(first.call("mcp__own__pid", "{}") != second.call("mcp__own__pid", "{}"), true)
	w.equal(len(w.starts("own")), 5)
}
