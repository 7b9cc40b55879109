package runtimes

import (
	"context"
	"os"
	"strings"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/tool"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/server"
)

// fromPath takes the first of the kind's programs that is on PATH. Of container engines it prefers one that answers,
// since a client may be installed without its daemon. If none does, the first one's pull says what is wrong.
func (k *Kind) fromPath(ctx context.Context) (server.Runtime, error) {
	var paths []string
	for _, program := range k.Programs {
		if path, err := process.LookPath(program, os.Environ(), ""); err == nil {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return server.Runtime{}, k.missing("this server needs %s, which is not on PATH", strings.Join(k.Programs, " or "))
	}
	for _, path := range paths {
		if k == Container && len(paths) > 1 && engineAnswers(ctx, path) {
			return k.settle(ctx, path)
		}
	}
	return k.settle(ctx, paths[0])
}

func engineAnswers(ctx context.Context, path string) bool {
	ctx, cancel := context.WithTimeout(ctx, identifyTimeout)
	defer cancel()
	_, err := new(build.Installer).Tool(path, tool.Nowhere).Ask(ctx, "info")
	return err == nil
}
