package launch

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"al.essio.dev/pkg/shellescape"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/secret"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/logs"
	"github.com/mcpprep/mcpprep/internal/mcpconn"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Call starts the server, calls one tool and stops it. The result may say isError.
// What the server prints goes to log, if that is set, with its secrets masked.
func (l Launcher) Call(ctx context.Context, plan Plan, tool string, arguments json.RawMessage, log io.Writer) (json.RawMessage, error) {
	name, definition := plan.Entry.Name, plan.Entry.Definition
	started, err := l.Open(ctx, plan, Options{})
	if err != nil {
		return nil, err
	}
	record := l.Recorder(plan, "call", started.Target)
	record.Client("mcpprep", "")
	starting, cancel := context.WithTimeout(ctx, definition.StartupTimeout())
	defer cancel()
	connection, err := l.connect(starting, plan, started, record, log, mcpconn.Options{})
	if err != nil {
		return nil, l.BlameDamage(ctx, plan, err)
	}
	defer connection.Close()
	listed, err := l.findTool(starting, plan, connection, tool)
	if err != nil {
		return nil, err
	}
	if !definition.Tools.Allows(tool, listed) {
		record.Call(tool, 0, logs.Denied)
		return nil, server.HiddenTool(name, tool)
	}

	calling, cancel := context.WithTimeout(ctx, definition.ToolTimeout())
	defer cancel()
	result, err := connection.CallTool(calling, tool, arguments)
	if refusal, refused := errors.AsType[*jsonrpc.Error](err); refused {
		return nil, fault.New(fault.Failed, "call-refused", "%s refused the call: %s", name, secret.Mask(refusal.Message, started.Target.Secrets)).
			WithHint("See what the tool takes with: mcpprep tools %s %s", name, shellescape.Quote(tool))
	}
	if err != nil && ctx.Err() == nil && calling.Err() != nil {
		return nil, fault.New(fault.Uncertain, "tool-timeout", "%s did not answer within %v; the call may still have had its effect", name, definition.ToolTimeout()).
			WithHint("Raise tool_timeout_sec with mcpprep configure %s.", name)
	}
	return result, err
}

// BlameDamage corrects the hint for a failed start if the server's files are no longer those that were proven.
func (l Launcher) BlameDamage(ctx context.Context, plan Plan, err error) *fault.Error {
	if plan.Manifest.Format != 0 && ctx.Err() == nil && !l.LooksIntact(ctx, plan.Manifest) {
		return fault.From(err).WithHint("Its files have changed since it was prepared. Repair them with: %s", prepareLine(plan))
	}
	if hint := l.DenialHint(plan, err.Error()); hint != "" {
		return fault.From(err).WithHint("%s", hint)
	}
	return fault.From(err)
}

// findTool returns a tool as it is listed. It names an unknown one as the caller's mistake, which servers each report in their own way.
func (l Launcher) findTool(ctx context.Context, plan Plan, connection *Connection, tool string) (json.RawMessage, error) {
	named := func(offered server.Tool) bool { return offered.Name == tool }
	report, _ := l.Approved(plan)
	if i := slices.IndexFunc(report.Tools, named); i >= 0 {
		return report.Tools[i].Raw, nil
	}
	listed, err := connection.ListTools(ctx)
	if err != nil {
		return nil, err
	}
	for _, raw := range listed {
		if offered, err := server.NewTool(raw); err == nil && named(offered) {
			return raw, nil
		}
	}
	return nil, unknownTool(plan.Entry, tool, report.Tools)
}

// unknownTool is the error for a tool that isn't among a server's.
func unknownTool(entry server.Entry, tool string, tools []server.Tool) error {
	var offered []string
	for _, listed := range entry.Definition.Tools.Apply(tools) {
		offered = append(offered, listed.Name)
	}
	return fault.New(fault.NotFound, "unknown-tool", "%s has no tool %q%s", entry.Name, tool, text.DidYouMean(tool, offered)).
		WithHint("List its tools with: mcpprep tools %s", entry.Name)
}

// Tool returns one of the tools that a plan's server listed in its probe.
func (l Launcher) Tool(plan Plan, name string) (server.Tool, error) {
	report, err := l.Approved(plan)
	if err != nil {
		return server.Tool{}, err
	}
	if i := slices.IndexFunc(report.Tools, func(tool server.Tool) bool { return tool.Name == name }); i >= 0 {
		return report.Tools[i], nil
	}
	return server.Tool{}, unknownTool(plan.Entry, name, report.Tools)
}

// CallHint returns what may explain a failed call to a plan's server, or "".
func (l Launcher) CallHint(plan Plan) string {
	skipped := l.SkippedScripts(plan.Manifest.Program)
	if len(skipped) == 0 {
		return ""
	}
	retry, _ := server.Rebuild(plan.Entry)
	return "The " + SkippedNote(skipped, retry)
}
