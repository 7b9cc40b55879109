package launch

import (
	"context"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/mcpconn"
	"github.com/mcpprep/mcpprep/internal/mcpconn/oauth"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/sources"
)

// Logins returns where remote servers' tokens are kept.
func (l Launcher) Logins() oauth.Store { return oauth.Open(l.Home.Tokens()) }

// Login stores OAuth tokens for a remote server. That may be given by URL,
// since a server that wants a login can't be prepared, and so named, without one.
func (l Launcher) Login(ctx context.Context, server, project string, options oauth.Options) error {
	plan, err := l.remote(ctx, server, project)
	if err != nil {
		return err
	}
	target, err := l.remoteTarget(ctx, plan)
	if err != nil {
		return err
	}
	return l.Logins().Login(ctx, target, options)
}

// Logout deletes the tokens of a remote server, given by name or URL, and reports whether there were any.
func (l Launcher) Logout(ctx context.Context, server, project string) (bool, error) {
	plan, err := l.remote(ctx, server, project)
	if err != nil {
		return false, err
	}
	// A variable that only a header needs must not stand in the way.
	target := mcpconn.Target{URL: plan.Entry.Definition.URL}
	if strings.Contains(target.URL, "$") {
		if target, err = l.remoteTarget(ctx, plan); err != nil {
			return false, err
		}
	}
	return l.Logins().Logout(ctx, target.URL)
}

func (l Launcher) remoteTarget(ctx context.Context, plan Plan) (mcpconn.Target, error) {
	server, err := l.Open(ctx, plan, Options{})
	if err != nil {
		return mcpconn.Target{}, err
	}
	defer server.Close()
	return server.Target, nil
}

func (l Launcher) remote(ctx context.Context, server, project string) (plan Plan, err error) {
	plan.Project = project
	if sources.IsSpec(server) {
		plan.Entry.Definition, err = remoteAt(server)
		return plan, err
	}
	if plan.Entry, err = l.Catalog.Lookup(ctx, project, server); err != nil || plan.Entry.Definition.IsRemote() {
		return plan, err
	}
	return plan, fault.New(fault.Invalid, "not-remote", "%s runs on this machine, and has no login", server).
		WithHint("Give it its credentials as variables: mcpprep prepare %s --env NAME", server)
}

func remoteAt(address string) (server.Definition, error) {
	spec, err := sources.ParseSpec(address)
	if err != nil {
		return server.Definition{}, err
	}
	if spec.Kind != sources.Web {
		return server.Definition{}, fault.New(fault.Invalid, "not-remote", "%s is not a remote server's URL", spec).
			WithHint("Give the name or the URL of an http or sse server.")
	}
	if path, _, _ := strings.Cut(spec.Location, "?"); strings.HasSuffix(strings.TrimRight(path, "/"), "/sse") {
		return server.Definition{Kind: server.SSE, URL: spec.Location}, nil
	}
	return server.Definition{Kind: server.HTTP, URL: spec.Location}, nil
}
