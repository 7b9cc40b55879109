// Command mcpprep prepares MCP servers ahead of time, and starts them.
package main

import (
	"context"
	"os"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/cmd/mcpprep/internal/cli"
)

func main() {
	mcpprep.WorkerMain()
	os.Exit(cli.Run(context.Background(), os.Args[1:]))
}
