package probe

import (
	"context"
	"io"

	"github.com/mcpprep/mcpprep/internal/indexes"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Plan probes a plan's server, with a scratch ${data} and only the variables that it declares. inputs may be nil.
func Plan(ctx context.Context, launcher launch.Launcher, plan launch.Plan, inputs *launch.Inputs, log io.Writer) (server.Report, error) {
	return PlanWith(ctx, launcher, plan, launch.Options{Inputs: inputs}, log)
}

// PlanWith is Plan for a start with other options.
func PlanWith(ctx context.Context, launcher launch.Launcher, plan launch.Plan, options launch.Options, log io.Writer) (server.Report, error) {
	options.Scratch = true
	started, err := launcher.Open(ctx, plan, options)
	if err != nil {
		return server.Report{}, err
	}
	defer started.Close()
	config := Config{Target: started.Target, Timeout: plan.Entry.Definition.StartupTimeout()}
	config.Target.Log = log
	if proof := plan.Manifest.Proof; proof != nil {
		config.ToolsInUse = proof.ToolsDigest
	}
	config.Health = indexes.Health(plan.Entry.Definition)
	return Run(ctx, config)
}
