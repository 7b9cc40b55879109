package probe

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/secret"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/mcpconn"
	"github.com/mcpprep/mcpprep/internal/server"
)

type toolResult struct {
	IsError    bool            `json:"isError"`
	Structured json.RawMessage `json:"structuredContent"`
	Content    []struct {
		Type string `json:"type"`
		Text string `json:"text"`
	} `json:"content"`
}

func (r toolResult) firstText() string {
	for _, block := range r.Content {
		if block.Type == "text" {
			return block.Text
		}
	}
	return ""
}

func checkHealth(ctx context.Context, h server.Health, session *mcpconn.Session, secrets []string) (json.RawMessage, error) {
	failed := func(words string) error {
		return fault.New(fault.Failed, "health-failed", "the health call to %q failed\n%s", h.Tool, text.Line(secret.Mask(words, secrets), 300)).
			WithHint("Check the server's variables, and the tool and arguments in its health field.")
	}
	raw, err := session.CallTool(ctx, h.Tool, h.Arguments)
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return nil, failed(refusal.Message)
	}
	if err != nil {
		return nil, err
	}
	var result toolResult
	switch err := json.Unmarshal(raw, &result); {
	case err != nil:
		return nil, failed("its answer is no tool result")
	case result.IsError:
		return nil, failed(result.firstText())
	case result.Structured != nil && string(result.Structured) != "null":
		return result.Structured, nil
	case json.Valid([]byte(result.firstText())):
		return json.RawMessage(result.firstText()), nil
	}
	return json.Marshal(result.firstText())
}
