package clients

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/secret"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Supplied is what a client would hand to an adopted server. It holds secrets,
// and must reach nothing but that server's process.
type Supplied struct {
	// Env holds the entry's variables, less those whose value only the client knows.
	Env map[string]string
	// Borrowed names those of them that the client takes from its own environment.
	Borrowed []string
	// Args go after the definition's own.
	Args []string
	// Secrets are the values to mask in whatever the server prints.
	Secrets []string
}

// Supply reads what stays in an adopted server's entry, whether or not that entry
// starts mcpprep at the moment. Project stands for ${workspaceFolder} in a
// user-level entry; without it, the working directory does.
//
// An entry that can't be read is an error only if it keeps arguments: variables
// may come from elsewhere, and a missing one is reported by name.
func Supply(at server.ClientEntry, project string) (Supplied, error) {
	supplied, err := supply(at, project)
	if err == nil || !at.Args {
		return supplied, nil
	}
	return Supplied{}, fault.New(fault.NotPrepared, "missing-client-entry", "the server's last arguments are kept in the entry %q of %s: %w", at.Name, at.File, err).
		WithHint(`Put the entry back, or clear "env_client" and set "args" with mcpprep configure.`)
}

func supply(at server.ClientEntry, project string) (Supplied, error) {
	c, err := load(File{Client: at.Client, Path: at.File})
	if err != nil {
		return Supplied{}, err
	}
	e, found := c.find(at.Project, at.Name)
	if !found {
		return Supplied{}, os.ErrNotExist
	}
	r := reading{values: e.env}
	if l, isOurs := e.launcher(); isOurs {
		r.kept = l.kept
	} else if r, err = c.understand(e); err != nil {
		return Supplied{}, err
	}
	workingDir, _ := os.Getwd()
	return c.fillIn(r, cmp.Or(at.Project, c.client.projectOf(c.Path), project, workingDir)), nil
}

func (c *config) fillIn(r reading, project string) Supplied {
	supplied := Supplied{Env: map[string]string{}}
	for name, text := range r.values {
		if value, complete := c.client.variables.expand(text, project); complete {
			supplied.Env[name] = value
			if slices.ContainsFunc(c.client.variables.references(text), func(ref reference) bool { return ref.fallback == "" && os.Getenv(ref.variable) != "" }) {
				supplied.Borrowed = append(supplied.Borrowed, name)
			}
			if secret.SuspectName(name) || secret.SuspectValue(value) {
				supplied.Secrets = append(supplied.Secrets, secretsIn(value)...)
			}
		}
	}
	for _, text := range r.kept {
		arg, _ := c.client.variables.expand(text, project)
		supplied.Args = append(supplied.Args, c.untilde(arg))
	}
	supplied.Secrets = append(supplied.Secrets, secretArguments(supplied.Args)...)
	return supplied
}

// secretArguments returns the credentials on a command line.
func secretArguments(args []string) []string {
	secrets := slices.DeleteFunc(secret.InArguments(args), func(found string) bool { return found == "" })
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		switch isFlag := strings.HasPrefix(flag, "-"); {
		case isFlag && joined && secret.SuspectArgument(arg):
			secrets = append(secrets, secretsIn(value)...)
		case isFlag:
		case secret.SuspectValue(arg), i > 0 && awaitsValue(args[i-1]) && secret.SuspectArgument(args[i-1]):
			secrets = append(secrets, secretsIn(arg)...)
		}
	}
	return secrets
}

// secretsIn returns a value, and the parts of it that a server may print alone.
func secretsIn(value string) []string {
	secrets := append([]string{value}, secret.URLPasswords(value)...)
	if cut := strings.LastIndexAny(strings.TrimRight(value, "= "), "= "); cut >= 0 {
		secrets = append(secrets, value[cut+1:])
	}
	return secrets
}
