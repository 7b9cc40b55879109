package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/revision"
)

// newFront speaks the revisions that have sessions. A later one is translated on the way in.
func (g *Gateway) newFront() *mcp.Server {
	front := mcp.NewServer(&mcp.Implementation{Name: "mcpprep", Version: mcpprep.Version()}, &mcp.ServerOptions{
		SupportedProtocolVersions: sessionRevisions(),
		// Everything is declared, since a reload may bring a server that has it.
		Capabilities: &mcp.ServerCapabilities{
			Tools:       &mcp.ToolCapabilities{ListChanged: true},
			Prompts:     &mcp.PromptCapabilities{ListChanged: true},
			Resources:   &mcp.ResourceCapabilities{ListChanged: true, Subscribe: true},
			Extensions:  map[string]any{appsExtension: struct{}{}},
			Completions: &mcp.CompletionCapabilities{},
			Logging:     &mcp.LoggingCapabilities{}, //nolint:staticcheck // current in these revisions
		},
	})
	front.AddSendingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		g.send = next
		return next
	})
	front.AddReceivingMiddleware(g.intercept)
	return front
}

func sessionRevisions() []string {
	return slices.DeleteFunc(slices.Clone(mcp.SupportedProtocolVersions()), func(known string) bool { return known >= revision.Stateless })
}

// intercept leaves the handshake, pings and cancellation to the SDK, and answers the rest itself.
func (g *Gateway) intercept(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		session, _ := request.GetSession().(*mcp.ServerSession)
		if strings.HasSuffix(method, "/list") && cursorOf(request.GetParams()) != "" {
			return nil, protocolError(fault.New(fault.Invalid, "invalid-cursor", "the gateway's lists are whole, so it gave out no cursor"))
		}
		result, err := g.serveRequest(ctx, g.clientOf(session), request)
		if err != nil {
			return nil, protocolError(err)
		}
		if result != nil {
			return &rawResult{raw: result}, nil
		}
		answer, err := next(ctx, method, request)
		if greeting, ok := answer.(*mcp.InitializeResult); ok && err == nil {
			greeting.Instructions = g.instructions()
		}
		return answer, err
	}
}

// serveRequest answers for as long as the client stays, and within its budget.
func (g *Gateway) serveRequest(ctx context.Context, from *client, request mcp.Request) (json.RawMessage, error) {
	working, stop := context.WithCancel(context.WithValue(ctx, streamKey{}, g.streamOf(request)))
	defer stop()
	defer context.AfterFunc(from.life, stop)()
	result, err := g.answer(working, from, request.GetParams())
	if err != nil {
		return nil, err
	}
	if err := from.budget.charge(ctx, len(result)); err != nil {
		if _, isTool := request.GetParams().(*mcp.CallToolParamsRaw); isTool {
			return asToolResult(nil, err)
		}
		return nil, err
	}
	return result, nil
}

// answer returns nil and no error for what the SDK should handle.
func (g *Gateway) answer(ctx context.Context, from *client, params mcp.Params) (json.RawMessage, error) {
	switch params := params.(type) {
	case *mcp.CallToolParamsRaw:
		return g.callTool(ctx, from, params)
	case *mcp.ListToolsParams:
		return g.listTools(ctx, from), nil
	case *mcp.ListPromptsParams:
		return g.listPrompts(ctx, from), nil
	case *mcp.GetPromptParams:
		return g.getPrompt(ctx, from, params)
	case *mcp.CompleteParams:
		return g.complete(ctx, from, params)
	case *mcp.ListResourcesParams:
		return g.listResources(ctx, from, resourceList), nil
	case *mcp.ListResourceTemplatesParams:
		return g.listResources(ctx, from, templateList), nil
	case *mcp.ReadResourceParams:
		return g.readResource(ctx, from, params)
	case *mcp.SubscribeParams:
		return g.subscribe(ctx, from, params.URI)
	case *mcp.UnsubscribeParams:
		return g.unsubscribe(ctx, from, params.URI)
	case *mcp.SubscriptionsListenParams:
		// The SDK would take it in any revision, and never answer.
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "subscriptions/listen needs revision " + revision.Stateless}
	case *mcp.SetLoggingLevelParams: //nolint:staticcheck // current in the revisions that the gateway speaks
		return g.setLogLevel(from, string(params.Level))
	case *mcp.RootsListChangedParams: //nolint:staticcheck // likewise
		from.passOnRootsChanged()
	}
	return nil, nil
}

// cursorOf returns the cursor in a request for a list.
func cursorOf(params mcp.Params) string {
	return rawjson.String(rawjson.Member(encode(params), "cursor"))
}

// instructions gathers what the servers told their probes.
func (g *Gateway) instructions() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.config.Search {
		return g.searchInstructions()
	}
	sections := []string{"This gateway serves several MCP servers. mcp_list shows them, and says what is left out."}
	for _, s := range g.servers {
		if own := strings.TrimSpace(s.offered.Report.Instructions); s.served() && own != "" {
			sections = append(sections, fmt.Sprintf("<server name=%q>\n%s\n</server>", s.name, own))
		}
	}
	return strings.Join(sections, "\n\n")
}
