package upkeep

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/clients"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/secrets"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation"
	"github.com/mcpprep/mcpprep/preparation/goals"
	"github.com/mcpprep/mcpprep/preparation/lockfile"
)

// Secret says where one of a server's variables comes from. It never holds the value.
type Secret struct {
	Name     string `json:"name"`
	Variable string `json:"variable"`
	// Source is stored, command, or moved for one that came with a client's entry to the gateway.
	Source string `json:"source"`
	// Scope is the project whose server it is for, or empty for the user's.
	Scope string `json:"scope,omitempty"`
	// Package is what the name must stand for to get it. It is empty until the name stands for something.
	Package string `json:"package,omitempty"`
}

// SecretRequest sets one variable of one server, which need not be prepared yet.
type SecretRequest struct {
	Name, Variable string
	// Value is kept as it is. From is a shell command to keep instead, which prints it at each start.
	Value, From string
	Project     launch.Project
}

// SetSecret keeps a secret for the server that the name means.
func SetSecret(ctx context.Context, s launch.Launcher, request SecretRequest) (Secret, error) {
	kept := secrets.Secret{Value: request.Value, Command: request.From}
	if err := cmp.Or(checkVariable(request.Variable), kept.Validate()); err != nil {
		return Secret{}, err
	}
	entry, err := secretsOwner(ctx, s, request.Name, request.Project)
	if err != nil {
		return Secret{}, err
	}
	if kept = s.Bind(ctx, entry, kept); entry.Revision == "" {
		if err := checkLetterCase(ctx, s, entry); err != nil {
			return Secret{}, err
		}
	}
	if entry.Definition.IsRemote() && !entry.Definition.Uses(request.Variable) {
		return Secret{}, fault.New(fault.Invalid, "unused-secret", "%s is a remote server, and neither its URL nor a header has ${%s}", entry.Name, request.Variable).
			WithHint("See which variables it takes with: mcpprep show %s", entry.Name)
	}
	if kept.Command != "" {
		kept.Dir, _ = os.Getwd()
		kept.Path = os.Getenv("PATH")
		if err := launch.TrySecret(ctx, request.Variable, kept, entry.Definition); err != nil {
			return Secret{}, err
		}
	}
	inUse, absent := s.Catalog.Get(ctx, entry.Scope, entry.Name)
	err = s.Secrets().Edit(ctx, entry.Scope, entry.Name, func(record *secrets.Record) {
		if absent == nil && launch.PackageOf(inUse) == kept.Package && record.Secrets[request.Variable].Package == kept.Package {
			kept.Course = "" // To replace a value is not to accept what the lock file has become since.
		}
		record.Secrets[request.Variable] = kept
	})
	return describeSecret(entry.Scope, entry.Name, request.Variable, kept), err
}

// AllowSecrets lets the change that a secret-withheld error named have a server's secrets.
func AllowSecrets(ctx context.Context, s launch.Launcher, name, changeID string, where launch.Project) error {
	if len(changeID) != launch.ChangeIDLength || strings.Trim(changeID, "0123456789abcdef") != "" {
		return fault.New(fault.Invalid, "invalid-change", "a change is named by %d hex digits", launch.ChangeIDLength).
			WithHint("Copy the command that was printed when the secret was withheld.")
	}
	owner, err := secretsOwner(ctx, s, name, where)
	if err == nil && where.Dir != "" { // The change may be what gives the project this server.
		owner.Scope, err = s.FindProject(where)
	}
	if err != nil {
		return err
	}
	// A name that has neither a secret nor a past had nothing withheld.
	if record, err := s.Secrets().Read(owner.Scope, name); err == nil && owner.Revision == "" && len(record.Secrets) == 0 {
		if _, err := s.Catalog.HistoryFrom(ctx, owner.Scope, name); err != nil {
			return err
		}
	}
	return s.Secrets().Edit(ctx, owner.Scope, owner.Name, func(record *secrets.Record) { record.Allowed = changeID })
}

// checkLetterCase refuses a new name that would share its file with a known one on macOS.
func checkLetterCase(ctx context.Context, s launch.Launcher, entry server.Entry) error {
	known, err := s.Catalog.All(ctx)
	records, _ := s.Secrets().All()
	for _, record := range records {
		known = append(known, server.Entry{Scope: record.Scope, Name: record.Name})
	}
	for _, other := range known {
		if other.Scope == entry.Scope && other.Name != entry.Name && strings.EqualFold(other.Name, entry.Name) {
			return fault.New(fault.Conflict, "name-taken", "%s differs from %s only in letter case", entry.Name, other.Name).
				WithHint("Write it as %s.", other.Name)
		}
	}
	return err
}

// checkVariable doesn't quote what it refuses, which may be NAME=VALUE.
func checkVariable(name string) error {
	if _, err := server.Expand("${"+name+"}", func(found string) (string, bool) { return "", found == name }); err != nil {
		return fault.New(fault.Invalid, "invalid-variable", "a variable's name has only letters, digits and underscores").
			WithHint("Give the name alone. The value is asked for, or read from stdin.")
	}
	return nil
}

// secretsOwner finds the server that a name means. One in the project's lock file counts if the project
// was named, or if the catalog has no such name. A name that stands for nothing yet has no revision.
func secretsOwner(ctx context.Context, s launch.Launcher, name string, where launch.Project) (server.Entry, error) {
	project, err := s.FindProject(where)
	if err != nil {
		return server.Entry{}, err
	}
	entry, err := s.Catalog.Lookup(ctx, project, name)
	if err != nil && !fault.Is(err, fault.NotFound) || err == nil && where.Dir == "" {
		return entry, err
	}
	if file, unread := lockfile.Read(project); unread == nil {
		// As sync would have it, with what the person here has set for it.
		locked, _, _ := goals.Decider{Launcher: s, In: preparation.Place{Project: project}}.Sync(ctx, goals.SyncRequest{AcceptRights: true}, file.HideSecrets(ctx, s, project))
		if i := slices.IndexFunc(locked, func(goal preparation.Goal) bool { return goal.Wanted.Name == name }); i >= 0 {
			return locked[i].Wanted, nil
		}
	}
	if err == nil {
		return entry, nil
	}
	if where.Dir == "" {
		project = ""
	}
	return server.Entry{Scope: project, Name: name}, server.ValidateName(name)
}

func describeSecret(scope, name, variable string, kept secrets.Secret) Secret {
	described := Secret{Name: name, Variable: variable, Source: "stored", Scope: scope, Package: kept.Package}
	if kept.Command != "" {
		described.Source = "command"
	}
	return described
}

// Secrets lists what is kept under a name, or under all, in every scope.
func Secrets(ctx context.Context, s launch.Launcher, name string) ([]Secret, error) {
	records, err := s.Secrets().All()
	if err != nil {
		return nil, err
	}
	var all []Secret
	for _, record := range records {
		for variable, kept := range record.Secrets {
			all = append(all, describeSecret(record.Scope, record.Name, variable, kept))
		}
	}
	entries, err := s.Catalog.All(ctx)
	for _, entry := range entries {
		moved, _ := clients.Moved(s.Home.Dir, entry, launch.PackageOf(entry), "")
		for _, variable := range slices.Concat(entry.Definition.EnvVars, entry.Definition.OptionalEnvVars) {
			if moved.Env[variable] != "" && !slices.Contains(moved.Borrowed, variable) {
				all = append(all, Secret{entry.Name, variable, "moved", entry.Scope, launch.PackageOf(entry)})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Secret) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Variable, b.Variable))
	})
	return slices.DeleteFunc(all, func(found Secret) bool { return name != "" && found.Name != name }), err
}

// RemoveSecret deletes a stored secret: that of the project's server of that name, or else the user's.
func RemoveSecret(ctx context.Context, s launch.Launcher, name, variable string, where launch.Project) (Secret, error) {
	if err := checkVariable(variable); err != nil {
		return Secret{}, err
	}
	owner, err := secretsOwner(ctx, s, name, where)
	if fault.HasReason(err, "invalid-project") && where.Dir != "" { // A secret outlives its project's directory.
		owner.Name, owner.Scope = name, where.Dir
		if !filepath.IsAbs(where.Dir) {
			owner.Scope = filepath.Join(where.Cwd, where.Dir)
		}
		owner.Scope, _ = filepath.Abs(owner.Scope)
		err = server.ValidateName(name)
	}
	if err != nil {
		return Secret{}, err
	}
	scopes := []string{owner.Scope}
	if project, err := s.FindProject(where); err == nil && owner.Revision == "" {
		scopes = []string{project, ""} // its server is gone
	}
	for _, scope := range scopes {
		record, err := s.Secrets().Read(scope, owner.Name)
		if err != nil {
			return Secret{}, err
		}
		if kept, found := record.Secrets[variable]; found {
			err = s.Secrets().Edit(ctx, scope, owner.Name, func(record *secrets.Record) { delete(record.Secrets, variable) })
			return describeSecret(scope, owner.Name, variable, kept), err
		}
	}
	pkg := launch.PackageOf(owner)
	if moved, _ := clients.Moved(s.Home.Dir, owner, pkg, ""); moved.Env[variable] != "" && !slices.Contains(moved.Borrowed, variable) {
		// A project's copy of a server only borrows the user's entry.
		if entry, err := s.Catalog.Lookup(ctx, "", owner.Name); err == nil && launch.PackageOf(entry) == pkg && owner.Definition.EnvClient != nil {
			owner = entry
		}
		return Secret{owner.Name, variable, "moved", owner.Scope, pkg}, clients.Editor{Home: s.Home.Dir}.ForgetMoved(ctx, owner, pkg, variable)
	}
	return Secret{}, fault.New(fault.NotFound, "unknown-secret", "no %s is stored for %s", variable, owner.Name).
		WithHint("See what is, and for which project, with: mcpprep secret list")
}

// DeleteSecrets deletes all that an entry would be given from the store, and its entries that were moved to a gateway.
func DeleteSecrets(ctx context.Context, s launch.Launcher, entry server.Entry) error {
	if err := (clients.Editor{Home: s.Home.Dir}).ForgetMoved(ctx, entry, launch.PackageOf(entry), ""); err != nil {
		return err
	}
	own, err := s.Kept(entry)
	if err != nil || len(own.Secrets) == 0 && own.Path == "" && own.Allowed == "" {
		return err
	}
	return s.Secrets().Edit(ctx, entry.Scope, entry.Name, func(record *secrets.Record) {
		for variable := range own.Secrets {
			delete(record.Secrets, variable)
		}
		record.Path, record.Allowed = "", ""
	})
}

// ShellSecret is a required variable that only this process's environment has, and a desktop client or cron would lack.
type ShellSecret struct {
	Name     string `json:"name"`
	Variable string `json:"variable"`
	// Command is the command line that stores it.
	Command string `json:"command"`

	keep func(context.Context) error
}

// Keep stores the value that the environment has.
func (s ShellSecret) Keep(ctx context.Context) error { return s.keep(ctx) }

// ShellSecrets finds those of the named servers or, without names, of every enabled one. What else is wrong is Doctor's to say.
func ShellSecrets(ctx context.Context, s launch.Launcher, names []string, project string) (found []ShellSecret) {
	var entries []server.Entry
	if len(names) == 0 {
		entries, _ = s.Catalog.All(ctx)
	}
	for _, name := range names {
		entry, _ := s.Catalog.Lookup(ctx, project, name)
		entries = append(entries, entry)
	}
	for _, entry := range entries {
		if !entry.Enabled || len(entry.Definition.EnvVars) == 0 {
			continue
		}
		plan := launch.Plan{Entry: entry, Project: cmp.Or(entry.Scope, project)}
		values, _, _ := s.Unshared(plan)
		for _, variable := range slices.Sorted(maps.Keys(values)) {
			found = append(found, ShellSecret{entry.Name, variable, launch.SetCommand(plan, []string{variable}), func(ctx context.Context) error {
				kept := s.Bind(ctx, entry, secrets.Secret{Value: values[variable]})
				if err := kept.Validate(); err != nil {
					return err
				}
				return s.Secrets().Edit(ctx, entry.Scope, entry.Name, func(record *secrets.Record) { record.Secrets[variable] = kept })
			}})
		}
	}
	return found
}
