package clients

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/clients/internal/document"
)

const recordSchema = "mcpprep/client-record-1"

// A record is what it takes to leave one file as mcpprep found it. It holds only
// text that was taken out of the file, and secrets are never taken out.
type record struct {
	Schema string `json:"schema"`
	File   File   `json:"file"`
	// Created says that there was no file.
	Created   bool               `json:"created,omitempty"`
	Scaffold  *document.Scaffold `json:"scaffold,omitempty"`
	Originals []original         `json:"originals,omitempty"`
	Moves     []move             `json:"moves,omitempty"`

	path string
	// isShrinking is set by an edit that takes entries out.
	isShrinking bool
}

// An original is the way back from one adopted entry.
type original struct {
	Scope  string `json:"scope,omitempty"`
	Name   string `json:"name"`
	Server string `json:"server"`
	// Settings names the entry's variables whose values the definition took.
	Settings []string `json:"settings,omitempty"`
	// Undo is applied last first. Its paths start at the entry.
	Undo []document.Undo `json:"undo"`
}

func (ed Editor) recordsDir() string { return filepath.Join(ed.Home, "clients") }

func (ed Editor) loadRecord(file File) (*record, error) {
	path := filepath.Join(ed.recordsDir(), digest.Hex(digest.Bytes([]byte(followLinks(file.Path))))+".json")
	rec, err := readRecord(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &record{Schema: recordSchema, File: file, path: path}, nil
	}
	return rec, err
}

// recordsNamedIn reads the record of each name that dir holds. A damaged one is reported when its file is edited.
func (ed Editor) recordsNamedIn(dir string) (records []*record) {
	names, _ := os.ReadDir(dir)
	for _, name := range names {
		if rec, err := readRecord(filepath.Join(ed.recordsDir(), name.Name())); err == nil {
			records = append(records, rec)
		}
	}
	return records
}

func readRecord(path string) (*record, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	rec := &record{path: path}
	if err := json.Unmarshal(data, rec); err != nil || rec.Schema != recordSchema {
		return nil, fault.New(fault.Failed, "bad-record", "%s is damaged, or was written by a later mcpprep", path).
			WithHint("Upgrade mcpprep, or delete that file and use disconnect --eject for the entries that were adopted.")
	}
	return rec, nil
}

// save writes new copies before the record, and deletes those that are done with after it.
func (r *record) save() error {
	for _, m := range r.Moves {
		if m.content != nil {
			if err := atomicfile.Write(filepath.Join(r.copies(), m.Copy), m.content, 0o600); err != nil {
				return err
			}
		}
	}
	if err := atomicfile.WriteJSON(r.path, r); err != nil {
		return err
	}
	files, _ := os.ReadDir(r.copies())
	var err error
	for _, file := range files {
		if !slices.ContainsFunc(r.Moves, func(m move) bool { return m.Copy == file.Name() }) {
			err = errors.Join(err, os.Remove(filepath.Join(r.copies(), file.Name())))
		}
	}
	return err
}

// forget drops what is on record under an entry's name.
func (r *record) forget(e entry) {
	r.Originals = slices.DeleteFunc(r.Originals, func(o original) bool { return o.Scope == e.scope && o.Name == e.name })
}

// forgetDeleted drops the ways back from a server's entries that are gone, so that
// a new entry isn't taken for one of them under another name.
func (r *record) forgetDeleted(c *config, server string) {
	r.Originals = slices.DeleteFunc(r.Originals, func(o original) bool { return o.Server == server && !c.runs(o.Scope, server) })
}

// runs reports whether an entry in that scope starts the server through mcpprep.
func (c *config) runs(scope, server string) bool {
	return slices.ContainsFunc(c.entries, func(e entry) bool {
		l, isOurs := e.launcher()
		return isOurs && e.scope == scope && l.server() == server
	})
}

// take removes and returns the way back from an entry, even one that the user
// has renamed since.
func (r *record) take(c *config, e entry, server string) (original, bool) {
	i := slices.IndexFunc(r.Originals, func(o original) bool { return o.Scope == e.scope && o.Name == e.name })
	if i < 0 {
		i = slices.IndexFunc(r.Originals, func(o original) bool {
			_, stillThere := c.find(o.Scope, o.Name)
			return o.Server == server && !stillThere && (o.Scope == e.scope || !c.runs(o.Scope, server))
		})
	}
	if i < 0 {
		return original{}, false
	}
	found := r.Originals[i]
	r.Originals = slices.Delete(r.Originals, i, i+1)
	return found, true
}

// Files lists the files that may start this home's servers: the user's, the
// project's if one is given, and every other that this home has edited.
func (ed Editor) Files(project string) []File {
	files, _ := Choice{}.Files()
	if project != "" {
		inProject, _ := Choice{Project: project}.Files()
		files = append(files, inProject...)
	}
	for _, rec := range ed.recordsNamedIn(ed.recordsDir()) {
		files = append(files, rec.File)
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(existing(files), func(file File) bool {
		target := followLinks(file.Path)
		repeated := seen[target]
		seen[target] = true
		return repeated
	})
}
