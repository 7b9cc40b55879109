package launch

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/base/secret"
	"github.com/mcpprep/mcpprep/internal/clients"
	"github.com/mcpprep/mcpprep/internal/secrets"
	"github.com/mcpprep/mcpprep/internal/server"
)

const maxValueBytes = 1 << 20

// variables holds the values that are read at launch. They are treated as secret, whatever their names.
type variables map[string]string

// secrets returns the values that must be masked in anything kept or shown.
func (v variables) secrets() []string {
	var values []string
	for name, value := range v {
		// Hiding a switch would hide nothing, and garble every log that holds the word.
		if value != "true" && value != "false" {
			values = append(values, value)
		}
		values = append(values, secret.InEnvironment([]string{name + "=" + value})...)
	}
	return values
}

// Inputs is all that a launch reads besides its plan.
type Inputs struct {
	variables variables
	// kept names the variables that come from the secret store.
	kept []string
	// args stay in an adopted server's entry, because they hold a secret or a client's own variable.
	args    []string
	secrets []string
}

// Has reports whether a variable got a value.
func (i Inputs) Has(name string) bool { return i.variables[name] != "" }

// ReadInputs reads a server's variables, and names any required one that is missing. Each comes from the first
// of these that has it: the secret store, an entry that was moved to the gateway, the environment, env_file, env_from, the client's entry.
// An adopted entry's env_file goes before the environment.
func (l Launcher) ReadInputs(ctx context.Context, plan Plan) (Inputs, error) {
	return l.readInputs(ctx, plan, Options{})
}

// readInputs leaves the client's file alone when that client is the caller and has passed everything.
func (l Launcher) readInputs(ctx context.Context, plan Plan, options Options) (Inputs, error) {
	definition := plan.Entry.Definition
	kept, err := l.keptFor(plan)
	if err != nil {
		return Inputs{}, err
	}
	var supplied clients.Supplied
	var isMoved bool
	if !options.Inherit { // A client that runs the server by itself has an entry of its own.
		supplied, isMoved = clients.Moved(l.Home.Dir, plan.Entry, PackageOf(plan.Entry), plan.Project)
	}
	values, err := l.readVariables(ctx, plan, kept, l.aheadOfEnvironment(plan, supplied.Env, options))
	if err != nil {
		return Inputs{}, err
	}
	if options.Inherit && (len(values.missing(definition)) > 0 || values.needClient(definition, options.ByClient)) {
		supplied, isMoved = clients.Moved(l.Home.Dir, plan.Entry, PackageOf(plan.Entry), plan.Project)
	}
	if !isMoved && values.needClient(definition, options.ByClient) {
		if supplied, err = supply(plan); err != nil {
			return Inputs{}, err
		}
	}
	values.addClient(definition, supplied.Env)
	inputs := Inputs{variables: values, kept: slices.Sorted(maps.Keys(kept.Secrets)), secrets: append(supplied.Secrets, values.secrets()...)}
	standsIn := isMoved && !options.Inherit
	if standsIn || !options.ByClient && definition.EnvClient != nil && definition.EnvClient.Args {
		inputs.args = supplied.Args
	}
	for name, value := range supplied.Env {
		if _, isSetting := definition.Env[name]; standsIn && !isSetting && values[name] == "" {
			values[name] = value // the client passed it, declared or not
		}
	}
	if missing := values.missing(definition); len(missing) > 0 {
		return inputs, missingError(plan, missing)
	}
	return inputs, nil
}

func supply(plan Plan) (clients.Supplied, error) {
	at, err := plan.Entry.Definition.EnvClient.In(plan.Entry.Scope)
	if err != nil {
		return clients.Supplied{}, err
	}
	return clients.Supply(at, plan.Project)
}

func (l Launcher) readFiled(plan Plan) (variables, error) {
	if plan.Entry.Definition.EnvFile == "" {
		return variables{}, nil
	}
	path, err := server.Expand(plan.Entry.Definition.EnvFile, l.places(plan).lookup)
	if err != nil {
		return nil, err
	}
	return readEnvFile(path)
}

func (l Launcher) readVariables(ctx context.Context, plan Plan, kept secrets.Record, ahead variables) (variables, error) {
	definition := plan.Entry.Definition
	values, err := l.readFiled(plan)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Concat(declared(definition), slices.Collect(maps.Keys(values))) {
		if value, isAhead := ahead[name]; isAhead {
			values[name] = value
		} else if value := os.Getenv(name); value != "" {
			values[name] = value
		}
	}
	commands := map[string]process.Command{}
	for name, argv := range definition.EnvFrom {
		commands[name] = process.Command{Path: argv[0], Args: argv[1:], Env: withPath(os.Getenv("PATH"), kept.Path)}
	}
	for name, stored := range kept.Secrets {
		if values[name] = stored.Value; stored.Command != "" {
			command := process.Command{Path: "/bin/sh", Args: []string{"-c", stored.Command}, Env: withPath(stored.Path, os.Getenv("PATH"))}
			if _, err := os.Stat(stored.Dir); err == nil {
				command.Dir = stored.Dir
			}
			commands[name] = command
		}
	}
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		if values[name] != "" {
			continue
		}
		value, err := runForValue(ctx, name, commands[name], definition.StartupTimeout())
		if err == nil {
			values[name] = value
		} else if _, isKept := kept.Secrets[name]; isKept || !slices.Contains(definition.OptionalEnvVars, name) {
			return nil, err
		}
	}
	return values, nil
}

// withPath returns this process's environment with a PATH made of several. An empty one would mean the working directory.
func withPath(paths ...string) []string {
	paths = slices.DeleteFunc(append(paths, desktopPath), func(path string) bool { return path == "" })
	return process.Setenv(os.Environ(), "PATH", strings.Join(paths, ":"))
}

// needClient reports whether an adopted server's entry has to be read. That file
// can be megabytes long, and a client that starts the server passes what is in it.
func (v variables) needClient(definition server.Definition, calledByClient bool) bool {
	if definition.EnvClient == nil {
		return false
	}
	lacksOptional := slices.ContainsFunc(definition.OptionalEnvVars, func(name string) bool { return v[name] == "" })
	return len(v.missing(definition)) > 0 || !calledByClient && (definition.EnvClient.Args || lacksOptional)
}

// addClient fills in the declared names that are still unset from a client's entry.
func (v variables) addClient(definition server.Definition, supplied map[string]string) {
	for _, name := range slices.Concat(definition.EnvVars, definition.OptionalEnvVars) {
		if v[name] == "" && supplied[name] != "" {
			v[name] = supplied[name]
		}
	}
}

func (v variables) missing(definition server.Definition) Missing {
	return slices.DeleteFunc(required(definition), func(name string) bool { return v[name] != "" || definition.Env[name] != "" })
}

func required(definition server.Definition) []string {
	return slices.Concat(definition.EnvVars, server.LockedSecrets(definition))
}

// runForValue keeps the command's output out of its errors: either stream may hold the secret.
func runForValue(ctx context.Context, name string, command process.Command, timeout time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	output, err := process.Output(ctx, command, maxValueBytes)
	value := strings.TrimRight(string(output), "\r\n")
	if err == nil && value != "" {
		return value, nil
	}
	cause := "printed nothing"
	if err != nil {
		cause = "failed (" + err.Error() + ")"
	}
	return "", fault.New(fault.Failed, "env-command-failed", "the command for %s %s", name, cause).
		WithHint("Run it yourself to see why; it gets no terminal, so it can't prompt: %s", shellescape.QuoteCommand(append([]string{command.Path}, command.Args...)))
}
