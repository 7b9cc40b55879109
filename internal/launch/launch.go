package launch

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"runtime"
	"slices"

	"github.com/mcpprep/mcpprep/generations"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/filelock"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/base/scratch"
	"github.com/mcpprep/mcpprep/internal/base/secret"
	"github.com/mcpprep/mcpprep/internal/clients"
	"github.com/mcpprep/mcpprep/internal/confine"
	"github.com/mcpprep/mcpprep/internal/indexes"
	"github.com/mcpprep/mcpprep/internal/mcpconn"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Copies returns where the working copies of indexes are kept.
func (l Launcher) Copies() indexes.Copies { return indexes.Copies(l.Home.Copies()) }

// Options adapts a launch to its purpose.
type Options struct {
	// Inherit says that a client started this process for this one server, and so chose its whole environment.
	Inherit bool
	// ByClient says that Args are those that an adopted server's entry keeps.
	ByClient bool
	// Args go after the definition's.
	Args []string
	// Scratch makes ${data} a directory that lasts until Close, so that a probe can't touch the real one.
	Scratch bool
	// Data, with Scratch, is a directory of the caller's to use instead of an empty one.
	Data string
	// Confine limits a local server further. With Files, any server is confined, has no sockets, and can only read what it is granted.
	Confine confine.Policy
	// Building is the staged index that ${index} means. The command is then the indexer's, not the server's.
	Building string
	// Inputs, if set, saves reading them again.
	Inputs *Inputs
}

// Launch is a server ready to start. It holds secret values and leases until it is closed.
type Launch struct {
	// Target says how to start or reach the server.
	Target mcpconn.Target

	name    string
	lookup  lookup
	leases  []*generations.Lease
	index   *indexes.WorkingCopy
	scratch *scratch.Dir
	// command is the target's without the step that applies policy, for starts that apply it themselves.
	command   process.Command
	policy    confine.Policy
	temporary *scratch.Dir
	// running marks the data as in use.
	running *os.File
}

// Open reads what the server needs, and keeps its generations from being collected.
func (l Launcher) Open(ctx context.Context, plan Plan, options Options) (*Launch, error) {
	shown := clients.AsShown(l.Store.Home(), plan.Entry, plan.Project, options.Inherit)
	if shown.Command != plan.Entry.Definition.Command {
		plan.Manifest.Entry.Command = "" // it is another checkout's
	}
	plan.Entry.Definition = shown
	if options.Inputs == nil {
		inputs, err := l.readInputs(ctx, plan, options)
		if err != nil {
			return nil, err
		}
		options.Inputs = &inputs
		_ = l.ClaimSecretsFrom(ctx, plan.Entry, server.Registry{}, false) // the disk may be read-only
	}
	options.Confine = l.withQuarantine(plan, options.Confine)
	launch := &Launch{name: plan.Entry.Name}
	places, err := l.takePlaces(ctx, launch, plan, options)
	if err == nil {
		err = l.setTarget(launch, withKept(plan, options.Inputs.kept), places, options)
	}
	if err != nil {
		launch.Close()
		return nil, err
	}
	return launch, nil
}

// takePlaces takes the leases and the index's working copy, and returns the directories that the server will see.
func (l Launcher) takePlaces(ctx context.Context, launch *Launch, plan Plan, options Options) (places, error) {
	places := l.places(plan)
	for _, id := range plan.Manifest.Generations() {
		lease, err := l.Store.Lease(ctx, id)
		if err != nil {
			return places, err
		}
		launch.leases = append(launch.leases, lease)
		if !options.Scratch {
			lease.MarkUsed()
		}
	}
	var err error
	if places.data, err = l.takeData(ctx, launch, plan.Entry, options); err != nil {
		return places, err
	}
	if options.Building != "" {
		places.index = options.Building
	} else if plan.Manifest.Index != nil {
		if launch.index, err = l.Copies().Checkout(ctx, plan.Entry.Name, plan.Project, places.index); err != nil {
			return places, err
		}
		places.index = launch.index.Dir
	}
	return places, nil
}

func (l Launcher) setTarget(launch *Launch, plan Plan, places places, options Options) error {
	definition, inputs := plan.Entry.Definition, options.Inputs
	env := inherited(definition, options)
	for _, name := range slices.Sorted(maps.Keys(inputs.variables)) {
		env = process.Setenv(env, name, inputs.variables[name])
	}
	line, err := l.compose(plan, places, env, inputs.variables, options)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(line.Env)) {
		env = process.Setenv(env, name, line.Env[name])
	}
	launch.lookup = line.lookup
	launch.Target = mcpconn.Target{Name: plan.Entry.Name, Secrets: inputs.secrets}
	if proof := plan.Manifest.Proof; proof != nil {
		launch.Target.Protocol = proof.Protocol
		if !proof.Apps {
			launch.Target.Approved = proof.ToolsDigest
		}
	}
	if definition.IsRemote() {
		launch.Target.URL, launch.Target.Headers, launch.Target.SSE = line.URL, line.Headers, definition.Kind == server.SSE
		launch.Target.Token = l.Logins().Token(line.URL)
		return nil
	}
	if line.Cwd != "" {
		// Starting there would fail as if the program were missing.
		if _, err := os.Stat(line.Cwd + "/."); err != nil {
			return fault.New(fault.Failed, "start-failed", "%s can't start in %s: %v", plan.Entry.Name, secret.Mask(line.Cwd, inputs.secrets), errors.Unwrap(err)).
				WithHint("Create that directory, or correct cwd with mcpprep configure %s.", plan.Entry.Name)
		}
	}
	if options.Building == "" {
		line.Args = slices.Concat(line.Args, inputs.args, options.Args)
	}
	return l.setCommand(launch, plan, places, options, process.Command{Path: line.Command, Args: line.Args, Env: env, Dir: line.Cwd})
}

// Expand fills in text as the server's own arguments were.
func (l *Launch) Expand(text string) (string, error) { return server.Expand(text, l.lookup) }

// Exec replaces this process with the server. It returns only an error.
func (l *Launch) Exec() error {
	command := l.command
	path, err := process.LookPath(command.Path, command.Env, command.Dir)
	if err == nil && command.Dir != "" {
		err = os.Chdir(command.Dir)
	}
	if err = errors.Join(err, l.shareLocks()); err == nil {
		err = &fs.PathError{Op: "exec", Path: path, Err: l.policy.Exec(append([]string{path}, command.Args...), command.Env)}
	}
	runtime.KeepAlive(l) // a collected file is closed, and its lock let go
	return l.cannotStart(err)
}

// start starts the server as a relay's child.
func (l *Launch) start(files []*os.File) (*process.Tied, error) {
	if err := l.shareLocks(); err != nil {
		return nil, err
	}
	return l.policy.StartTied(l.command, files)
}

// shareLocks lets the server inherit the locks, so that they last as long as anything that it starts.
func (l *Launch) shareLocks() (err error) {
	for _, lease := range l.leases {
		err = errors.Join(err, lease.KeepAcrossExec())
	}
	if l.running != nil {
		err = errors.Join(err, filelock.KeepAcrossExec(l.running))
	}
	if l.temporary != nil {
		err = errors.Join(err, l.temporary.KeepAcrossExec())
	}
	if l.index != nil {
		err = errors.Join(err, l.index.KeepAcrossExec())
	}
	return err
}

func (l *Launch) cannotStart(err error) error {
	return fault.New(fault.Failed, "start-failed", "%s can't start: %v", l.name, err).
		WithHint("Find out why with: mcpprep prepare %s", l.name)
}

// Close releases the leases and the working copy, and removes a scratch ${data} and TMPDIR.
func (l *Launch) Close() {
	l.scratch.Remove()
	l.temporary.Remove()
	_ = l.running.Close()
	for _, lease := range l.leases {
		lease.Release()
	}
	if l.index != nil {
		_ = l.index.Close()
	}
}
