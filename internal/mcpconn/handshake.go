package mcpconn

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/revision"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
)

const (
	methodInitialize  = "initialize"
	methodInitialized = "notifications/initialized"
	methodDiscover    = "server/discover"
	methodCancelled   = "notifications/cancelled"

	// Servers offer different tools to different clients, so every session declares the same.
	plainCapabilities = `"roots":{"listChanged":true},"sampling":{},"elicitation":{}`
	appsCapability    = `"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}`
	clientInfo        = `{"name":"mcpprep","version":"1"}`
)

// Info is what a server says of itself in the handshake.
type Info struct {
	Protocol     string                `json:"protocolVersion"`
	Server       server.Implementation `json:"serverInfo"`
	Capabilities json.RawMessage       `json:"capabilities"`
	Instructions string                `json:"instructions,omitempty"`
	// Apps says that the server was told of MCP Apps.
	Apps bool `json:"-"`
}

// Offers reports whether the server declared a capability, such as "tools".
func (i Info) Offers(capability string) bool {
	return rawjson.Decode[map[string]any](i.Capabilities)[capability] != nil
}

// manner is how a session is opened.
type manner struct {
	// speaks is for revision.Translate.
	speaks string
	apps   bool
}

// Opening says, for revision.Translate, what to try first. Over Streamable HTTP that is the newest
// revision: servers that keep no sessions can put a question only in that one.
func (t Target) Opening() string {
	if t.URL != "" && !t.SSE {
		return revision.Newest
	}
	return t.asBefore()
}

// asBefore takes the revision that worked before as a hint only.
func (t Target) asBefore() string {
	if t.Protocol >= revision.Stateless {
		return revision.Stateless
	}
	return ""
}

func (s *Session) handshake(ctx context.Context, how manner) error {
	err := s.initialize(ctx, how)
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	if !refused {
		return err
	}
	if refusal.Code == mcp.CodeUnsupportedProtocolVersion {
		return unsupportedProtocol(string(refusal.Data))
	}
	if refusal.Code == jsonrpc.CodeMethodNotFound {
		return fault.New(fault.Failed, "not-mcp", "the program speaks JSON-RPC but not MCP: it knew no method").
			WithHint("Check that it is an MCP server, and whether it needs an argument to act as one.")
	}
	return fault.New(fault.Failed, "handshake-refused", "the server answered %q", s.output.line(refusal.Message))
}

func (s *Session) initialize(ctx context.Context, how manner) error {
	hello := s.options.hello
	if hello == nil {
		capabilities := plainCapabilities
		if how.apps {
			capabilities += "," + appsCapability
		}
		hello = json.RawMessage(`{"protocolVersion":"` + revision.LastStateful + `","capabilities":{` + capabilities + `},"clientInfo":` + clientInfo + `}`)
	}
	result, err := s.exchange(ctx, methodInitialize, hello)
	if err != nil {
		return err
	}
	var info Info
	if json.Unmarshal(result, &info) != nil || info.Protocol == "" {
		return s.malformed(result)
	}
	if !slices.Contains(mcp.SupportedProtocolVersions(), info.Protocol) {
		return unsupportedProtocol(info.Protocol)
	}
	info.Apps = how.apps
	s.info, s.greeting = info, result
	if !s.translation.Translates() {
		s.translation.bypassed.Store(true)
	} else if s.info.Protocol = revision.Stateless; s.options.OnNotification == nil {
		return nil // all that the last step would do is subscribe to notifications
	}
	return s.write(ctx, &jsonrpc.Request{Method: methodInitialized})
}

// listsOtherThan leaves a failure to list for the caller to meet.
func (s *Session) listsOtherThan(ctx context.Context, approved string) bool {
	listed, err := s.ListTools(ctx)
	tools := make([]server.Tool, len(listed))
	for i, raw := range listed {
		tools[i], _ = server.NewTool(raw)
	}
	return err == nil && server.ToolsDigest(tools) != approved
}

func (s *Session) malformed(result json.RawMessage) error {
	return fault.New(fault.Failed, "not-mcp", "the server gave an answer that is not MCP (%s)", s.output.quote(result)).
		WithHint("Check that it is an MCP server.")
}

func unsupportedProtocol(offered string) error {
	return fault.New(fault.Failed, "unsupported-protocol", "the server offered only an unknown protocol revision (%s)", text.Line(offered, quoteWidth)).
		WithHint("Use a newer mcpprep, or another version of the server.")
}
