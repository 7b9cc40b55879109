package python

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/mcpprep/mcpprep/installations/internal/tool"
	"github.com/mcpprep/mcpprep/internal/base/scratch"
	"github.com/mcpprep/mcpprep/internal/server"
)

// splitClient is a client in quarantine. Even a wheel runs code, by a .pth file, whenever its environment's
// Python starts. So all that touches the environment happens in the box, and only fetching wheels outside.
type splitClient struct {
	pythonClient
	// fetcher has the user's logins and cache, builds nothing, and has an environment that stays empty.
	fetcher     pythonClient
	allowBuilds bool
}

func (c splitClient) resolve(ctx context.Context, requirements, constraints string) (pythonLock, string, error) {
	lock, warning, err := c.fetcher.resolve(ctx, requirements, constraints)
	if c.allowBuilds && tool.Refused(err) {
		return c.pythonClient.resolve(ctx, requirements, constraints)
	}
	return lock, warning, err
}

func (c splitClient) download(ctx context.Context, lock, dir string) error {
	return c.fetcher.download(ctx, lock, dir)
}

// enterBox splits the client, and moves the files that both halves read to where the box can't write.
func (v *venv) enterBox(ctx context.Context) (leave func(), err error) {
	outside, err := scratch.New("fetch")
	if err != nil {
		return nil, err
	}
	wheelsOnly := v.Recipe
	wheelsOnly.AllowScripts = false
	fetcher, err := newClient(ctx, v.Installer, wheelsOnly, v.Runtime.Path)
	if err == nil {
		fetcher, err = fetcher.createVenv(ctx, outside.Path)
	}
	registry := v.Installer.Registry
	if err == nil && registry.IsZero() {
		registry, err = fetcher.indexes(ctx)
	}
	if err != nil {
		outside.Remove()
		return nil, tool.Explain(err, "could not create a virtual environment", noVenv)
	}
	v.scratch, v.built = filepath.Join(outside.Path, "scratch"), filepath.Join(v.Box.Scratch, "built")
	v.LetRead(v.scratch)
	for _, place := range append([]string{registry.URL}, registry.Links...) {
		v.LetRead(strings.TrimPrefix(place, "file://"))
	}
	switch client := v.client.(type) {
	case uvClient:
		v.LetRead(client.uv.Path)
		client.uv = client.uv.In(v.Box)
		v.client = client
	case pipClient:
		client.python = client.python.In(v.Box)
		v.client = client
	}
	v.client = splitClient{v.client.pointedAt(registry.WithoutLogins(), server.Registry{URL: registry.URL}), fetcher, v.Recipe.AllowScripts}
	return outside.Remove, nil
}
