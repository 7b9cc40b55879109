package mcpconn

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
)

const (
	maxTools     = 10_000
	maxPages     = 10_000
	maxListBytes = 64 << 20
)

// CallTool calls one tool and returns the MCP result, which may say isError.
func (s *Session) CallTool(ctx context.Context, name string, arguments json.RawMessage) (json.RawMessage, error) {
	if len(arguments) == 0 {
		arguments = json.RawMessage("{}")
	}
	params, err := json.Marshal(object{"name": rawjson.Must(name), "arguments": arguments})
	if err != nil {
		return nil, fault.New(fault.Invalid, "invalid-json", "the arguments are not JSON: %w", err)
	}
	return s.Call(ctx, "tools/call", params)
}

// ListTools returns the tools of every page, each as the server wrote it. Like
// any client, it doesn't ask a server that declares no tools.
func (s *Session) ListTools(ctx context.Context) ([]json.RawMessage, error) {
	if !s.info.Offers("tools") {
		return nil, nil
	}
	var earlier spool
	defer earlier.close()
	count, size, seen := 0, 0, map[string]bool{}
	for cursor := ""; ; {
		page, next, err := s.toolPage(ctx, cursor)
		if err != nil {
			return nil, err
		}
		var listed []json.RawMessage
		for tool := range rawjson.Elements(page) {
			if count++; count > maxTools {
				return nil, endlessList("has more than 10,000 tools")
			}
			listed = append(listed, tool)
		}
		cursor, size = next, size+len(page)
		key := digest.Bytes([]byte(cursor))
		switch {
		case size > maxListBytes:
			return nil, endlessList("is larger than 64 MiB")
		case cursor == "":
			tools, err := earlier.all()
			return append(tools, listed...), err
		case seen[key]:
			return nil, endlessList("never ends: it repeats a page's cursor")
		case len(seen)+1 == maxPages:
			return nil, endlessList("has more than 10,000 pages")
		}
		seen[key] = true
		for _, tool := range listed {
			if err := earlier.add(tool); err != nil {
				return nil, err
			}
		}
	}
}

func endlessList(what string) error {
	return fault.New(fault.Failed, "server-limit", "the server's tool list %s", what).
		WithHint("Try another version of the server, or an option that offers fewer tools.")
}

func (s *Session) toolPage(ctx context.Context, cursor string) (tools json.RawMessage, nextCursor string, err error) {
	params := object{}
	if cursor != "" {
		params["cursor"] = rawjson.Must(cursor)
	}
	result, err := s.Call(ctx, "tools/list", rawjson.Must(params))
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
		if refusal.Code == jsonrpc.CodeMethodNotFound && cursor == "" {
			return nil, "", nil
		}
		err := fault.New(fault.Failed, "list-failed", "the server answered %q", s.output.line(refusal.Message))
		return nil, "", s.output.explain(err, "to tools/list")
	}
	if err != nil {
		return nil, "", err
	}
	members := rawjson.Members(result, "tools", "nextCursor")
	if !bytes.HasPrefix(members["tools"], []byte("[")) {
		return nil, "", fault.New(fault.Failed, "invalid-tools", "the answer to tools/list is no list of tools: %s", s.output.quote(result)).
			WithHint("Try another version of the server.")
	}
	return members["tools"], rawjson.String(members["nextCursor"]), nil
}
