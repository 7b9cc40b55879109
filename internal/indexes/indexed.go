package indexes

import (
	"context"
	"os"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
)

// indexed is any server whose definition spells out its own commands.
type indexed struct{}

func (indexed) build(ctx context.Context, job Job) error {
	commands := value(job.Definition.Index)
	name, args := "build", commands.Build
	if job.Previous != "" && len(commands.Update) > 0 {
		name, args = "update", commands.Update
	}
	expanded := make([]string, len(args))
	for i, arg := range args {
		expanded[i] = job.Expand(arg)
	}
	if err := job.run(ctx, step{name, expanded}); err != nil {
		return err
	}
	files, err := os.ReadDir(job.Dir)
	if err == nil && len(files) == 0 {
		return fault.New(fault.Failed, "index-missing", "the indexer's %s step wrote nothing into ${index}", name).
			WithHint("Make index.%s write there. A server that keeps its index in the project is of kind stdio.", name)
	}
	return err
}

// serveArgs adds nothing, since the definition's args already name ${index}.
func (indexed) serveArgs(Settings, string, string) []string { return nil }

func (indexed) health(definition server.Definition) *server.Health { return definition.Health }

func (indexed) reads(Settings) Settings { return Settings{} }
