package indexes

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/filelock"
	"github.com/mcpprep/mcpprep/internal/server"
)

// modelMarker lies in a model's directory once its installation has finished.
const modelMarker = ".mcpprep-installed"

type lore struct{}

func (l lore) build(ctx context.Context, job Job) error {
	model := l.modelDir(job.Settings, job.Home)
	if value(job.Settings.InstallModel) {
		if err := l.installModel(ctx, job, model); err != nil {
			return err
		}
	}
	err := job.run(ctx,
		step{"index", l.args(job.Dir, model, "index", job.Project, "--json")},
		step{"check", l.args(job.Dir, model, "status", "--check", "--json")})
	if err == nil {
		return checkRecordedRoot(ctx, job)
	}
	if files, _ := os.ReadDir(model); len(files) == 0 && fault.HasReason(err, reasonFailed) {
		return fault.From(err).WithHint("%s holds no model. Add --install-model, or name one with --model-dir.", model)
	}
	return err
}

// installModel installs once, however many jobs ask at the same time.
func (l lore) installModel(ctx context.Context, job Job, model string) error {
	lockPath := filepath.Join(job.Home, "locks", "model-"+shortDigest(model))
	lock, err := filelock.Wait(ctx, lockPath, filelock.Exclusive)
	if err != nil {
		return err
	}
	defer lock.Close()
	marker := filepath.Join(model, modelMarker)
	if _, err := os.Stat(marker); err == nil {
		fmt.Fprintf(job.Log, "the model in %s is already installed\n", model)
		return nil
	}
	if err := job.run(ctx, step{"model", l.args(job.Dir, model, "model", "install")}); err != nil {
		return err
	}
	return atomicfile.Write(marker, nil, 0o600)
}

func (l lore) serveArgs(settings Settings, dir, home string) []string {
	args := l.args(dir, l.modelDir(settings, home), "mcp")
	if usage := value(settings.UsageConfig); usage != "" {
		args = append(args, "--usage-config", usage)
	}
	return args
}

func (lore) health(server.Definition) *server.Health {
	return &server.Health{Tool: "lore_status", Arguments: json.RawMessage(`{"check":true}`), Root: "/root", Stale: "/needs_reindex"}
}

func (lore) reads(s Settings) Settings {
	return Settings{ModelDir: s.ModelDir, UsageConfig: s.UsageConfig, InstallModel: s.InstallModel}
}

func (lore) modelDir(settings Settings, home string) string {
	return cmp.Or(value(settings.ModelDir), filepath.Join(home, "models", "lore"))
}

func (lore) args(dir, model string, rest ...string) []string {
	return append([]string{"--index-dir", dir, "--model-dir", model}, rest...)
}
