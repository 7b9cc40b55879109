package clients

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/clients/internal/document"
	"github.com/mcpprep/mcpprep/internal/server"
)

// AsShown returns a server's definition as its adopted entry has it today: with
// the values that stand in the client's file, and in the checkout at hand.
// ByClient says that a client has started this process, and so has chosen its
// variables and directory. A server that no entry speaks of stays as it is.
func AsShown(home string, server server.Entry, project string, byClient bool) server.Definition {
	d := server.Definition
	hasPaths := d.Cwd != "" || d.EnvFile != "" || filepath.IsAbs(d.Command)
	mayDiffer := !byClient || len(d.Headers) > 0 || !isInEnvironment(d.Env)
	if !hasPaths && !mayDiffer {
		return d
	}
	origin, wasAdopted := findAdoption(home, server)
	if !wasAdopted {
		return withProjectValues(server, byClient)
	}
	d = d.Normalize() // a copy
	if byClient {
		project, _ = os.Getwd()
	}
	if checkout, found := origin.checkoutAround(project); found {
		for _, path := range []*string{&d.Command, &d.Cwd, &d.EnvFile} {
			if rest, inside := strings.CutPrefix(*path+"/", origin.project()+"/"); inside && !origin.spelledOut(*path) {
				*path = filepath.Join(checkout.project(), rest)
			}
		}
		if at := d.EnvClient; at != nil && at.File == origin.file.Path && at.File != checkout.file.Path {
			_, e, _ := checkout.entry()
			at.File, at.Name = checkout.file.Path, e.name
		}
		if origin = checkout; byClient {
			d.Cwd, d.EnvFile = "", ""
		}
	}
	if mayDiffer {
		origin.overlay(&d, byClient)
	}
	return d
}

// WasAdopted reports whether a server stands for a client's entry.
func WasAdopted(home string, server server.Entry) bool {
	if server.Definition.EnvClient != nil {
		return true
	}
	_, found := findAdoption(home, server)
	return found
}

// CheckShown refuses a change to an adopted server that its entry would overrule.
func CheckShown(home string, current server.Entry, next server.Definition) error {
	if maps.Equal(current.Definition.Env, next.Env) && maps.Equal(current.Definition.Headers, next.Headers) {
		return nil
	}
	origin, wasAdopted := findAdoption(home, current)
	if !wasAdopted {
		return nil
	}
	inForce := next.Normalize() // a copy
	origin.overlay(&inForce, false)
	name := firstOverruled(current.Definition.Env, next.Env, inForce.Env)
	if header := firstOverruled(current.Definition.Headers, next.Headers, inForce.Headers); header != "" {
		name = variableFor(origin.Name + "_" + header)
	}
	if name == "" {
		return nil
	}
	return fault.New(fault.Conflict, "set-by-client", "%s takes %s from its client's entry, so this change would have no effect", current.Name, name).
		WithHint("Change it among the variables of %q in %s.", origin.Name, origin.file.Path)
}

// firstOverruled names a value that is to change, and would not be the one in force.
func firstOverruled(was, asked, inForce map[string]string) string {
	for _, name := range server.SortedKeys(was, asked) {
		if asked[name] != was[name] && asked[name] != inForce[name] {
			return name
		}
	}
	return ""
}

// isCopy tells a value that came from an entry from one with a placeholder, such as a path in the server's data.
func isCopy(value string) bool { return !strings.Contains(value, "${") }

func isInEnvironment(settings map[string]string) bool {
	for name, value := range settings {
		if os.Getenv(name) != value && isCopy(value) {
			return false
		}
	}
	return true
}

// An adoption is an entry that adopt has rewritten, and its file.
type adoption struct {
	original
	file File
	// record is nil for an entry that someone else adopted.
	record *record
}

func (a adoption) project() string { return cmp.Or(a.Scope, a.file.Project) }

// spelledOut reports whether the entry's command was this very path, and so meant one checkout.
func (a adoption) spelledOut(path string) bool {
	return slices.ContainsFunc(a.Undo, func(undo document.Undo) bool {
		return strings.Contains(undo.Source, `"`+path+`"`) || strings.Contains(undo.Source, "'"+path+"'")
	})
}

// findAdoption prefers the entry that keeps the server's secrets.
func findAdoption(home string, server server.Entry) (found adoption, ok bool) {
	ed := Editor{Home: home}
	for _, rec := range ed.recordsNamedIn(ed.recordsDir()) {
		for _, o := range rec.Originals {
			candidate, at := adoption{o, rec.File, rec}, server.Definition.EnvClient
			isOfServer := o.Server == server.Name && (server.Scope == "" || disk.Real(candidate.project()) == server.Scope)
			if isOfServer && (!ok || at != nil && at.File == rec.File.Path && at.Name == o.Name) {
				found, ok = candidate, true
			}
		}
	}
	return found, ok
}

// checkoutAround finds the copy of the entry's project that dir lies in, such as another worktree.
func (a adoption) checkoutAround(dir string) (adoption, bool) {
	if a.Scope != "" {
		return a, strings.HasPrefix(disk.Real(dir)+"/", disk.Real(a.Scope)+"/")
	}
	place, isProjects := strings.CutPrefix(a.file.Path, a.file.Project+"/")
	if a.file.Project == "" || !isProjects || dir == "" {
		return a, false
	}
	for _, dir := range disk.Upward(dir) {
		a.file.Project, a.file.Path = dir, filepath.Join(dir, place)
		if _, _, found := a.entry(); found {
			return a, true
		}
	}
	return a, false
}

// entry finds the entry as it is now, under whatever name.
func (a adoption) entry() (*config, entry, bool) {
	if !disk.Exists(a.file.Path) {
		return nil, entry{}, false
	}
	c, err := load(a.file)
	if err != nil {
		return nil, entry{}, false
	}
	startsServer := func(e entry) bool {
		l, isOurs := e.launcher()
		return isOurs && e.scope == a.Scope && l.server() == a.Server
	}
	if e, found := c.find(a.Scope, a.Name); found && startsServer(e) {
		return c, e, true
	}
	if i := slices.IndexFunc(c.entries, startsServer); i >= 0 {
		return c, c.entries[i], true
	}
	if a.record != nil && a.record.File == a.file && a.Scope == "" {
		return a.record.findMoved(func(moved movedEntry) bool { return moved.Server == a.Server })
	}
	return nil, entry{}, false
}

// overlay puts the entry's values in place of those that adopt copied from it.
func (a adoption) overlay(d *server.Definition, byClient bool) {
	c, e, found := a.entry()
	shown := func(name string) (string, bool) {
		if value, isSet := os.LookupEnv(name); isSet && byClient {
			return server.Escape(value), true
		}
		text, isSet := e.env[name]
		if !isSet {
			return "", false
		}
		value, complete := c.client.variables.expand(text, a.project())
		return server.Escape(value), complete
	}
	for name, copied := range d.Env {
		switch value, isShown := shown(name); {
		case !isCopy(copied):
		case isShown:
			d.Env[name] = value
		case found && slices.Contains(a.Settings, name):
			delete(d.Env, name)
		}
	}
	for header, copied := range d.Headers {
		if value, isShown := shown(variableFor(a.Name + "_" + header)); isShown && isCopy(copied) {
			d.Headers[header] = value
		}
	}
	declared := slices.Concat(d.EnvVars, d.OptionalEnvVars, []string{"MCPPREP_DATA"})
	for name, value := range e.env {
		if _, isKnown := d.Env[name]; !isKnown && !byClient && !slices.Contains(declared, name) && c.isSetting(name, value) {
			setSetting(d, name, value) // added since
		}
	}
}

// withProjectValues gives a project's server the settings that the project's own
// entries show. A teammate has those entries, but no record of their adoption.
func withProjectValues(synced server.Entry, byClient bool) server.Definition {
	d := synced.Definition
	if synced.Scope == "" || len(d.Env) == 0 || byClient && isInEnvironment(d.Env) {
		return d
	}
	d = d.Normalize() // a copy
	files, _ := Choice{Project: synced.Scope}.Files()
	for _, file := range files {
		c, e, found := adoption{original{Name: synced.Name, Server: synced.Name}, file, nil}.entry()
		if !found {
			continue
		}
		for name, text := range e.env {
			value, isKnown := c.client.variables.expand(text, synced.Scope)
			if byClient { // which of them it is, only the variable tells
				value, isKnown = os.LookupEnv(name)
			}
			if copied, isSetting := d.Env[name]; isSetting && isKnown && isCopy(copied) {
				d.Env[name] = server.Escape(value)
			}
		}
	}
	return d
}
