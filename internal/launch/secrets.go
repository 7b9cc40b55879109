package launch

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/clients"
	"github.com/mcpprep/mcpprep/internal/secrets"
	"github.com/mcpprep/mcpprep/internal/server"
)

// desktopPath is all that a client can count on when no shell has started it.
const desktopPath = "/usr/bin:/bin:/usr/sbin:/sbin"

// Secrets returns where servers' secrets are kept.
func (l Launcher) Secrets() secrets.Store { return secrets.Store{Home: l.Home} }

// Kept returns an entry's record, less what was set for another package under its name.
func (l Launcher) Kept(entry server.Entry) (secrets.Record, error) {
	record, err := l.Secrets().Read(entry.Scope, entry.Name)
	maps.DeleteFunc(record.Secrets, func(_ string, kept secrets.Secret) bool {
		return kept.Package != "" && kept.Package != PackageOf(entry)
	})
	return record, err
}

// keptFor also leaves out what was set for the package from another registry than the plan's.
func (l Launcher) keptFor(plan Plan) (secrets.Record, error) {
	record, err := l.Kept(plan.Entry)
	maps.DeleteFunc(record.Secrets, func(_ string, kept secrets.Secret) bool {
		return !kept.MayComeFrom(placeOf(plan.Entry, plan.Manifest.Registry))
	})
	return record, err
}

// ClaimSecretsFrom binds to an entry that has just had its inputs the secrets that lack a package or a
// registry, and notes the PATH on which its env_from commands worked: anew if a person chose it.
// A start installs from nowhere, and gives the zero registry.
func (l Launcher) ClaimSecretsFrom(ctx context.Context, entry server.Entry, registry server.Registry, attended bool) error {
	place := placeOf(entry, registry)
	claim := func(record *secrets.Record) (changed bool) {
		for name, kept := range record.Secrets {
			if kept.Package == "" {
				kept.Package, changed = PackageOf(entry), true
			}
			if place != "" && len(kept.Registries) == 0 && kept.Package == PackageOf(entry) {
				kept.Registries, changed = []string{place}, true
			}
			record.Secrets[name] = kept
		}
		if record.Allowed != "" && record.Allowed == changeID(entry, place) {
			record.Allowed, changed = "", true
		}
		path := os.Getenv("PATH")
		if len(entry.Definition.EnvFrom) > 0 && path != record.Path && (attended || record.Path == "") && unfound(entry.Definition.EnvFrom, path) == "" {
			record.Path, changed = path, true
		}
		return changed
	}
	record, err := l.Secrets().Read(entry.Scope, entry.Name)
	if err != nil || !claim(&record) {
		return err
	}
	return l.Secrets().Edit(ctx, entry.Scope, entry.Name, func(record *secrets.Record) { claim(record) })
}

// unfound returns a program of env_from's that isn't on path. Of a shell's line it takes the first word, if that is a plain one.
func unfound(commands map[string]server.Argv, path string) string {
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		program := commands[name][0]
		if argv := commands[name]; len(argv) == 3 && program == "/bin/sh" {
			program, _, _ = strings.Cut(strings.TrimSpace(argv[2]), " ")
			if _, err := process.LookPath(program, os.Environ(), ""); err != nil {
				continue // it may be the shell's own word
			}
		}
		if _, err := process.LookPath(program, []string{"PATH=" + path}, ""); err != nil {
			return program
		}
	}
	return ""
}

// TrySecret runs the command that is to be kept for a variable, as a start would.
func TrySecret(ctx context.Context, variable string, kept secrets.Secret, definition server.Definition) error {
	command := process.Command{Path: "/bin/sh", Args: []string{"-c", kept.Command}, Env: withPath(kept.Path), Dir: kept.Dir}
	_, err := runForValue(ctx, variable, command, definition.StartupTimeout())
	return err
}

// withKept declares the variables of stored secrets, in place of any settings of those names.
func withKept(plan Plan, names []string) Plan {
	if len(names) == 0 {
		return plan
	}
	definition := plan.Entry.Definition.Normalize() // a copy
	for _, name := range names {
		recipe, args := definition.Installation, plan.Manifest.Entry.Args
		if recipe != nil && recipe.Type == "oci" && len(args) > 0 && !slices.Contains(args, name) {
			plan.Manifest.Entry.Args = slices.Insert(slices.Clone(args), len(args)-1, "--env", name) // The image comes last.
		}
		delete(definition.Env, name)
	}
	definition.OptionalEnvVars = append(definition.OptionalEnvVars, names...)
	plan.Entry.Definition = definition
	return plan
}

// Missing is the cause of a missing-env error: the required variables that are set nowhere.
type Missing []string

func (m Missing) Error() string { return strings.Join(m, " and ") }

// SetCommand spells what stores a plan's variables.
func SetCommand(plan Plan, variables []string) string {
	commands := each(variables, func(variable string) string {
		if server.IsLockedSecret(variable) {
			return shellescape.QuoteCommand([]string{"mcpprep", "sync", "--project", plan.Entry.Scope})
		}
		return secretCommand(plan, "set", variable)
	})
	return strings.Join(slices.Compact(commands), " && ")
}

// secretCommand means the same server in any directory.
func secretCommand(plan Plan, verb, argument string) string {
	var place []string
	if scope := plan.Entry.Scope; scope != "" {
		place = []string{"--project", scope}
	} else if _, err := os.Stat(filepath.Join(plan.Project, "mcpprep.lock")); err == nil {
		place = []string{"--no-project"}
	}
	return shellescape.QuoteCommand(append([]string{"mcpprep", "secret", verb, plan.Entry.Name, argument}, place...))
}

// Unshared returns the required variables that a desktop client or cron would lack, having
// none of this shell's: those that this process has, and those that it lacks too. It runs no command.
func (l Launcher) Unshared(plan Plan) (here map[string]string, nowhere Missing, err error) {
	entry, definition := plan.Entry, plan.Entry.Definition
	kept, err := l.keptFor(plan)
	if err != nil {
		return nil, nil, err
	}
	filed, err := l.readFiled(plan)
	if err != nil {
		return nil, nil, err
	}
	supplied, isMoved := clients.Moved(l.Home.Dir, entry, PackageOf(entry), plan.Project)
	if !isMoved && definition.EnvClient != nil {
		if supplied, err = supply(plan); err != nil {
			return nil, nil, err
		}
	}
	here = map[string]string{}
	for _, name := range required(definition) {
		_, isKept := kept.Secrets[name]
		switch {
		case isKept || filed[name] != "" || definition.EnvFrom[name] != nil || definition.Env[name] != "":
		case supplied.Env[name] != "" && slices.Contains(supplied.Borrowed, name):
			here[name] = supplied.Env[name]
		case supplied.Env[name] != "":
		case os.Getenv(name) == "":
			nowhere = append(nowhere, name)
		case !isBaseline(name, definition):
			here[name] = os.Getenv(name)
		}
	}
	return here, nowhere, nil
}

// CheckUnattended says why a server would lack an input under a desktop client or cron. It runs no command.
func (l Launcher) CheckUnattended(plan Plan) error {
	here, nowhere, err := l.Unshared(plan)
	switch name, shellOnly := plan.Entry.Name, Missing(slices.Sorted(maps.Keys(here))); {
	case err != nil:
		return err
	case len(nowhere) > 0:
		return missingError(plan, nowhere)
	case len(shellOnly) > 0:
		return fault.New(fault.Failed, "missing-env", "%s needs %s, which only this shell has; a desktop client and cron don't", name, shellOnly).
			WithHint("Keep it with: %s", SetCommand(plan, shellOnly))
	}
	kept, _ := l.Kept(plan.Entry)
	commands := maps.Clone(plan.Entry.Definition.EnvFrom)
	maps.DeleteFunc(commands, func(name string, _ server.Argv) bool {
		_, isKept := kept.Secrets[name]
		return isKept || slices.Contains(plan.Entry.Definition.OptionalEnvVars, name)
	})
	if program := unfound(commands, desktopPath+":"+kept.Path); program != "" {
		return fault.New(fault.Failed, "env-command-failed", "%s runs %s for a variable, which a desktop client and cron won't find", plan.Entry.Name, program).
			WithHint("From a shell that has it, run: mcpprep status --check %s", plan.Entry.Name)
	}
	return nil
}

func missingError(plan Plan, missing Missing) error {
	verb := "is"
	if len(missing) > 1 {
		verb = "are"
	}
	return fault.New(fault.Failed, "missing-env", "%s needs %w, which %s not set", plan.Entry.Name, missing, verb).
		WithHint("Run: %s", SetCommand(plan, missing))
}
