package gateway

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpprep/mcpprep"
)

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

	// web is set before the first HTTP request, and is zero on stdio.
	web HTTPConfig
	// streams holds the contexts of the open HTTP requests.
	streams sync.Map
	// unnamedBudget is for all the requests that belong to no known client.
	unnamedBudget budget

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
	clients       map[string]*client      // by id
	subscriptions map[subscription]string // to the URI as the client wrote it
	adding        map[string]chan struct{}
	losses        map[use]string // to why the process was stopped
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
		clients:       map[string]*client{},
		subscriptions: map[subscription]string{},
		losses:        map[use]string{},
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
	isKnown := func(offered *mcpprep.Offered) bool { return offered.Entry().Revision != "" }
	if len(offer.Servers) == 0 || slices.ContainsFunc(offer.Servers, isKnown) {
		return nil
	}
	return offer.Servers[0].State.Error
}

// Close returns once every server, and all that it started, is gone.
func (g *Gateway) Close() {
	g.end()
	g.mu.Lock()
	stopping := slices.Collect(maps.Keys(g.connections))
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
