package launch

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"runtime/debug"
	"sync"

	"golang.org/x/term"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/logs"
	"github.com/mcpprep/mcpprep/internal/relay"
	"github.com/mcpprep/mcpprep/internal/server"
)

// relayGCPercent keeps a relay's heap small. By default Go lets 4 MiB of garbage gather, for each server of each client.
const relayGCPercent = 10

// Run relays between this process's stdio and the server, or with exec becomes that. It exits as a
// local server does, and so returns only an error; for a remote one it returns when the client has gone.
func (l Launcher) Run(ctx context.Context, plan Plan, args []string, exec bool) error {
	definition := plan.Entry.Definition
	if err := checkRun(plan.Entry, args, exec); err != nil {
		return err
	}
	launch, err := l.Open(ctx, plan, Options{Inherit: true, ByClient: len(args) > 0, Args: args})
	if err != nil {
		return err
	}
	defer launch.Close()
	if definition.IsRemote() {
		err := relay.Run(ctx, l.relayConfig(plan, launch))
		if _, signalled := errors.AsType[*process.ExitError](err); signalled {
			return nil
		}
		return err
	}
	_ = l.Catalog.Close()
	// At a terminal there is a person and no client, and the server may want to know.
	if exec || definition.Tools.IsZero() && (term.IsTerminal(0) || term.IsTerminal(1)) {
		return launch.Exec()
	}
	debug.SetGCPercent(relayGCPercent)
	err = relay.Run(context.WithoutCancel(ctx), l.relayConfig(plan, launch))
	launch.temporary.Remove() // an exit runs nothing that was deferred
	if err == nil {
		os.Exit(0)
	}
	if exit, exited := errors.AsType[*process.ExitError](err); exited {
		process.Exit(*exit)
	}
	return launch.cannotStart(err)
}

func checkRun(entry server.Entry, args []string, exec bool) error {
	switch definition := entry.Definition; {
	case definition.IsRemote() && len(args) > 0:
		return fault.New(fault.Invalid, "usage", "%s is a remote server, and takes no arguments", entry.Name).WithHint("Leave out what follows --.")
	case exec && definition.IsRemote():
		return fault.New(fault.Invalid, "usage", "%s is a remote server, so there is no program to become", entry.Name).WithHint("Leave out --exec.")
	case exec && !definition.Tools.IsZero():
		return fault.New(fault.Conflict, "filter-needs-relay", "%s has a tool filter, which nothing would hold under --exec", entry.Name).
			WithHint("Leave out --exec, or drop the filter with: mcpprep prepare %s --all-tools", entry.Name)
	}
	return nil
}

func (l Launcher) relayConfig(plan Plan, launch *Launch) relay.Config {
	definition := plan.Entry.Definition
	config := relay.Config{
		In: os.Stdin, Out: os.Stdout, Stderr: os.Stderr,
		Target: launch.Target, Start: launch.start, Startup: definition.StartupTimeout(), Filter: definition.Tools,
		Approved: sync.OnceValue(func() []server.Tool {
			report, _ := l.Approved(plan)
			return report.Tools
		}),
		Unapproved:  func(listed []json.RawMessage) []string { return l.Unapproved(plan, listed) },
		NewRecorder: func() *logs.Recorder { return l.Recorder(plan, "run", launch.Target) },
	}
	config.Target.Secrets = secretsOf(launch.Target) // a failed start is quoted to the model
	if definition.Start == server.OnDemand {
		config.Learned = l.learned(plan, launch)
	}
	return config
}
