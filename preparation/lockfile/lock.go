package lockfile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/catalog"
	"github.com/mcpprep/mcpprep/internal/clients"
	"github.com/mcpprep/mcpprep/internal/indexes"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/sources"
)

// Request says what to write into a project's lock file. The servers that are there already stay.
type Request struct {
	// Names are locked as they are prepared now. None means those in the file or, without a file, every enabled server.
	Names []string
	// Remove takes Names out instead.
	Remove bool
	// Check writes nothing.
	Check bool
}

// Locked describes a project's lock file.
type Locked struct {
	Path    string   `json:"path"`
	Servers []string `json:"servers"`
	// Changed lists the servers whose part of the file changed or, in a check, would.
	Changed []string `json:"changed"`
	// Merged means that the file had a merge conflict, and has none now.
	Merged bool `json:"merged,omitempty"`
	// Notes say what was left out or assumed.
	Notes []string `json:"notes,omitempty"`
}

// Lock records servers in a project's lock file: definitions, whole dependency trees and tool digests.
func Lock(ctx context.Context, l launch.Launcher, request Request, project string) (Locked, error) {
	if project == "" {
		return Locked{}, launch.NoProject(Name)
	}
	if !request.Check { // Or of two that read the same file, the second would write over the first.
		turn, err := l.Store.Lock(ctx, Path(project))
		if err != nil {
			return Locked{}, err
		}
		defer turn.Close()
	}
	file, err := load(project)
	var notes []string
	merging := errors.Is(err, errConflict) && !request.Check
	if merging {
		file, notes, err = merge(ctx, project, request.Names)
	}
	if err != nil && (request.Check || request.Remove || !fault.HasReason(err, "no-lock-file")) {
		return Locked{}, err
	}
	var names []string
	// What is prepared here may be older than the other side, so a merge takes only what is named.
	if !merging || request.Remove || len(request.Names) > 0 {
		if names, err = namesToLock(ctx, l, request, file, project); err != nil {
			return Locked{}, err
		}
	}
	locked := Locked{Path: Path(project), Merged: merging, Changed: []string{}}
	w := locker{Launcher: l, file: file, project: project, named: len(request.Names) > 0 && !request.Check, notes: notes}
	var refusals []refusal
	for _, name := range names {
		before := digest.JSON(file.Servers[name])
		if request.Remove {
			delete(file.Servers, name)
		} else if err := w.lock(ctx, name); ctx.Err() != nil {
			return Locked{}, context.Cause(ctx)
		} else if err != nil {
			refusals = append(refusals, refusal{name, fault.From(err)})
		}
		if digest.JSON(file.Servers[name]) != before {
			locked.Changed = append(locked.Changed, name)
		}
	}
	if len(refusals) > 0 {
		return Locked{}, refuse(refusals)
	}
	locked.Servers, locked.Notes = append([]string{}, file.Names()...), w.notes
	if request.Check {
		return locked, nil
	}
	if len(locked.Changed) > 0 || merging {
		data, err := file.Bytes()
		if err == nil {
			err = atomicfile.Write(locked.Path, data, 0o644)
		}
		if err != nil {
			return Locked{}, err
		}
	}
	for _, entry := range w.shared {
		if err := l.Catalog.Note(ctx, entry, func(t *catalog.Tracking) { t.Locked = entry.Revision }); err != nil {
			return Locked{}, err
		}
	}
	return locked, nil
}

// refusal is why one server can't be locked.
type refusal struct {
	name string
	why  *fault.Error
}

// refuse makes one error, with the first one's code and reason.
func refuse(refusals []refusal) error {
	first := refusals[0].why
	if len(refusals) == 1 {
		return first
	}
	var lines, hints []string
	for _, r := range refusals {
		line := r.why.Message
		if !strings.HasPrefix(line, r.name+" ") {
			line = r.name + ": " + line
		}
		lines = append(lines, line)
		if r.why.Hint != "" && !slices.Contains(hints, r.why.Hint) {
			hints = append(hints, r.why.Hint)
		}
	}
	return fault.New(first.Code, first.Reason, "%d servers can't be locked, so nothing was written\n%s", len(refusals), strings.Join(lines, "\n")).
		WithHint("%s", strings.Join(hints, "\n"))
}

func namesToLock(ctx context.Context, l launch.Launcher, request Request, file File, project string) ([]string, error) {
	if request.Remove {
		if len(request.Names) == 0 || slices.ContainsFunc(request.Names, func(name string) bool { return !slices.Contains(file.Names(), name) }) {
			return nil, fault.New(fault.NotFound, "not-locked", "--remove takes names that are in %s", Name).
				WithHint("mcpprep sync --dry-run lists them.")
		}
	}
	if len(request.Names) > 0 {
		return server.Distinct(request.Names)
	}
	if len(file.Servers) > 0 {
		return file.Names(), nil
	}
	names, err := l.Catalog.Preparable(ctx, project)
	if err == nil && len(names) == 0 {
		err = fault.New(fault.NotFound, "unknown-server", "there is no server to lock").WithHint("Prepare one first: mcpprep prepare SPEC")
	}
	return names, err
}

// locker puts prepared servers into a file.
type locker struct {
	launch.Launcher
	file    File
	project string
	// named says that the person asked for these very servers.
	named bool
	notes []string
	// shared are the entries whose own settings go into the file.
	shared []server.Entry
}

// lock leaves out a person's own settings, unless they share them by naming the server, and others can use them.
func (w *locker) lock(ctx context.Context, name string) error {
	l, file, project := w.Launcher, w.file, w.project
	plan, err := l.Runnable(ctx, name, project, launch.Resolved{})
	// Unasked, it would undo the edit without a word.
	if was := file.Servers[name]; was.isEdited() && (err != nil || !w.named && was.Definition.Version() != plan.Entry.Definition.Version()) {
		return file.editedByHand(name)
	}
	if file.has(name) && fault.Is(err, fault.NotFound) {
		return fault.New(fault.NotPrepared, "not-synced", "%s is in %s, but not in this home", name, Name).WithHint("Run: mcpprep sync")
	}
	if fault.Is(err, fault.NotPrepared) && awaitsIndex(plan, file.Servers[name], project) {
		return nil
	}
	if err != nil {
		return err
	}
	shown := plan.Entry
	shown.Definition = clients.AsShown(l.Home.Dir, shown, project, false)
	server, err := forOthers(shown, project)
	own := Own(ctx, l, plan.Entry)
	if previous, inFile := file.Servers[name]; inFile && (!w.named || fault.HasReason(err, "not-portable")) {
		if len(own.Env) > 0 && err == nil {
			w.notes = append(w.notes, fmt.Sprintf("%s keeps your %s on this machine only; to share: mcpprep lock %[1]s", name, strings.Join(slices.Sorted(maps.Keys(own.Env)), ", ")))
		}
		shown.Definition = withoutOwn(shown.Definition, own, previous.Definition)
		server, err = forOthers(shown, project)
	} else if hasVariables(own) {
		w.shared = append(w.shared, plan.Entry)
	}
	if err != nil {
		return err
	}
	if err := w.shareSource(ctx, plan.Entry, server.Definition.Installation); err != nil {
		return err
	}
	server.Commit = commitToLock(l, server, file.Servers[name])
	if index := plan.Manifest.Index; index != nil {
		// The other settings are paths on this machine.
		server.Settings = indexes.Settings{Resolve: index.Settings.Resolve, Resources: index.Settings.Resources}
	}
	if err := embedDependencies(l, &server, plan.Manifest.Lock); err != nil {
		return err
	}
	report, err := l.Approved(plan)
	if previous, inFile := file.Servers[plan.Entry.Name]; err != nil && inFile && sameDefinition(previous.Definition, server.Definition) {
		server.Tools = previous.Tools // synced with --no-probe
	} else if err != nil {
		return err
	} else {
		server.Tools = toolDigests(report.Tools)
	}
	file.Servers[plan.Entry.Name] = server
	return nil
}

// shareSource has a recipe name its directory's files as a clone will have them.
func (w *locker) shareSource(ctx context.Context, entry server.Entry, recipe *server.Recipe) error {
	var previous string
	if locked := w.file.Servers[entry.Name].Definition.Installation; locked != nil {
		previous = locked.Source
	}
	spec, unparsed := sources.ParseSpec(entry.Spec)
	if recipe == nil || recipe.Source == "" || unparsed != nil || recipe.Source == previous && !w.named {
		return nil //nolint:nilerr // a definition that was added as JSON has no directory to ask git about
	}
	shared, err := sources.Finder{Store: w.Store}.Share(ctx, spec, *recipe)
	if fault.HasReason(err, "unknown-artifact") && recipe.Source == previous {
		return nil
	}
	if err != nil {
		return err
	}
	if shared.Edited && shared.Digest != previous {
		return fault.New(fault.NotPrepared, "source-changed", "%s was prepared from other files than %s holds now, so nobody could sync it", entry.Name, spec).
			WithHint("Take the change first: mcpprep prepare %s", entry.Name)
	}
	if len(shared.Untracked) > 0 {
		w.notes = append(w.notes, fmt.Sprintf("%s is locked without %s that git doesn't track (%s). After a git add, lock again.",
			entry.Name, text.Count(len(shared.Untracked), "file"), text.Line(strings.Join(shared.Untracked, ", "), 120)))
	}
	recipe.Source = shared.Digest
	return nil
}

// commitToLock leaves the previous commit while the files are the same, since several commits may hold them.
func commitToLock(l launch.Launcher, server, previous Server) string {
	recipe, locked := server.Definition.Installation, previous.Definition.Installation
	if recipe == nil || recipe.Source == "" {
		return ""
	}
	if locked != nil && locked.Source == recipe.Source && previous.Spec == server.Spec {
		return previous.Commit
	}
	if spec, err := sources.ParseSpec(strings.ReplaceAll(server.Spec, ProjectPlaceholder, ".")); err != nil || spec.Kind == sources.Local {
		return ""
	}
	return sources.Finder{Store: l.Store}.Commit(recipe.Source)
}

// awaitsIndex reports whether a server is as the file has it, and lacks only the index that sync --no-probe leaves out.
func awaitsIndex(plan launch.Plan, locked Server, project string) bool {
	server, err := Portable(plan.Entry, project)
	return err == nil && plan.Entry.Scope == project && server.Definition.IsIndexed() && sameDefinition(server.Definition, locked.Definition)
}

func sameDefinition(a, b server.Definition) bool { return a.Revision() == b.Revision() }

func toolDigests(tools []server.Tool) map[string]string {
	digests := map[string]string{}
	for _, tool := range tools {
		digests[tool.Name] = tool.Digest
	}
	return digests
}

func embedDependencies(l launch.Launcher, server *Server, lock string) error {
	if lock == "" {
		return nil
	}
	artifact, err := l.Store.Artifact(lock)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(artifact.Path)
	if err != nil {
		return err
	}
	return server.SetDependencies(data)
}
