package gateway

import (
	"context"
	"slices"
	"time"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/wait"
)

const followInterval = time.Second

// Reload moves the gateway to the current catalog and generations. Calls in
// flight finish on the old ones, and servers that didn't change keep running.
func (g *Gateway) Reload(ctx context.Context) error {
	_, err := g.reload(ctx, func(_, _ *mcpprep.Offered) bool { return true })
	return err
}

// reloadOne brings in a change to one server, and leaves the others on their generations.
func (g *Gateway) reloadOne(ctx context.Context, name string) error {
	_, err := g.reload(ctx, func(loaded, prepared *mcpprep.Offered) bool {
		return loaded != nil && loaded.State.Name == name || prepared != nil && prepared.State.Name == name
	})
	return err
}

// takeUpApprovals reads the pins again if a tool is withheld, and reports whether any have changed.
func (g *Gateway) takeUpApprovals(ctx context.Context) bool {
	g.mu.Lock()
	withholding := slices.ContainsFunc(g.servers, func(s *server) bool { return s.notes["pins"] != "" || !s.served() && s.live != nil })
	g.mu.Unlock()
	if !withholding {
		return false
	}
	moved, _ := g.reload(ctx, func(loaded, prepared *mcpprep.Offered) bool {
		return loaded != nil && prepared != nil && loaded.SameServer(prepared)
	})
	return moved
}

// reload takes each change that is chosen. One of its two sides is nil for a server that came or went.
func (g *Gateway) reload(ctx context.Context, chosen func(loaded, prepared *mcpprep.Offered) bool) (moved bool, err error) {
	g.reloading.Lock()
	defer g.reloading.Unlock()
	loaded, prepared, err := g.compare(ctx)
	if err != nil {
		return false, err
	}
	var next []*mcpprep.Offered
	for _, offered := range prepared {
		was := named(loaded, offered.State.Name)
		switch {
		case (was == nil || !was.Equal(offered)) && chosen(was, offered):
			next = append(next, offered)
		case was != nil:
			next = append(next, was)
		}
	}
	for _, was := range loaded {
		if named(prepared, was.State.Name) == nil && !chosen(was, nil) {
			next = append(next, was)
		}
	}
	if moved = !slices.Equal(loaded, next); moved {
		g.moveTo(next)
	}
	return moved, nil
}

// compare returns what the gateway has loaded, and what it would load now.
func (g *Gateway) compare(ctx context.Context) (loaded, prepared []*mcpprep.Offered, err error) {
	g.mu.Lock()
	options, loaded := g.offer, g.loaded()
	g.mu.Unlock()
	offer, err := g.manager.Offer(ctx, options)
	return loaded, offer.Servers, err
}

func (g *Gateway) loaded() (loaded []*mcpprep.Offered) {
	for _, s := range g.servers {
		loaded = append(loaded, s.offered)
	}
	return loaded
}

func named(offers []*mcpprep.Offered, name string) *mcpprep.Offered {
	if i := slices.IndexFunc(offers, func(o *mcpprep.Offered) bool { return o.State.Name == name }); i >= 0 {
		return offers[i]
	}
	return nil
}

// moveTo makes offers the selection, in one step.
func (g *Gateway) moveTo(offers []*mcpprep.Offered) {
	refusals := make([]error, len(offers))
	for i, offered := range offers {
		refusals[i] = offered.Hold(g.life)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	before, after := g.servers, make([]*server, len(offers))
	for i, offered := range offers {
		after[i] = g.serverFor(offered, refusals[i])
	}
	for _, s := range after {
		if !slices.Contains(before, s) {
			g.announceLists(s)
		}
	}
	for _, s := range before {
		if !slices.Contains(after, s) {
			g.announceLists(s)
			s.retire()
		}
	}
	g.servers = after
	g.retabulate()
	for key := range g.subscriptions {
		if s, err := g.served(key.server); err == nil {
			s.instanceFor(key.client).wakeForSubscribers()
		}
	}
}

// serverFor keeps a running server whose launch is the same, under its new pins and timeouts.
func (g *Gateway) serverFor(offered *mcpprep.Offered, refusal error) *server {
	old, _ := g.find(offered.State.Name)
	switch {
	case old != nil && old.offered == offered:
		return old
	case old != nil && old.served() && refusal == nil && old.offered.SameServer(offered):
		old.offered.Release()
		old.offered = offered
		if !old.running() {
			old.live = nil // what it listed back then says nothing against the new pins
		}
		return old
	}
	s := &server{g: g, name: offered.State.Name, offered: offered, leftOut: refusal, instances: map[*client]*instance{}, notes: map[string]string{}}
	// Disabling and enabling a server is no approval of its tools.
	if old != nil && old.offered.State.Disabled != offered.State.Disabled && old.offered.SameServer(offered) && len(old.withheldTools()) > 0 {
		s.live = old.live
	}
	if refusal != nil && (!fault.HasReason(refusal, "disabled") || len(g.offer.Names) > 0) {
		g.log.printf("%s is left out: %s", s.name, describe(refusal))
	}
	return s
}

func (g *Gateway) announceLists(s *server) {
	for _, kind := range []listKind{promptList, resourceList} {
		if s.offers(kind.capability) {
			g.announceChange(kind.changed)
		}
	}
}

// follow looks each second, which costs a row and a manifest's first line for each server.
func (g *Gateway) follow() {
	reported := ""
	for wait.For(g.life, followInterval); g.life.Err() == nil; wait.For(g.life, followInterval) {
		problem := ""
		if err := g.Reload(g.life); err != nil && g.life.Err() == nil {
			problem = describe(err)
		}
		if problem != "" && problem != reported {
			g.log.printf("can't follow the catalog, and keeps what it has: %s", problem)
		}
		reported = problem
	}
}
