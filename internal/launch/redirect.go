package launch

import (
	"cmp"
	"context"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/clients"
	"github.com/mcpprep/mcpprep/internal/secrets"
	"github.com/mcpprep/mcpprep/internal/server"
)

// ChangeIDLength is how many hex digits name a change: too many for another to be made to match.
const ChangeIDLength = 16

// Change is a definition that is about to be started under a name.
type Change struct {
	// Found is the entry in use, or zero.
	Found, Wanted server.Entry
	Project       string
	// Sender says who wrote the definition, unless the person here did.
	Sender string
	// Registry is where its packages come from. NamesRegistry means that the change chose it.
	Registry      server.Registry
	NamesRegistry bool
	// Own holds the env_file and env_from that the person here has added to a lock file's server.
	Own server.Definition
}

// Withheld is the cause of a secret-withheld error.
type Withheld struct {
	Variables []string
	// ChangeID is what secret allow takes.
	ChangeID string
}

func (w Withheld) Error() string { return strings.Join(w.Variables, " and ") }

// GuardSecrets refuses a change that could send a kept secret where its owner didn't mean it to go.
// No such definition then enters the catalog, so whatever a name has run since a secret was set may have it again.
func (l Launcher) GuardSecrets(ctx context.Context, change Change) error {
	wanted, isSent := change.Wanted, change.Sender != ""
	if isSent && change.Found.Revision != "" { // It may have been added, and never started.
		if err := l.ClaimSecretsFrom(ctx, change.Found, server.Registry{}, false); err != nil {
			return err
		}
	}
	record, err := l.Kept(wanted)
	adopted := l.adoptedSecrets(change)
	others := append(change.ownSources(), adopted...)
	if err != nil || len(record.Secrets)+len(others) == 0 {
		return err
	}
	course, place := courseOf(wanted, wanted.Scope), placeOf(wanted, change.Registry)
	withheld := Withheld{ChangeID: changeID(wanted, place)}
	if record.Allowed == withheld.ChangeID {
		return l.addRegistry(ctx, wanted, place)
	}

	var lines []string
	judge := func(variable string, kept secrets.Secret, history []server.Entry) {
		history = slices.DeleteFunc(slices.Clone(history), func(row server.Entry) bool { return row.Sequence < kept.Since })
		var changes []string
		hadIt := func(row server.Entry) bool { return maps.Equal(courseOf(row, wanted.Scope), course) }
		// What a lock file has spelled out is no secret from that file.
		if isSent && !server.IsLockedSecret(variable) && kept.Course != digest.JSON(course) && !slices.ContainsFunc(history, hadIt) {
			var last server.Entry
			if len(history) > 0 {
				last = history[0]
			}
			changes = course.Since(courseOf(last, wanted.Scope), wanted.Definition.CheckSecrets(server.Definition{}) == nil)
		}
		if !kept.MayComeFrom(place) || len(kept.Registries) == 0 && isSent && change.NamesRegistry {
			changes = append(changes, "registry: "+place)
		}
		if len(changes) > 0 {
			withheld.Variables, lines = append(withheld.Variables, variable), append(lines, changes...)
		}
	}
	history := l.historyOfPackage(ctx, wanted.Scope, wanted)
	for _, variable := range slices.Sorted(maps.Keys(record.Secrets)) {
		judge(variable, record.Secrets[variable], history)
	}
	if wanted.Scope != "" && wanted.Definition.EnvClient != nil && len(adopted) > 0 { // A project's copy borrows the user's entry.
		history = append(history, l.historyOfPackage(ctx, "", wanted)...)
	}
	for _, variable := range others {
		if _, isStored := record.Secrets[variable]; !isStored {
			judge(variable, secrets.Secret{Registries: l.registriesOf(ctx, history...)}, history)
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return fault.New(fault.Conflict, "secret-withheld", "%s is not given %w, which %s could send elsewhere", wanted.Name, withheld, cmp.Or(change.Sender, "another registry's package")).
		WithHint("  %s\nIf that is as you mean it, run: %s", strings.Join(server.SortedSet(lines), "\n  "),
			secretCommand(Plan{Entry: wanted, Project: change.Project}, "allow", withheld.ChangeID))
}

// ownSources names those of Own that the wanted definition goes on reading.
func (c Change) ownSources() (names []string) {
	wanted := c.Wanted.Definition
	for _, name := range slices.Sorted(maps.Keys(c.Own.EnvFrom)) {
		if slices.Equal(c.Own.EnvFrom[name], wanted.EnvFrom[name]) {
			names = append(names, name)
		}
	}
	if c.Own.EnvFile != "" && c.Own.EnvFile == wanted.EnvFile {
		names = append(names, "the values in "+wanted.EnvFile)
	}
	return names
}

// adoptedSecrets names those that an entry moved to the gateway holds or, for a change that was sent, a client's private file.
func (l Launcher) adoptedSecrets(change Change) (names []string) {
	wanted := change.Wanted
	supplied, isMoved := clients.Moved(l.Home.Dir, wanted, PackageOf(wanted), change.Project)
	if at := wanted.Definition.EnvClient; !isMoved && change.Sender != "" && at != nil && !at.IsPortable() {
		supplied, _ = supply(Plan{Entry: wanted, Project: change.Project}) // the probe says what is wrong with it
	}
	for _, name := range slices.Sorted(maps.Keys(supplied.Env)) {
		if slices.Contains(supplied.Secrets, supplied.Env[name]) && !slices.Contains(supplied.Borrowed, name) {
			names = append(names, name)
		}
	}
	if len(supplied.Args) > 0 && len(supplied.Secrets) > 0 {
		names = append(names, "the arguments in its client's entry")
	}
	return names
}

// historyOfPackage returns what an entry's name has run of the same package in a scope, newest first.
func (l Launcher) historyOfPackage(ctx context.Context, scope string, entry server.Entry) []server.Entry {
	history, _ := l.Catalog.History(ctx, scope, entry.Name) // without one, less is allowed
	pkg := PackageOf(entry)
	if len(history) > 0 && history[0].Cause != server.CauseRemove { // What was edited in a client's file is in force, and is what gets locked.
		shown := history[0]
		shown.Definition = clients.AsShown(l.Home.Dir, shown, entry.Scope, false)
		history = slices.Insert(history, 0, shown)
	}
	return slices.DeleteFunc(history, func(row server.Entry) bool { return PackageOf(row) != pkg })
}

// Bind returns a secret that is for an entry, which may be a lock file's. One with no revision leaves it to be claimed.
func (l Launcher) Bind(ctx context.Context, entry server.Entry, kept secrets.Secret) secrets.Secret {
	if entry.Revision != "" {
		kept.Package, kept.Course = PackageOf(entry), digest.JSON(courseOf(entry, entry.Scope))
	}
	if history, _ := l.Catalog.History(ctx, entry.Scope, entry.Name); len(history) > 0 {
		if kept.Since = history[0].Sequence; history[0].Cause == server.CauseRemove {
			kept.Since++
		}
	}
	if inUse, err := l.Catalog.Get(ctx, entry.Scope, entry.Name); err == nil && PackageOf(inUse) == kept.Package {
		kept.Registries = l.registriesOf(ctx, inUse)
	}
	return kept
}

// registriesOf returns where the first of the entries with a record of that came from.
func (l Launcher) registriesOf(ctx context.Context, entries ...server.Entry) []string {
	for _, entry := range entries {
		registry := l.ProgramOf(ctx, entry).Registry
		if registry.IsZero() {
			registry, _ = l.RegistryOf(ctx, entry)
		}
		if place := placeOf(entry, registry); place != "" {
			return []string{place}
		}
	}
	return nil
}

// addRegistry lets an entry's secrets go to its package from one more place.
func (l Launcher) addRegistry(ctx context.Context, entry server.Entry, place string) error {
	return l.Secrets().Edit(ctx, entry.Scope, entry.Name, func(record *secrets.Record) {
		for variable, kept := range record.Secrets {
			if kept.Package == PackageOf(entry) && !kept.MayComeFrom(place) {
				kept.Registries = append(kept.Registries, place)
				record.Secrets[variable] = kept
			}
		}
	})
}

// courseOf takes a command on PATH for its bare name, as a lock file does.
func courseOf(entry server.Entry, project string) server.Course {
	definition := entry.Definition
	if onPath, err := exec.LookPath(filepath.Base(definition.Command)); err == nil && onPath == definition.Command {
		definition.Command = filepath.Base(onPath)
	}
	return server.CourseOf(definition, project)
}

// placeOf spells where an entry's own package comes from, or "" if nowhere or unknown.
func placeOf(entry server.Entry, registry server.Registry) string {
	if entry.Definition.Installation == nil {
		return ""
	}
	return registry.Each(func(address string) string { return strings.TrimRight(address, "/") }).Serving(*entry.Definition.Installation)
}

func changeID(entry server.Entry, place string) string {
	return digest.Hex(digest.JSON([]string{PackageOf(entry), place, digest.JSON(courseOf(entry, entry.Scope))}))[:ChangeIDLength]
}
