package lockfile

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/secrets"
	"github.com/mcpprep/mcpprep/internal/server"
)

// StoreSecrets moves what a file spells out, as one of the first release may, into the secret store, and returns
// the file with references in its place. So it syncs, and no job or catalog gets the values. A secret that stands
// where no variable can is refused. A server whose secrets are in the catalog already stays as it is.
func (f File) StoreSecrets(ctx context.Context, l launch.Launcher, project string) (File, error) {
	for _, name := range f.Names() {
		if variables := server.LockedSecrets(f.Servers[name].Definition); len(variables) > 0 {
			return f, fault.New(fault.Invalid, "invalid-lock-file", "%s, server %s: the name %s is kept for mcpprep's own use", Name, name, variables[0]).
				WithHint(`Give that variable another name, and add it to "env_vars".`)
		}
	}
	names := f.withNewSecrets(ctx, l, project)
	hidden := f.hiding(ctx, l, project, names)
	for _, name := range names {
		if err := hidden.Servers[name].Definition.CheckSecrets(server.Definition{}); err != nil {
			return hidden, spelledOut(name, err)
		}
	}
	for _, name := range names {
		err := l.Secrets().Edit(ctx, project, name, func(record *secrets.Record) { hidden.Servers[name] = f.Servers[name].hiddenIn(ctx, l, *record) })
		if err != nil {
			return hidden, err
		}
	}
	return hidden, nil
}

// HideSecrets returns what StoreSecrets would, and stores nothing.
func (f File) HideSecrets(ctx context.Context, l launch.Launcher, project string) File {
	return f.hiding(ctx, l, project, f.withNewSecrets(ctx, l, project))
}

func (f File) hiding(ctx context.Context, l launch.Launcher, project string, names []string) File {
	f.Servers = maps.Clone(f.Servers)
	for _, name := range names {
		record, _ := l.Secrets().Read(project, name) // A damaged one counts as empty.
		f.Servers[name] = f.Servers[name].hiddenIn(ctx, l, record)
	}
	return f
}

// withNewSecrets names the servers that spell out one which the project's server of that name doesn't.
func (f File) withNewSecrets(ctx context.Context, l launch.Launcher, project string) []string {
	return slices.DeleteFunc(f.Names(), func(name string) bool {
		locked := f.Servers[name].Definition
		if locked.CheckSecrets(server.Definition{}) == nil {
			return true
		}
		inUse, _ := l.Catalog.Get(ctx, project, name) // There may be none.
		return locked.CheckSecrets(inUse.Definition) == nil
	})
}

// hiddenIn adds the server's secrets to a record. A new value gets a variable that the name has never had, so
// that it makes a new revision: that is probed, is guarded as any change is, and can be rolled back.
func (s Server) hiddenIn(ctx context.Context, l launch.Launcher, record secrets.Record) Server {
	history, _ := l.Catalog.History(ctx, record.Scope, record.Name) // There may be none.
	values := map[string]string{}
	s.Definition = server.HideSecrets(s.Definition, func(text string) string {
		for n := 1; ; n++ {
			variable := server.LockedSecret(n)
			value := cmp.Or(values[variable], record.Secrets[variable].Value, record.Secrets[variable].Command)
			if value == text || value == "" && !slices.ContainsFunc(history, func(row server.Entry) bool { return row.Definition.Uses(variable) }) {
				values[variable] = text
				return variable
			}
		}
	})
	owner := launch.PackageOf(s.entry(record.Name, record.Scope))
	for variable, value := range values {
		if record.Secrets[variable].Package != owner {
			record.Secrets[variable] = secrets.Secret{Value: value, Package: owner}
		}
	}
	return s
}

// CheckShareable refuses a file that would take a secret into a pack or a queue.
func (f File) CheckShareable() error {
	for _, name := range f.Names() {
		if err := server.CheckShareable(f.Servers[name].Definition); err != nil {
			return spelledOut(name, err)
		}
	}
	return nil
}

func spelledOut(name string, err error) error {
	refusal := fault.From(err)
	return fault.New(refusal.Code, refusal.Reason, "%s, server %s: %s", Name, name, refusal.Message).
		WithHint("Change that in the file, and have a new one issued.\n%s", refusal.Hint)
}
