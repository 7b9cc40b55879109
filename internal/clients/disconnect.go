package clients

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
)

// Disconnect takes our entries out of the files: those named, by their own name
// or their server's, or else all. An adopted entry becomes what it was, with the
// secrets that it has today.
func (ed Editor) Disconnect(ctx context.Context, files []File, names []string) (Report, error) {
	return ed.withdraw(ctx, files, names, func(c *config, rec *record, e entry, l launcher) ([]Change, error) {
		found, wasAdopted := rec.take(c, e, l.server())
		if !wasAdopted {
			return []Change{c.change(e, l.server(), Removed)}, c.doc.Delete(e.whole)
		}
		change := c.change(e, l.server(), Restored)
		notes := []string{graphNote(e, found)}
		if ed.Stored != nil { // The entry's own value may be one that a stored one replaced.
			notes = append(notes, storedNote(ed.Stored(disk.Real(cmp.Or(l.project, e.scope, c.Project)), l.server())))
		}
		change.Reason = joinNotes(notes)
		return []Change{change}, c.restore(e, l, found)
	})
}

func storedNote(variables []string) string {
	if len(variables) == 0 {
		return ""
	}
	return "it no longer gets the stored " + strings.Join(variables, ", ")
}

func joinNotes(notes []string) string {
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; ")
}

func (c *config) restore(e entry, l launcher, found original) error {
	w := c.rewrite(e)
	for _, undo := range slices.Backward(found.Undo) {
		w.revert(undo.SetHead(e.argsAt, e.listLength()-len(l.kept), e.listLength()))
	}
	return w.finish()
}

// A withdrawal makes one entry of ours stop starting mcpprep.
type withdrawal func(*config, *record, entry, launcher) ([]Change, error)

func (ed Editor) withdraw(ctx context.Context, files []File, names []string, withdraw withdrawal) (Report, error) {
	if err := ed.checkNames(slices.Concat(files, ed.Spared), names); err != nil {
		return Report{}, err
	}
	all := newReport()
	for _, file := range files {
		report, err := ed.edit(ctx, file, func(c *config, rec *record) ([]Change, error) {
			return ed.withdrawFrom(c, rec, names, withdraw)
		})
		if err != nil && (len(files) == 1 || ctx.Err() != nil) {
			return all, err
		}
		if err != nil {
			report = Report{Problems: file.problems(err)}
		}
		all.add(report)
	}
	for _, file := range ed.Spared {
		all.add(ed.listSpared(file, names))
	}
	return all, nil
}

func (ed Editor) listSpared(file File, names []string) (report Report) {
	c, err := load(file)
	if err != nil {
		return Report{Problems: file.problems(err)}
	}
	for _, e := range c.entries {
		if l, isMeant := ed.chosen(e, names); isMeant {
			change := c.change(e, l.server(), Skipped)
			change.Reason = "the file is another project's, and may be committed"
			change.Hint = "To change it too, run the same command with: " + shellescape.QuoteCommand([]string{"--project", file.Project})
			report.Changes = append(report.Changes, change)
		}
	}
	return report
}

// chosen reports whether an entry is ours and, if there are names, has one of them.
func (ed Editor) chosen(e entry, names []string) (launcher, bool) {
	l, isOurs := e.launcher()
	return l, isOurs && ed.owns(l) && (len(names) == 0 || slices.Contains(names, e.name) || slices.Contains(names, l.server()))
}

func (ed Editor) withdrawFrom(c *config, rec *record, names []string, withdraw withdrawal) ([]Change, error) {
	if c.doc == nil {
		return nil, nil
	}
	rec.isShrinking = true
	var changes []Change
	if len(names) == 0 || slices.ContainsFunc(c.entries, func(e entry) bool { l, isMeant := ed.chosen(e, names); return isMeant && l.isGateway }) {
		var err error
		if changes, err = c.moveBack(rec); err != nil {
			return nil, err
		}
	}
	for _, e := range c.entries {
		l, isMeant := ed.chosen(e, names)
		if !isMeant {
			continue
		}
		changes = slices.DeleteFunc(changes, func(back Change) bool {
			return back.Action == Restored && back.Name == e.name && back.Project == e.scope
		})
		changed, err := withdraw(c, rec, e, l)
		if err != nil {
			return nil, err
		}
		changes = append(changes, changed...)
	}
	if rec.Scaffold == nil || len(changes) == 0 {
		return changes, nil
	}
	dismantled, err := c.doc.Dismantle(*rec.Scaffold)
	if dismantled {
		rec.Scaffold = nil
	}
	return changes, err
}

// checkNames refuses, before anything is written, a name that no entry of ours has.
func (ed Editor) checkNames(files []File, names []string) error {
	if len(names) == 0 {
		return nil
	}
	ours, refusals := map[string]bool{}, map[string]error{}
	var unread error
	for _, file := range files {
		c, err := load(file)
		if err != nil {
			unread = err
			continue
		}
		for _, name := range ed.MovedServers(file) {
			refusals[name] = file.refuseMoved(name)
		}
		for _, e := range c.entries {
			l, _ := e.launcher()
			if err := ed.checkOurs(c, e, l); err != nil {
				refusals[e.name] = err
			} else {
				ours[e.name], ours[l.server()] = true, true
			}
		}
	}
	for _, name := range names {
		switch {
		case ours[name]:
		case refusals[name] != nil:
			return refusals[name]
		case unread != nil:
			return unread
		default:
			return fault.New(fault.NotFound, "unknown-entry", "no entry is called %q or runs a server of that name", name).
				WithHint("Leave the name out and add --dry-run to see what is connected.")
		}
	}
	return nil
}
