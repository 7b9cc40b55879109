package probe

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/mcpconn"
	"github.com/mcpprep/mcpprep/internal/server"
)

const (
	defaultTimeout = time.Minute
	maxBytes       = 64 << 20
)

// Config describes one probe.
type Config struct {
	Target mcpconn.Target
	// Timeout bounds the whole probe. Zero means a minute.
	Timeout time.Duration
	Health  *server.Health
	// ToolsInUse is the Digest of tools that an earlier probe passed. They pass again, so that their server can be repaired.
	ToolsInUse string
}

// Run probes a server. When it returns, nothing of that server is left running.
func Run(ctx context.Context, config Config) (server.Report, error) {
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	bounded, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	report, err := observe(bounded, config)
	switch {
	case err == nil:
		return withoutSecrets(report, config.Target.Secrets), nil
	case ctx.Err() != nil:
		return server.Report{}, context.Cause(ctx)
	}
	return server.Report{}, asProbeFailure(err)
}

func observe(ctx context.Context, config Config) (server.Report, error) {
	session, err := mcpconn.Open(ctx, config.Target, mcpconn.Options{MaxBytes: maxBytes, Timeout: config.Timeout})
	if err != nil {
		return server.Report{}, err
	}
	defer session.Close()
	info := session.Info()
	report := server.Report{Protocol: info.Protocol, Server: info.Server, Capabilities: info.Capabilities, Instructions: info.Instructions, Apps: info.Apps}
	listed, err := session.ListTools(ctx)
	if err != nil {
		return server.Report{}, err
	}
	if report.Tools, report.Warnings, err = judge(listed, config.ToolsInUse); err != nil {
		return server.Report{}, err
	}
	if config.Health != nil {
		if report.Health, err = checkHealth(ctx, *config.Health, session, config.Target.Secrets); err != nil {
			return server.Report{}, err
		}
	}
	if report.Noise = session.Noise(); report.Noise != "" {
		report.Warnings = append(report.Warnings, report.NoiseWarning())
	}
	return report, nil
}

// asProbeFailure tells a probe's failures from those of a later call: server-exited becomes probe-exited.
func asProbeFailure(err error) error {
	failure := fault.From(err)
	if kind, ok := strings.CutPrefix(failure.Reason, "server-"); ok {
		failure.Reason = "probe-" + kind
	}
	if errors.Is(err, context.DeadlineExceeded) {
		failure.Hint = "If it is only slow, allow more with --startup-timeout. If it waits for something else, check the arguments that make it speak MCP."
	}
	return failure
}
