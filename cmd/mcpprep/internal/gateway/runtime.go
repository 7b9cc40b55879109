package gateway

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/fault"
)

// announce lets `mcpprep runtime` find the gateway. Without that, as in a read-only home, it still serves.
func (g *Gateway) announce() {
	var err error
	if g.withdraw, err = g.manager.AnnounceGateway(g.life, g); err != nil {
		g.log.printf("`mcpprep runtime` can't reach this gateway: %v", err)
		g.withdraw = func() {}
	}
}

// Status says what the gateway has loaded, as against what is prepared.
func (g *Gateway) Status(ctx context.Context) mcpprep.RuntimeStatus {
	_, prepared, err := g.compare(ctx)
	g.mu.Lock()
	defer g.mu.Unlock()
	status := mcpprep.RuntimeStatus{Project: g.project.Dir, SelectionDigest: mcpprep.SelectionDigest(g.loaded())}
	if err == nil {
		status.PreparedDigest = mcpprep.SelectionDigest(prepared)
	}
	for _, s := range g.servers {
		connection := s.status()
		connection.Outdated = err == nil && s.outdated(prepared)
		status.Connections = append(status.Connections, connection)
	}
	return status
}

func (s *server) outdated(prepared []*mcpprep.Offered) bool {
	now := named(prepared, s.name)
	return now == nil || !now.Equal(s.offered)
}

func (s *server) status() mcpprep.RuntimeConnection {
	state := s.offered.State
	status := mcpprep.RuntimeConnection{
		Name: s.name, State: mcpprep.Disconnected, Version: state.Version, Revision: state.Revision,
		Generation: state.Generation, IndexGeneration: state.IndexGeneration, Warnings: []string{},
	}
	if s.leftOut != nil {
		status.Error = fault.From(s.leftOut)
	}
	// The state is that of the process that is doing best.
	order := []mcpprep.ConnectionState{mcpprep.Disconnected, mcpprep.ConnectionFailed, mcpprep.Connecting, mcpprep.Connected}
	for _, i := range s.instances {
		if state, failure := i.state(); slices.Index(order, state) > slices.Index(order, status.State) {
			status.State, status.Error = state, failure
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(s.notes)) {
		status.Warnings = append(status.Warnings, s.notes[topic])
	}
	return status
}

func (i *instance) state() (mcpprep.ConnectionState, *fault.Error) {
	switch {
	case i.current != nil && i.current.live == nil:
		return mcpprep.Connecting, nil
	case i.current != nil && i.current.unreached != nil:
		return mcpprep.ConnectionFailed, fault.From(i.current.unreached)
	case i.current != nil:
		return mcpprep.Connected, nil
	case i.failure != nil:
		return mcpprep.ConnectionFailed, fault.From(i.failure)
	}
	return mcpprep.Disconnected, nil
}

// Reconnect starts a server afresh from the generations that it has, or with ""
// every one that is running or has failed. Calls in flight finish first.
func (g *Gateway) Reconnect(ctx context.Context, name string, expect func(selectionDigest string) error) error {
	calls, err := g.restart(ctx, name, expect)
	for _, call := range calls {
		_, failure := call.depart("", func() {})
		call.finish(false)
		g.stopIfUnreachable(call.connection.instance)
		err = errors.Join(err, failure)
	}
	return err
}

// stopIfUnreachable stops a process that was started as a trial, and that no HTTP client would ever be given.
func (g *Gateway) stopIfUnreachable(i *instance) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if i.owner == nil && g.web.Address != "" && !i.server.shared() {
		i.stop()
		delete(i.server.instances, nil)
	}
}

// restart returns a call that waits on each new connection, and sends nothing.
func (g *Gateway) restart(ctx context.Context, name string, expect func(string) error) (calls []*call, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := expect(mcpprep.SelectionDigest(g.loaded())); err != nil {
		return nil, err
	}
	if name != "" {
		if _, err := g.served(name); err != nil {
			return nil, err
		}
	}
	for _, s := range g.servers {
		if name != "" && s.name != name {
			continue
		}
		started := slices.DeleteFunc(slices.Collect(maps.Values(s.instances)), func(i *instance) bool { return i.current == nil && i.failure == nil })
		if len(started) == 0 && name != "" {
			started = append(started, s.instanceFor(nil))
		}
		for _, i := range started {
			i.replace("was restarted by `mcpprep runtime reconnect`")
			i.forgive()
			call, failure := i.enlist(ctx, nil)
			if err = errors.Join(err, failure); failure == nil {
				calls = append(calls, call)
			}
		}
	}
	return calls, err
}
