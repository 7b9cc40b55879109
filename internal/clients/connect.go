package clients

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/clients/internal/document"
	"github.com/mcpprep/mcpprep/internal/server"
)

// gatewayName is the name of the entry that starts the gateway.
const gatewayName = "mcpprep"

// Server is a server in the catalog.
type Server struct {
	Name       string            `json:"name"`
	Definition server.Definition `json:"definition"`
	// Spec is where it comes from, as prepare would be told.
	Spec string `json:"spec,omitempty"`
	// Data is its ${data} directory.
	Data string `json:"-"`
	// Scope is the project that it belongs to, if it is not the user's.
	Scope string `json:"scope,omitempty"`
	// Package names what it starts, whatever the release. Kept names the variables that the secret store has for it.
	Package string   `json:"-"`
	Kept    []string `json:"-"`
	// Moved, if set, looks up what its entry in a gateway supplies.
	Moved func() (Supplied, bool) `json:"-"`
	// Installed, if set, looks up how its package was installed.
	Installed func() Installation `json:"-"`
}

// Connect gives each server an entry that runs it. If any name is taken by an
// entry that isn't ours, nothing is written.
func (ed Editor) Connect(ctx context.Context, file File, servers []Server) (Report, error) {
	return ed.edit(ctx, file, func(c *config, rec *record) ([]Change, error) {
		var changes []Change
		for _, server := range servers {
			if slices.Contains(rec.movedServers(), server.Name) {
				return nil, c.refuseMoved(server.Name) // its first entry is to come back
			}
			change, err := ed.connect(c, rec, server.Name, ed.launcherFor(file, server.Name), []Server{server})
			if err != nil {
				return nil, err
			}
			changes = append(changes, change)
		}
		return changes, nil
	})
}

// ConnectGateway writes one entry that serves several servers, in place of the entries that run them one by one.
func (ed Editor) ConnectGateway(ctx context.Context, file File, selection server.Selection, search bool, servers []Server) (Report, error) {
	return ed.edit(ctx, file, func(c *config, rec *record) ([]Change, error) {
		l := ed.launcherFor(file, selection.Names...)
		l.isGateway, l.searches, l.profile = true, search, selection.Profile
		going, staying := ed.planMove(c, servers)
		var names []string
		offered := []Server{c.passedTo(going)}
		for _, known := range servers {
			if slices.ContainsFunc(staying, func(stays Change) bool { return stays.Server == known.Name }) {
				continue
			}
			if i := slices.IndexFunc(going, func(g leaving) bool { return g.server.Name == known.Name }); i >= 0 {
				known.Kept = slices.AppendSeq(slices.Clone(known.Kept), maps.Keys(going[i].entry.env))
			}
			names, offered = append(names, known.Name), append(offered, known)
		}
		if len(staying) > 0 { // Their tools would appear twice.
			if l.servers, l.profile = names, ""; len(names) == 0 {
				return staying, nil
			}
		}
		change, err := ed.connect(c, rec, gatewayName, l, offered)
		if err != nil {
			return nil, err
		}
		moved, err := c.move(rec, going)
		return slices.Concat([]Change{change}, moved, staying), err
	})
}

func (ed Editor) connect(c *config, rec *record, name string, l launcher, servers []Server) (Change, error) {
	if err := c.checkWritable(l); err != nil {
		return Change{}, err
	}
	e, found := ed.entryFor(c, name, l)
	var err error
	if found {
		err = ed.checkOurs(c, e, l)
	} else {
		rec.forgetDeleted(c, l.server())
		e, err = c.add(rec, name, l.words())
	}
	if err != nil {
		return Change{}, err
	}
	w := c.rewrite(e)
	if current, _ := e.launcher(); found {
		if l.kept = current.kept; !slices.Equal(e.words, l.words()) {
			w.replaceCommand(l.head(), len(l.kept))
		}
	}
	ed.passData(c, w)
	change := c.change(e, l.server(), Added)
	wanted := slices.DeleteFunc(declared(servers), func(v variable) bool { return v.isKept })
	if unpassed := c.passVariables(w, wanted); len(unpassed) > 0 {
		change.Reason = fmt.Sprintf("%s passes no variables on: set %s with mcpprep secret set", c.Client, strings.Join(unpassed, ", "))
	}
	switch {
	case found && len(w.undo) == 0:
		change.Action = Unchanged
	case found:
		change.Action = Updated
	}
	return change, w.finish()
}

func (c *config) checkWritable(l launcher) error {
	switch {
	case c.client.registry:
		return fault.New(fault.Unsupported, "read-only-client", "mcpprep only reads %s's file", c.Client).
			WithHint("Start the server there with: mcpprep run NAME")
	case slices.ContainsFunc(l.words(), func(word string) bool { return len(c.client.variables.references(word)) > 0 }):
		return fault.New(fault.Unsupported, "unwritable-path", "%s would take part of the path %s or %s for a variable", c.Client, l.program, l.home).
			WithHint("Use paths without a $ or braces.")
	}
	return nil
}

// entryFor finds the entry that runs the server already, under whatever name,
// or else the one that has the wanted name.
func (ed Editor) entryFor(c *config, name string, wanted launcher) (entry, bool) {
	for _, e := range c.entries {
		if l, isOurs := e.launcher(); isOurs && e.scope == "" && l.server() == wanted.server() && ed.owns(l) {
			return e, true
		}
	}
	return c.find("", name)
}

// choosingWords are those that choose this file on a command line, and the named entries in it.
func (f File) choosingWords(names ...string) string {
	words := append([]string{f.Client}, names...)
	if f.Project != "" {
		words = append(words, "--project", f.Project)
	} else if usual, _ := (Choice{Client: f.Client}).Files(); !slices.Contains(usual, f) {
		words = append(words, "--config", f.Path)
	}
	return shellescape.QuoteCommand(words)
}

func (ed Editor) checkOurs(c *config, e entry, wanted launcher) error {
	l, isOurs := e.launcher()
	switch {
	case e.isBuiltIn:
		return fault.New(fault.Conflict, "entry-taken", "%s keeps the name %q for a part of itself", c.Client, e.name).
			WithHint("Prepare the server under another --name, or connect it with --gateway.")
	case !isOurs:
		return fault.New(fault.Conflict, "entry-taken", "%s has an entry %q that doesn't start mcpprep", c.Path, e.name).
			WithHint("Take it over with: mcpprep adopt %s", c.choosingWords())
	case !ed.owns(l):
		return fault.New(fault.Conflict, "entry-taken", "the entry %q in %s belongs to the home %s", e.name, c.Path, l.home).
			WithHint("Disconnect it with that --home.")
	case l.server() != wanted.server():
		return fault.New(fault.Conflict, "entry-taken", "the entry %q in %s starts another server", e.name, c.Path).
			WithHint("Rename that entry, or take it out with: mcpprep disconnect %s %s", c.choosingWords(), shellescape.Quote(e.name))
	}
	return nil
}

// add writes a new entry that starts a command.
func (c *config) add(rec *record, name string, words []string) (entry, error) {
	// One more would make the file unreadable, to disconnect too.
	if len(c.entries) >= maxEntries {
		return entry{}, fault.New(fault.Invalid, "bad-config", "%s is at the limit of %d entries", c.Path, maxEntries).
			WithHint("Take some out, or serve several servers through one entry with --gateway.")
	}
	return c.addFields(rec, entry{name: name, path: c.section.With(name), whole: c.section.With(name)}, c.client.localFields(words))
}

func (c *config) addFields(rec *record, e entry, fields document.Object) (entry, error) {
	if e.name == c.client.reserved {
		return e, fault.New(fault.Conflict, "entry-taken", "%s keeps the name %q for itself", c.Client, e.name).
			WithHint("Prepare the server under another --name.")
	}
	scaffold, built, err := c.doc.Prepare(c.section)
	if err != nil {
		return e, err
	}
	if built {
		rec.Scaffold = &scaffold
	}
	rec.forget(e)
	if _, err := c.doc.Put(e.path, c.client.named(e.name, fields)); err != nil {
		return e, err
	}
	data, err := c.doc.JSON(e.path)
	e.decode(c.client, data)
	c.entries = append(c.entries, e)
	return e, err
}

func (ed Editor) passData(c *config, w *rewriting) {
	if ed.Data != "" && c.Project == "" && w.entry.env["MCPPREP_DATA"] != ed.Data {
		w.put(w.entry.envAt.With("MCPPREP_DATA"), document.String(ed.Data))
	}
}

// passVariables has the client hand over the wanted variables.
// It returns those that are needed and that this client can't pass.
func (c *config) passVariables(w *rewriting, wanted []variable) (unpassed []string) {
	v, forwarded := c.client.variables, w.entry.forwarded
	for _, variable := range wanted {
		form := v.form
		if variable.isOptional {
			form = v.optional
		}
		switch path := w.entry.envAt.With(variable.name); {
		case v.inherited || w.has(path) || slices.Contains(forwarded, variable.name):
		case v.list != "":
			forwarded = append(forwarded, variable.name)
		case form != "":
			w.put(path, document.String(fmt.Sprintf(form, variable.name)))
		case !variable.isOptional:
			unpassed = append(unpassed, variable.name)
		}
	}
	if added := forwarded[len(w.entry.forwarded):]; len(added) > 0 {
		w.step(document.Path{v.list}, func(at document.Path) (document.Undo, error) { return w.doc.ReplaceHead(at, 0, added) })
	}
	return unpassed
}

type variable struct {
	name       string
	isOptional bool
	// isKept says that a client need not pass it.
	isKept bool
}

// declared lists what the servers take from the environment. A variable that
// mcpprep may find elsewhere is optional as far as the client is concerned.
func declared(servers []Server) []variable {
	var variables []variable
	for _, server := range servers {
		d := server.Definition.Normalize()
		for i, name := range slices.Concat(d.EnvVars, d.OptionalEnvVars) {
			if _, hasCommand := d.EnvFrom[name]; !hasCommand {
				isOptional := i >= len(d.EnvVars) || d.EnvFile != "" || d.EnvClient != nil
				variables = append(variables, variable{name, isOptional, slices.Contains(server.Kept, name)})
			}
		}
	}
	return variables
}
