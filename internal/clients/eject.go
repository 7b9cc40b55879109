package clients

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/clients/internal/document"
	"github.com/mcpprep/mcpprep/internal/clients/internal/runner"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Offered returns the servers that an entry starts, as seen from a project ("" for none).
type Offered func(project string, selection server.Selection) ([]Server, error)

// Eject makes our entries start their servers without mcpprep, as they are defined
// today. A gateway's entry becomes one entry for each server. What can't be spelled
// that way is skipped, with the reason.
func (ed Editor) Eject(ctx context.Context, files []File, names []string, offered Offered) (Report, error) {
	return ed.withdraw(ctx, files, names, func(c *config, rec *record, e entry, l launcher) ([]Change, error) {
		servers, err := offered(disk.Real(cmp.Or(l.project, e.scope, c.Project)), server.Selection{Names: l.servers, Profile: l.profile})
		for i := range servers {
			servers[i].Definition = withGraphPath(servers[i].Definition)
		}
		rewind, originals := c.doc.Checkpoint(), slices.Clone(rec.Originals)
		var changes []Change
		switch {
		case err != nil:
		case l.isGateway:
			changes, err = c.ejectGateway(rec, e, servers)
		default:
			changes = []Change{c.ejected(e, servers[0])}
			err = c.eject(rec, e, len(l.kept), servers[0])
		}
		if err != nil {
			rewind()
			rec.Originals = originals
			changes = []Change{c.change(e, l.server(), Skipped)}
			changes[0].Reason = err.Error()
		}
		return changes, nil
	})
}

func (c *config) ejectGateway(rec *record, gateway entry, servers []Server) ([]Change, error) {
	changes := []Change{c.change(gateway, "", Removed)}
	for _, server := range servers {
		if c.doc.Has(c.section.With(server.Name)) || c.runs("", server.Name) {
			continue
		}
		e, err := c.add(rec, server.Name, []string{gatewayName})
		if err != nil {
			return nil, err
		}
		w := c.rewrite(e)
		for _, variable := range declared([]Server{server}) {
			if value, isSet := gateway.env[variable.name]; isSet {
				w.put(e.envAt.With(variable.name), document.String(value))
			}
		}
		c.passVariables(w, declared([]Server{server}))
		if err := errors.Join(w.finish(), c.eject(rec, e, 0, server)); err != nil {
			return nil, fmt.Errorf("%s: %w", server.Name, err)
		}
		changes = append(changes, c.ejected(e, server))
	}
	return changes, c.doc.Delete(gateway.whole)
}

func (c *config) eject(rec *record, e entry, kept int, server Server) error {
	d := server.Definition
	found, wasAdopted := rec.take(c, e, server.Name)
	switch {
	case !d.Tools.IsZero():
		return fmt.Errorf("its tool filter would be lost; if that is fine, drop it with: mcpprep prepare %s --all-tools", server.Name)
	case d.Confine != nil:
		return fmt.Errorf("its confinement would be lost; if that is fine, drop it with: mcpprep prepare %s --no-confine", server.Name)
	case d.URL != "" && wasAdopted:
		return c.restore(e, launcher{}, found) // only the original knows where its secrets go
	case d.URL != "":
		return c.ejectRemote(rec, e, server)
	case d.IsIndexed():
		return errors.New("it needs a project's index, which mcpprep builds")
	}
	words := []string{d.Command}
	if project := cmp.Or(e.scope, c.Project); project != "" && e.cwd == "" && d.Cwd == project {
		// Other checkouts have the program too.
		words[0] = strings.Replace(d.Command, project+"/", "./", 1)
	}
	if d.Installation != nil {
		var err error
		passed := slices.Concat(slices.Sorted(maps.Keys(d.Env)), d.EnvVars, d.OptionalEnvVars)
		if words, err = runner.Spell(c.plainStart(e, server, passed)); err != nil {
			return err
		}
	}
	w := c.rewrite(e)
	words = append(words, d.Args...)
	for i, word := range words {
		words[i] = c.respell(w, word, server)
	}
	w.replaceCommand(words, kept)
	for _, name := range slices.Sorted(maps.Keys(d.Env)) {
		_, isShown := e.env[name]
		if wasAdopted && isCopy(d.Env[name]) && (isShown || slices.Contains(found.Settings, name)) {
			continue // the entry's own value is the one in force
		}
		if value := c.respell(w, d.Env[name], server); value != e.env[name] {
			w.put(e.envAt.With(name), document.String(value))
		}
	}
	return w.finish()
}

func (c *config) ejectRemote(rec *record, e entry, known Server) error {
	d, remote := known.Definition, c.client.remote
	if remote.url == "" {
		return fmt.Errorf("%s reaches a remote server only through a bridge", c.Client)
	}
	w := c.rewrite(e)
	// The entry's env goes, so a secret that was typed there moves into its header.
	fill := func(text string) document.Value {
		for name, value := range e.env {
			text = strings.ReplaceAll(text, "${"+name+"}", "\x00"+value+"\x00")
		}
		parts := strings.Split(text, "\x00")
		for i := 0; i < len(parts); i += 2 {
			parts[i] = c.respell(w, parts[i], known)
		}
		return document.String(strings.Join(parts, ""))
	}
	var headers document.Object
	for _, name := range slices.Sorted(maps.Keys(d.Headers)) {
		headers = append(headers, document.Member{Key: name, Value: fill(d.Headers[name])})
	}
	fields := c.client.remoteEntry(d.Kind, fill(d.URL), headers)
	if err := errors.Join(w.finish(), c.doc.Delete(e.path)); err != nil {
		return err
	}
	_, err := c.addFields(rec, entry{name: e.name, scope: e.scope, path: e.path}, fields)
	return err
}

// respell turns a definition's placeholders into text that the client understands,
// and fails the rewriting if there is none.
func (c *config) respell(w *rewriting, text string, known Server) string {
	v, d := c.client.variables, known.Definition
	refuse := func(what string) { w.err = fmt.Errorf("%s has nothing to put in place of %s", c.Client, what) }
	if strings.Contains(text, "$${") {
		refuse("$${")
	}
	for _, ref := range shellVariables.references(text) {
		var spelled string
		switch setting := d.Env[ref.variable]; {
		case ref.variable == server.DataPlaceholder:
			spelled = known.Data
		case ref.variable == server.ProjectPlaceholder:
			spelled = "."
		case setting != "":
			// A client looks in its own environment, not the entry's. One setting can't refer to another.
			spelled = c.respell(w, setting, Server{Data: known.Data})
		case ref.variable == server.IndexPlaceholder, ref.variable == server.InstallationPlaceholder, v.form == "", strings.Contains(ref.fallback, "${"):
			refuse(ref.source)
		case v.optional == shellVariables.optional:
			continue
		case ref.fallback != "":
			refuse(ref.source)
		default:
			spelled = fmt.Sprintf(v.form, ref.variable)
		}
		text = strings.ReplaceAll(text, ref.source, spelled)
	}
	return text
}

// ejected reports an ejected entry, with whatever it now has to do without.
func (c *config) ejected(e entry, server Server) Change {
	d := server.Definition
	var notes []string
	if d.EnvFile != "" && e.envFile == "" {
		notes = append(notes, "it no longer reads "+d.EnvFile)
	}
	if len(d.EnvFrom) > 0 {
		notes = append(notes, "no command supplies "+strings.Join(slices.Sorted(maps.Keys(d.EnvFrom)), ", ")+" any more")
	}
	notes = append(notes, storedNote(server.Kept))
	if at := d.EnvClient; at != nil && (at.File != c.Path && !at.IsPortable() || at.Name != e.name) {
		notes = append(notes, fmt.Sprintf("check that it has the secrets and arguments of the entry %q in %s", at.Name, at.File))
	}
	if d.Cwd != "" && e.cwd == "" && d.Cwd != cmp.Or(e.scope, c.Project) {
		notes = append(notes, "it no longer starts in "+d.Cwd)
	}
	if strings.Contains(fmt.Sprint(d.Args, d.Env), "${data}") {
		notes = append(notes, "its data stays in "+server.Data)
	}
	change := c.change(e, server.Name, Ejected)
	change.Reason = joinNotes(notes)
	return change
}
