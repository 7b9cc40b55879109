package main

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["client"] = client }

type clientKey struct {
	script *testscript.TestScript
	id     string
}

var clientSessions sync.Map

// client plays an MCP client, with the SDK and none of our code:
//
//	client open ID COMMAND...
//	client tools ID              prints the tools' names
//	client call ID TOOL [JSON]   prints the answer's text
//	client close ID
func client(ts *testscript.TestScript, negated bool, args []string) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	if err := playClient(ctx, ts, args[0], clientKey{ts, args[1]}, args[2:]); (err != nil) != negated {
		ts.Fatalf("client %s: error is %v", args[0], err)
	}
}

func playClient(ctx context.Context, ts *testscript.TestScript, verb string, key clientKey, args []string) error {
	if verb == "open" {
		transport := &mcp.CommandTransport{Command: scriptCommandLine(ts, args)}
		session, err := mcp.NewClient(&mcp.Implementation{Name: "script", Version: "1"}, nil).Connect(ctx, transport, nil)
		if err == nil {
			clientSessions.Store(key, session)
			ts.Defer(func() { _ = session.Close() })
		}
		return err
	}
	stored, ok := clientSessions.Load(key)
	if !ok {
		ts.Fatalf("no client %s is open", key.id)
	}
	switch session := stored.(*mcp.ClientSession); verb {
	case "tools":
		for tool, err := range session.Tools(ctx, nil) {
			if err != nil {
				return err
			}
			fmt.Fprintln(ts.Stdout(), tool.Name)
		}
	case "call":
		return callAndPrint(ctx, ts, session, append(args, "{}"))
	case "close":
		_ = session.Close()
	default:
		ts.Fatalf("unknown: client %s", verb)
	}
	return nil
}

func callAndPrint(ctx context.Context, ts *testscript.TestScript, session *mcp.ClientSession, args []string) error {
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: args[0], Arguments: json.RawMessage(args[1])})
	if err != nil {
		fmt.Fprintln(ts.Stderr(), err)
		return err
	}
	for _, block := range result.Content {
		if text, ok := block.(*mcp.TextContent); ok {
			fmt.Fprintln(ts.Stdout(), text.Text)
		}
	}
	if result.IsError {
		return fmt.Errorf("%s answered with an error", args[0])
	}
	return nil
}
