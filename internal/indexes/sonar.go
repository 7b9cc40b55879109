package indexes

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"

	"github.com/mcpprep/mcpprep/internal/server"
)

type sonar struct{}

func (s sonar) build(ctx context.Context, job Job) error {
	resources := cmp.Or(value(job.Settings.Resources), "none")
	steps := []step{
		{"index", s.args(job.Dir, "index", job.Project, "--resources", resources)},
		{"navigation", s.args(job.Dir, "index-navigation")},
	}
	if value(job.Settings.Resolve) {
		steps = append(steps, step{"resolve", s.args(job.Dir, "resolve")})
	}
	if model := value(job.Settings.ModelDir); model != "" {
		steps = append(steps, step{"embed", s.args(job.Dir, "embed", "--model", model, "--representation", "separate")})
	}
	if err := job.run(ctx, steps...); err != nil {
		return err
	}
	return checkRecordedRoot(ctx, job)
}

func (s sonar) serveArgs(settings Settings, dir, _ string) []string {
	if model := value(settings.ModelDir); model != "" {
		return s.args(dir, "mcp", "--model", model)
	}
	return s.args(dir, "mcp")
}

func (sonar) health(server.Definition) *server.Health {
	return &server.Health{Tool: "sonar_status", Arguments: json.RawMessage(`{}`), Root: "/root", Stale: "/index/syntax_freshness"}
}

func (sonar) reads(s Settings) Settings {
	return Settings{Resolve: s.Resolve, Resources: s.Resources, ModelDir: s.ModelDir}
}

func (sonar) args(dir string, rest ...string) []string {
	return append([]string{"--db", filepath.Join(dir, databaseFile)}, rest...)
}
