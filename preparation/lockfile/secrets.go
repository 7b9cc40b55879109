package lockfile

import (
	"context"
	"maps"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/secrets"
	"github.com/mcpprep/mcpprep/internal/server"
)

// StoreSecrets moves what a file spells out, as one of the first release may, into the secret store, and returns
// the file with references in its place. So it syncs, and no job or catalog gets the values. A secret that stands
// where no variable can is refused, unless the project's server has it already.
func (f File) StoreSecrets(ctx context.Context, l launch.Launcher, project string) (File, error) {
	hidden := f.HideSecrets(l, project)
	for _, name := range f.Names() {
		inUse, _ := l.Catalog.Get(ctx, project, name) // There may be none.
		if err := hidden.Servers[name].Definition.CheckSecrets(inUse.Definition); err != nil {
			return hidden, spelledOut(name, err)
		}
	}
	for name, locked := range f.Servers {
		if sameDefinition(locked.Definition, hidden.Servers[name].Definition) {
			continue
		}
		if err := l.Secrets().Edit(ctx, project, name, func(record *secrets.Record) { hidden.Servers[name] = locked.hiddenIn(*record) }); err != nil {
			return hidden, err
		}
	}
	return hidden, nil
}

// HideSecrets returns what StoreSecrets would, and stores nothing.
func (f File) HideSecrets(l launch.Launcher, project string) File {
	f.Servers = maps.Clone(f.Servers)
	for name, locked := range f.Servers {
		if locked.Definition.CheckSecrets(server.Definition{}) == nil {
			continue
		}
		record := secrets.Record{Scope: project, Name: name, Secrets: map[string]secrets.Secret{}}
		if stored, err := l.Secrets().Read(project, name); err == nil {
			record = stored
		}
		f.Servers[name] = locked.hiddenIn(record)
	}
	return f
}

// hiddenIn adds the server's secrets to a record. A new value gets a new variable, so that it makes
// a new revision: that is probed, is guarded as any change is, and can be rolled back.
func (s Server) hiddenIn(record secrets.Record) Server {
	values := map[string]string{}
	s.Definition = server.HideSecrets(s.Definition, func(text string) string {
		for n := 1; ; n++ {
			variable := server.LockedSecret(n)
			kept, isTaken := record.Secrets[variable]
			if value, isNew := values[variable]; value == text || !isNew && (!isTaken || kept.Value == text) {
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
