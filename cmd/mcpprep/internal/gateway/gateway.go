package gateway

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpprep/mcpprep"
)

// firstStateless is the revision from which a server can't put a question to
// its client mid-call. Nearly all servers do just that, so the gateway offers
// the revisions before it, which newer clients fall back to.
const firstStateless = "2026-07-28"

// Gateway serves a selection of servers to any number of clients.
type Gateway struct {
	manager *mcpprep.Manager
	config  Config
	project mcpprep.Project
	log     *log
	front   *mcp.Server
	// send reaches a client without the SDK's typed methods, which drop what they don't know.
	send       mcp.MethodHandler
	management []managementTool

	life     context.Context
	end      context.CancelFunc
	withdraw func()

	// reloading is held from reading the catalog until the gateway has moved to what it read.
	reloading sync.Mutex

	// mu guards what follows, and all that changes in a server, a connection or a client.
	// Nothing that can block is done under it.
	mu            sync.Mutex
	offer         mcpprep.OfferOptions
	servers       []*server
	tools         toolTable
	connections   map[*connection]bool
	clients       map[*mcp.ServerSession]*client
	subscriptions map[subscription]string // to the URI as the client wrote it
	adding        map[string]chan struct{}
	lastCallID    int64
}

// Open loads the selection, and starts no server. The gateway lasts until ctx ends or it is closed.
func Open(ctx context.Context, manager *mcpprep.Manager, config Config) (*Gateway, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	offer, err := manager.Offer(ctx, config.Offer)
	if err == nil {
		err = noneKnown(offer)
	}
	if err != nil {
		return nil, err
	}
	g := &Gateway{
		manager: manager,
		config:  config,
		// A reload must find the same project, whatever has been prepared meanwhile.
		project:       mcpprep.Project{Dir: offer.Project, None: offer.Project == ""},
		log:           &log{out: config.Log},
		offer:         config.Offer,
		connections:   map[*connection]bool{},
		clients:       map[*mcp.ServerSession]*client{},
		subscriptions: map[subscription]string{},
		adding:        map[string]chan struct{}{},
	}
	g.offer.Project = g.project
	g.life, g.end = context.WithCancel(ctx)
	g.management = g.managementTools()
	g.front = g.newFront()
	g.moveTo(offer.Servers)
	g.announce()
	if config.Follow {
		go g.follow()
	}
	return g, nil
}

// noneKnown catches a mistyped selection. One unknown name among others only leaves that one out.
func noneKnown(offer mcpprep.Offering) error {
	for _, offered := range offer.Servers {
		if offered.Entry().Revision != "" {
			return nil
		}
	}
	if len(offer.Servers) == 0 {
		return nil
	}
	return offer.Servers[0].State.Error
}

// Close returns once every server, and all that it started, is gone.
func (g *Gateway) Close() {
	g.end()
	g.mu.Lock()
	var stopping []*connection
	for c := range g.connections {
		stopping = append(stopping, c)
	}
	for _, s := range g.servers {
		s.retire()
	}
	g.mu.Unlock()
	g.withdraw()
	for _, c := range stopping {
		<-c.gone
	}
	g.log.flush()
}

func (g *Gateway) newFront() *mcp.Server {
	var revisions []string
	for _, revision := range mcp.SupportedProtocolVersions() {
		if revision < firstStateless {
			revisions = append(revisions, revision)
		}
	}
	front := mcp.NewServer(&mcp.Implementation{Name: "mcpprep", Version: mcpprep.Version()}, &mcp.ServerOptions{
		SupportedProtocolVersions: revisions,
		// Everything is declared, since a reload may bring a server that has it.
		Capabilities: &mcp.ServerCapabilities{
			Tools:       &mcp.ToolCapabilities{ListChanged: true},
			Prompts:     &mcp.PromptCapabilities{ListChanged: true},
			Resources:   &mcp.ResourceCapabilities{ListChanged: true, Subscribe: true},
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

// intercept leaves the handshake, pings and cancellation to the SDK, and answers the rest itself.
func (g *Gateway) intercept(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		session, _ := request.GetSession().(*mcp.ServerSession)
		result, err := g.answer(ctx, g.clientOf(session), request.GetParams())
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

// answer returns nil and no error for what the SDK should handle.
func (g *Gateway) answer(ctx context.Context, from *client, params mcp.Params) (json.RawMessage, error) {
	switch params := params.(type) {
	case *mcp.CallToolParamsRaw:
		return g.callTool(ctx, from, params)
	case *mcp.ListToolsParams:
		return g.listTools(ctx), nil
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
	case *mcp.SetLoggingLevelParams: //nolint:staticcheck // current in the revisions that the gateway speaks
		return g.setLogLevel(from, string(params.Level))
	case *mcp.RootsListChangedParams: //nolint:staticcheck // likewise
		g.passOnRootsChanged()
	}
	return nil, nil
}
