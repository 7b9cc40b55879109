// Server is an MCP server that needs nothing else in its image. Its one tool, env, answers with a variable.
// It installs no signal handler, and with STUBBORN set it outlives its input.
package main

import (
	"encoding/json"
	"os"
	"time"
)

func main() {
	type object = map[string]any
	for in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); ; {
		var request struct {
			ID     json.RawMessage
			Method string
			Params struct{ Arguments struct{ Name string } }
		}
		if in.Decode(&request) != nil {
			break
		}
		reply := object{"jsonrpc": "2.0", "id": request.ID}
		switch request.Method {
		case "initialize":
			reply["result"] = object{
				"protocolVersion": "2025-06-18", "capabilities": object{"tools": object{}},
				"serverInfo": object{"name": "notes", "version": os.Getenv("VERSION")},
			}
		case "tools/list":
			reply["result"] = object{"tools": []object{{"name": "env", "inputSchema": object{"type": "object"}}}}
		case "tools/call":
			reply["result"] = object{"content": []object{{"type": "text", "text": os.Getenv(request.Params.Arguments.Name)}}}
		default:
			reply["error"] = object{"code": -32601, "message": "Method not found"}
		}
		if request.ID != nil && os.Getenv("BROKEN") == "" {
			_ = out.Encode(reply)
		} else if request.ID != nil {
			os.Exit(1)
		}
	}
	if os.Getenv("STUBBORN") != "" {
		time.Sleep(time.Minute)
	}
}
