package clients

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/clients/internal/document"
	"github.com/mcpprep/mcpprep/internal/server"
)

// A leaving is an entry whose server a gateway is to offer instead.
type leaving struct {
	entry  entry
	server Server
}

// planMove divides the entries that run a gateway's servers into those that can go, and those that must stay.
func (ed Editor) planMove(c *config, servers []Server) (going []leaving, staying []Change) {
	for _, e := range c.entries {
		l, isOurs := ed.chosen(e, nil)
		i := slices.IndexFunc(servers, func(server Server) bool { return isOurs && server.Name == l.server() })
		if i < 0 || e.scope != "" {
			continue
		}
		err := ed.checkMovable(c, e, servers[i])
		if slices.ContainsFunc(c.entries, func(other entry) bool {
			theirs, isOurs := ed.chosen(other, nil)
			return isOurs && other.scope == "" && other.name != e.name && theirs.server() == l.server() && !c.supplies(e, "").equal(c.supplies(other, ""))
		}) {
			err = errors.New("another entry gives the server other values")
		}
		if err == nil {
			going = append(going, leaving{e, servers[i]})
			continue
		}
		change := c.change(e, l.server(), Skipped)
		change.Reason = "it stays an entry of its own, since " + err.Error()
		staying = append(staying, change)
	}
	return going, staying
}

// checkMovable says what the gateway couldn't do as the client does it.
func (ed Editor) checkMovable(c *config, e entry, known Server) error {
	l, _ := e.launcher()
	d := known.Definition
	keys, _ := c.doc.Keys(e.whole)
	for _, key := range keys {
		if value, _ := c.doc.JSON(e.whole.With(key)); (strings.Contains(strings.ToLower(key), "tools") || key == "env_keys") && strings.Trim(string(value), "[]{}\"* \t\r\n") != "" {
			return fmt.Errorf("its %s would be lost", key)
		}
	}
	if _, err := c.doc.Value(e.whole); err != nil {
		return err
	}
	if i := slices.IndexFunc(c.referencesIn(e), func(ref reference) bool { return !ref.isKnowable() }); i >= 0 {
		return fmt.Errorf("only the client knows %s", c.referencesIn(e)[i].source)
	}
	earlier, wasMoved := Moved(ed.Home, server.Entry{Scope: known.Scope, Name: known.Name, Definition: d}, known.Package, "")
	switch given := c.supplies(e, ""); {
	case e.disabled:
		return errors.New("it is disabled")
	case e.problem != nil:
		return e.problem
	case l.project != "" || e.cwd != "" && d.Cwd == "" || e.envFile != "" && d.EnvFile == "":
		return errors.New("it has a directory or an env file of its own")
	case c.Project != "" && (d.EnvClient != nil && len(d.EnvVars)+len(d.OptionalEnvVars) > 0 || len(l.kept) > 0 || len(given.Env) > len(given.Borrowed)):
		return errors.New("others who use this file need the values in it")
	case wasMoved && !earlier.equal(given):
		return errors.New("a gateway has the server already, with another entry's values")
	}
	return nil
}

// referencesIn lists what the client fills in for an entry of ours.
func (c *config) referencesIn(e entry) []reference {
	l, _ := e.launcher()
	return c.client.variables.references(strings.Join(append(slices.Sorted(maps.Values(e.env)), l.kept...), " "))
}

// passedTo returns the variables that the client handed to these entries, as if a server declared them.
func (c *config) passedTo(going []leaving) Server {
	var d server.Definition
	for _, g := range going {
		d.OptionalEnvVars = append(d.OptionalEnvVars, g.entry.forwarded...)
		for _, ref := range c.referencesIn(g.entry) {
			switch {
			case ref.variable == "" || ref.variable == "CLAUDE_PROJECT_DIR":
			case ref.isOptional:
				d.OptionalEnvVars = append(d.OptionalEnvVars, ref.variable)
			default:
				d.EnvVars = append(d.EnvVars, ref.variable)
			}
		}
	}
	return Server{Definition: d}
}

// move takes entries out of the file, and keeps a copy of it as it stands with them.
func (c *config) move(rec *record, going []leaving) (changes []Change, err error) {
	if len(going) == 0 {
		return nil, nil
	}
	m := move{content: c.doc.Bytes()}
	m.Copy = digest.Hex(digest.Bytes(slices.Concat([]byte(c.Path), m.content))) + filepath.Ext(c.Path) // which may tell its syntax
	for _, g := range going {
		if err := c.doc.Delete(g.entry.whole); err != nil {
			return nil, err
		}
		m.Entries = append(m.Entries, movedEntry{Name: g.entry.name, Server: g.server.Name, Scope: g.server.Scope, Package: g.server.Package})
		change := c.change(g.entry, g.server.Name, MovedIn)
		change.Reason = "the gateway offers it now"
		changes = append(changes, change)
	}
	m.After = digest.Bytes(c.doc.Bytes())
	rec.Moves = append(rec.Moves, m)
	return changes, nil
}

// moveBack returns the entries that were moved to the gateway. A file that nobody has changed gets its very bytes back.
func (c *config) moveBack(rec *record) (changes []Change, err error) {
	var remaining []move
	for _, m := range slices.Backward(rec.Moves) {
		before, err := rec.loadCopy(m)
		if err != nil {
			return nil, err
		}
		content, stuck := before.saved, []movedEntry(nil)
		isAsLeft := digest.Bytes(c.doc.Bytes()) == m.After
		for _, moved := range m.Entries {
			e, _ := before.find("", moved.Name)
			change := c.change(e, moved.Server, Restored)
			if c.doc.Has(e.whole) {
				change.Action, change.Reason = Skipped, "another entry has its name now; rename that one, and disconnect again"
				stuck = append(stuck, moved)
			} else if !isAsLeft {
				if err := c.putBack(before.doc, e.whole); err != nil {
					return nil, err
				}
			}
			changes = append(changes, change)
		}
		if !isAsLeft {
			content = c.doc.Bytes()
		}
		if m.Entries = stuck; len(stuck) > 0 {
			remaining = slices.Insert(remaining, 0, m)
		}
		next := &config{File: c.File, client: c.client, saved: content}
		if err := next.readDocument(); err != nil {
			return nil, err
		}
		c.doc, c.section, c.entries = next.doc, next.section, next.entries
	}
	rec.Moves = remaining
	return changes, nil
}

func (c *config) putBack(from *document.Document, path document.Path) error {
	value, err := from.Value(path)
	if err != nil {
		return err
	}
	if fields, isObject := value.(document.Object); isObject && c.client.listed {
		value = document.Item(fields)
	}
	_, err = c.doc.Put(path, value)
	return err
}
