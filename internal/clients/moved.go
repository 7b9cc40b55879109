package clients

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
)

// A move is the entries that one connect took out of a file for the gateway. They
// rest among the home's secrets, in a copy of that file, and are read as if they were still in it.
type move struct {
	// Copy is that copy's name, and After the digest of the file as connect left it.
	Copy    string       `json:"copy"`
	After   string       `json:"after"`
	Entries []movedEntry `json:"entries"`

	// content is set until the copy is written.
	content []byte
}

type movedEntry struct {
	Name    string `json:"name"`
	Server  string `json:"server"`
	Scope   string `json:"scope,omitempty"`
	Package string `json:"package"`
}

func allCopies(home string) string { return filepath.Join(home, "secrets", "moved") }

func (r *record) copies() string {
	return filepath.Join(allCopies(filepath.Dir(filepath.Dir(r.path))), filepath.Base(r.path))
}

func (r *record) loadCopy(m move) (*config, error) {
	file := r.File
	file.Path = filepath.Join(r.copies(), m.Copy)
	c, err := load(file)
	if err == nil && c.saved == nil {
		err = fault.New(fault.Failed, "bad-record", "%s is gone, with the entries that were moved out of %s", file.Path, r.File.Path).
			WithHint("Put it back. Or delete %s, and connect those servers anew.", r.path)
	}
	if err != nil {
		return nil, err
	}
	c.File = r.File
	return c, nil
}

// dropUndone forgets the moves whose entries are all in the file: the write that was to take them out never happened.
func (r *record) dropUndone(c *config) {
	r.Moves = slices.DeleteFunc(r.Moves, func(m move) bool {
		before, err := r.loadCopy(m)
		return err == nil && !slices.ContainsFunc(m.Entries, func(moved movedEntry) bool {
			was, _ := before.find("", moved.Name)
			now, found := c.find("", moved.Name)
			return !found || !slices.Equal(now.words, was.words) || !maps.Equal(now.env, was.env)
		})
	})
}

// findMoved returns the first moved entry that matches.
func (r *record) findMoved(matches func(movedEntry) bool) (*config, entry, bool) {
	for _, m := range r.Moves {
		if i := slices.IndexFunc(m.Entries, matches); i >= 0 {
			if c, err := r.loadCopy(m); err == nil {
				e, found := c.find("", m.Entries[i].Name)
				return c, e, found
			}
		}
	}
	return nil, entry{}, false
}

// Moved is Supply for a server whose entry has been moved to a gateway, while its name stood for the same package.
func Moved(home string, known server.Entry, pkg, project string) (Supplied, bool) {
	for _, rec := range (Editor{Home: home}).recordsNamedIn(allCopies(home)) {
		c, e, found := rec.findMoved(func(moved movedEntry) bool {
			at := known.Definition.EnvClient // a project's copy of the server has the same
			isItsEntry := at != nil && at.File == rec.File.Path && at.Name == moved.Name && at.Project == ""
			return moved.Package == pkg && (isItsEntry || moved.Server == known.Name && moved.Scope == known.Scope)
		})
		if found {
			return c.supplies(e, project), true
		}
	}
	return Supplied{}, false
}

// supplies returns what an entry of ours hands to its server.
func (c *config) supplies(e entry, project string) Supplied {
	l, _ := e.launcher()
	if project == "" {
		project, _ = os.Getwd()
	}
	supplied := c.fillIn(reading{values: e.env, kept: l.kept}, project)
	delete(supplied.Env, "MCPPREP_DATA")
	return supplied
}

func (s Supplied) equal(other Supplied) bool {
	return maps.Equal(s.Env, other.Env) && slices.Equal(s.Args, other.Args)
}
