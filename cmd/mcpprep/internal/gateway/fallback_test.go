package gateway_test

import (
	"context"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// talker takes only initialize, and logs after a call's answer.
const talker = `const send = (message) => console.log(JSON.stringify({jsonrpc: '2.0', ...message}));
require('readline').createInterface({input: process.stdin}).on('line', (line) => {
	const {id, method} = JSON.parse(line);
	if (method === 'server/discover') process.exit(1);
	const greeting = {protocolVersion: '2025-11-25', capabilities: {logging: {}}, serverInfo: {name: 'x', version: '1'}};
	if (id !== undefined) send({id, result: {initialize: greeting, 'tools/list': {tools: []}}[method] ?? {}});
	if (method === 'tools/call') send({method: 'notifications/message', params: {level: 'info', data: 'heard'}});
});`

func TestAClientThatDiscoversLosesNothingToTheRelay(t *testing.T) {
	w := newWorld(t)
	w.revision = stateless
	w.write("talker.js", talker)
	w.prepare("older", w.path("talker.js"))
	w.prepare("sleepy", w.path("talker.js"))
	w.run("prepare", "sleepy", "--start", "on-demand")
	for _, test := range []struct {
		server, want string
		declares     *mcp.ClientCapabilities // by default, roots.listChanged
	}{{"older", "2025-11-25", nil}, {"sleepy", "2025-11-25", nil}, {"sleepy", "2025-11-25", nil}, {"older", stateless, &mcp.ClientCapabilities{}}} {
		logged := make(chan any, 1)
		a := w.connect(&mcp.CommandTransport{Command: w.command("run", test.server)}, mcp.ClientOptions{
			Capabilities:          test.declares,
			LoggingMessageHandler: func(_ context.Context, r *mcp.LoggingMessageRequest) { logged <- r.Params.Data }, //nolint:staticcheck // current for this server
		})
		w.equal(a.InitializeResult().ProtocolVersion, test.want)
		w.must(a.Ping(t.Context(), nil))
		w.must(a.SetLoggingLevel(t.Context(), &mcp.SetLoggingLevelParams{Level: "info"})) //nolint:staticcheck // likewise
		a.call("any", "{}")
		w.equal(receive(w, logged), "heard")
		w.must(a.Close())
	}
}
