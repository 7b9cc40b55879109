package clients

import (
	"context"
	"os"
	"slices"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
)

// MovedServers names the servers whose entries have left a file for its gateway.
func (ed Editor) MovedServers(file File) []string {
	rec, err := ed.loadRecord(file)
	if err != nil {
		return nil // reported when the file is edited
	}
	return rec.movedServers()
}

func (r *record) movedServers() (names []string) {
	for _, m := range r.Moves {
		for _, moved := range m.Entries {
			names = append(names, moved.Server)
		}
	}
	return names
}

// refuseMoved spells the command that takes the gateway out of this very file.
func (f File) refuseMoved(server string) error {
	return fault.New(fault.Conflict, "entry-moved", "%s's entry in %s has been moved to the gateway", server, f.Path).
		WithHint("Take the gateway out, which brings the entry back: mcpprep disconnect %s", f.choosingWords(gatewayName))
}

// ForgetMoved deletes a server's moved entries, which then don't come back. Given a variable, it deletes only that one of theirs.
func (ed Editor) ForgetMoved(ctx context.Context, known server.Entry, pkg, variable string) error {
	if dirs, _ := os.ReadDir(allCopies(ed.Home)); len(dirs) == 0 {
		return nil
	}
	lock, err := ed.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	isMeant := func(moved movedEntry) bool {
		return moved.Server == known.Name && moved.Scope == known.Scope && moved.Package == pkg
	}
	for _, rec := range ed.recordsNamedIn(allCopies(ed.Home)) {
		if _, _, found := rec.findMoved(isMeant); !found {
			continue
		}
		if err := rec.forgetMoved(isMeant, variable); err != nil {
			return err
		}
	}
	return nil
}

func (r *record) forgetMoved(isMeant func(movedEntry) bool, variable string) error {
	var meant []movedEntry
	// An entry is also in the copies that were made before it was moved.
	for i := range slices.Backward(r.Moves) {
		m := &r.Moves[i]
		meant = append(meant, slices.DeleteFunc(slices.Clone(m.Entries), func(moved movedEntry) bool { return !isMeant(moved) })...)
		c, err := r.loadCopy(*m)
		if err != nil {
			return err
		}
		for _, moved := range meant {
			e, found := c.find("", moved.Name)
			if !found {
				continue
			}
			path := slices.Concat(e.path, e.envAt.With(variable))
			if variable == "" {
				path = e.whole
				r.forget(e)
				m.Entries = slices.DeleteFunc(m.Entries, isMeant)
			}
			if c.doc.Has(path) {
				if err := c.doc.Delete(path); err != nil {
					return err
				}
				m.content = c.doc.Bytes()
			}
		}
	}
	r.Moves = slices.DeleteFunc(r.Moves, func(m move) bool { return len(m.Entries) == 0 })
	return r.save()
}
