package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/logs"
	"github.com/mcpprep/mcpprep/internal/mcpconn"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Connection is a session with a served server. It writes the server's log.
type Connection struct {
	*mcpconn.Session
	launcher Launcher
	plan     Plan
	launch   *Launch
	record   *logs.Recorder
}

// connect starts or dials an open launch, which is the connection's to close from then on.
func (l Launcher) connect(ctx context.Context, plan Plan, opened *Launch, record *logs.Recorder, log io.Writer, options mcpconn.Options) (*Connection, error) {
	record.Start()
	target := opened.Target
	target.Log = io.MultiWriter(record.Stderr(), cmp.Or(log, io.Discard))
	session, err := mcpconn.Open(ctx, target, options)
	if err != nil {
		record.Exit(howEnded(err), errors.Is(ctx.Err(), context.Canceled))
		opened.Close()
		return nil, err
	}
	return &Connection{Session: session, launcher: l, plan: plan, launch: opened, record: record}, nil
}

// howEnded returns nil for a server that left with status 0, which a session counts as a failure.
func howEnded(err error) error {
	if _, failed := errors.AsType[*process.ExitError](err); !failed && fault.HasReason(err, "server-exited") {
		return nil
	}
	return err
}

// Client tells the log on whose behalf the server runs.
func (c *Connection) Client(name, version string) { c.record.Client(name, version) }

// Call is the session's, and logs a tool call.
func (c *Connection) Call(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	began := time.Now()
	result, err := c.Session.Call(ctx, method, params)
	if method == "tools/call" {
		c.recordCall(ctx, rawjson.String(rawjson.Member(params, "name")), began, result, err)
	}
	return result, err
}

// CallTool is the session's, and logs the call.
func (c *Connection) CallTool(ctx context.Context, name string, arguments json.RawMessage) (json.RawMessage, error) {
	began := time.Now()
	result, err := c.Session.CallTool(ctx, name, arguments)
	c.recordCall(ctx, name, began, result, err)
	return result, err
}

func (c *Connection) recordCall(ctx context.Context, tool string, began time.Time, result json.RawMessage, err error) {
	outcome := outcomeOf(ctx, result, err)
	c.record.Call(tool, time.Since(began), outcome)
	switch outcome {
	case logs.ToolError:
		c.record.Explain(result)
	case logs.Refused:
		c.record.Explain([]byte(err.Error()))
	}
}

func outcomeOf(ctx context.Context, result json.RawMessage, err error) logs.Outcome {
	_, refused := errors.AsType[*jsonrpc.Error](err)
	switch {
	case refused:
		return logs.Refused
	case err != nil && errors.Is(context.Cause(ctx), context.Canceled):
		return logs.Cancelled
	case err != nil:
		return logs.Lost
	case string(rawjson.Member(result, "isError")) == "true":
		return logs.ToolError
	}
	return logs.OK
}

// ToolDigests returns the digest of each tool that the server now lists, by name.
func (c *Connection) ToolDigests(ctx context.Context) (map[string]string, error) {
	listed, err := c.ListTools(ctx)
	digests := make(map[string]string, len(listed))
	for _, tool := range server.NewTools(listed) {
		digests[tool.Name] += tool.Digest // a name that is listed twice matches no approved tool
	}
	if err == nil {
		c.record.OtherTools(c.launcher.Unapproved(c.plan, listed))
	}
	return digests, err
}

// Close returns once the server and all that it started are gone.
func (c *Connection) Close() {
	failure := c.Err()
	_ = c.Session.Close()
	c.record.Exit(howEnded(failure), false)
	c.launch.Close()
}
