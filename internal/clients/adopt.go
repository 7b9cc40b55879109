package clients

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/secret"
	"github.com/mcpprep/mcpprep/internal/clients/internal/document"
)

// PickedScripts is the reason for a server that has install scripts, and a runner that picks among them.
const PickedScripts = "picked-scripts"

// Prepared returns a wanted server as it now stands in the catalog, or why it
// could not be prepared.
type Prepared func(name string) (Server, error)

// Adopt makes the surveyed entries start mcpprep, each only if its server was
// prepared and the entry is still what was surveyed.
func (ed Editor) Adopt(ctx context.Context, s *Survey, prepared Prepared) (Report, error) {
	all := newReport()
	all.Problems = append(all.Problems, s.problems...)
	for rest := s.findings; len(rest) > 0; {
		file, count := rest[0].file, 1
		for count < len(rest) && rest[count].file == file {
			count++
		}
		report, err := ed.adoptFile(ctx, file, ed.settle(rest[:count], prepared))
		if ctx.Err() != nil {
			return all, ctx.Err()
		}
		if err != nil {
			report = Report{Problems: file.problems(err)}
		}
		all.add(report)
		rest = rest[count:]
	}
	return all, nil
}

// settle brings each finding up to date with how its server's preparation went.
func (ed Editor) settle(findings []finding, prepared Prepared) []finding {
	findings = slices.Clone(findings)
	for i := range findings {
		f := &findings[i]
		if f.change.Definition == nil {
			continue
		}
		server, err := prepared(f.change.Server)
		if err == nil {
			var note string
			note, err = ed.carryGraph(f.entry, f.reading.definition, server)
			f.scope = server.Scope
			f.change.Definition, f.change.Reason = &server.Definition, cmp.Or(note, f.change.Reason)
		}
		if err != nil {
			f.change.Action, f.change.Reason, f.change.Hint = Failed, err.Error(), fault.From(err).Hint
		}
		if fault.HasReason(err, PickedScripts) {
			f.change.Action = Skipped
		}
	}
	return findings
}

func (ed Editor) adoptFile(ctx context.Context, file File, findings []finding) (Report, error) {
	return ed.edit(ctx, file, func(c *config, rec *record) ([]Change, error) {
		changes := make([]Change, len(findings))
		for i, f := range findings {
			if changes[i] = f.change; f.change.Action != Adopted {
				continue
			}
			if err := ed.takeOver(c, rec, f); err != nil {
				changes[i].Action, changes[i].Reason = Skipped, err.Error()
			}
		}
		return changes, nil
	})
}

func (ed Editor) takeOver(c *config, rec *record, f finding) error {
	e, _ := c.find(f.entry.scope, f.entry.name)
	r, err := c.understand(e)
	if err != nil || !reflect.DeepEqual(r, f.reading) {
		return errors.New("it changed while its server was being prepared; run adopt again")
	}
	l := ed.launcherFor(c.File, f.change.Server)
	if e.scope != "" {
		l.project = f.scope
	}
	if err := c.checkWritable(l); err != nil {
		return err
	}
	l.kept = r.kept
	w := c.rewrite(e)
	if r.definition.URL != "" {
		c.makeLocal(w, r)
	}
	w.replaceCommand(l.head(), len(l.kept))
	// These stood on the command line or in a URL, as references and never as secrets.
	for _, name := range slices.Sorted(maps.Keys(r.values)) {
		if !w.has(e.envAt.With(name)) {
			w.put(e.envAt.With(name), document.String(r.values[name]))
		}
	}
	ed.passData(c, w)
	if w.err == nil && slices.ContainsFunc(w.undo, c.hidesCredential) {
		w.err = errors.New("a comment among its arguments may hold a credential; move the comment out of the list")
	}
	if err := w.finish(); err != nil {
		return err
	}
	rec.forget(e)
	settings := slices.DeleteFunc(slices.Sorted(maps.Keys(r.definition.Env)), func(name string) bool {
		_, isInEntry := e.env[name]
		return !isInEntry
	})
	rec.Originals = append(rec.Originals, original{Scope: e.scope, Name: e.name, Server: f.change.Server, Settings: settings, Undo: w.undo})
	return nil
}

// makeLocal turns a remote entry's fields into a local one's by renaming them,
// so that each value keeps its place and no secret has to be written again.
func (c *config) makeLocal(w *rewriting, r reading) {
	e := w.entry
	w.rename(document.Path{e.urlKey}, c.client.commandKey())
	if e.commandAt == nil {
		w.put(e.argsAt, document.List{})
	}
	if typeAt := (document.Path{"type"}); w.has(typeAt) {
		w.put(typeAt, document.String(cmp.Or(c.client.stdioType, "stdio")))
	}
	if headersAt := (document.Path{cmp.Or(c.client.headers, "headers")}); w.has(headersAt) {
		if w.has(e.envAt) {
			w.rename(e.envAt, "_"+e.envAt[0]) // it is empty, and in the way
		}
		w.rename(headersAt, e.envAt[0])
	}
	for _, header := range slices.Sorted(maps.Keys(r.renamed)) {
		name := r.renamed[header]
		w.rename(e.envAt.With(header), name)
		if value, isDeclared := r.values[name]; isDeclared && value != e.headers[header] {
			w.put(e.envAt.With(name), document.String(value))
		}
	}
	if e.bearerVariable != "" {
		w.rename(document.Path{"bearer_token_env_var"}, c.client.variables.list)
		w.put(document.Path{c.client.variables.list}, document.List{e.bearerVariable})
	}
}

var stringLiteral = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'[^']*'`) })

// hidesCredential looks at the one kind of text that reaches a record without
// having been understood: comments between arguments.
func (c *config) hidesCredential(undo document.Undo) bool {
	marks := "/#"
	if c.client.syntax == document.YAML {
		marks = "#" // its strings need no quotes
	}
	if !strings.ContainsAny(stringLiteral().ReplaceAllString(undo.Source, ""), marks) {
		return false
	}
	words := strings.FieldsFunc(undo.Source, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"',", r) })
	return strings.Join(secret.InArguments(words), "") != "" ||
		slices.ContainsFunc(words, func(word string) bool { return secret.SuspectName(word) || secret.SuspectValue(word) })
}
