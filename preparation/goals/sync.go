package goals

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation"
	"github.com/mcpprep/mcpprep/preparation/lockfile"
	"github.com/mcpprep/mcpprep/sources"
)

// SyncRequest asks that a project's scope hold exactly what its lock file does.
type SyncRequest struct {
	// AcceptTools lets a server through whose tools differ from the locked ones.
	AcceptTools bool `json:"accept_tools,omitempty"`
	// AcceptRights lets the file give a confined server more than it has here.
	AcceptRights bool `json:"accept_rights,omitempty"`
	NoProbe      bool `json:"no_probe,omitempty"`
	// From is a pack to take the installations from, in place of any registry or source.
	From string `json:"from,omitempty"`
	// StepTimeout bounds each install or index step; zero means 30 minutes.
	StepTimeout time.Duration `json:"step_timeout,omitempty"`
}

// Sync returns a goal for each of a lock file's servers, and the project's entries that the file no longer has.
func (d Decider) Sync(ctx context.Context, request SyncRequest, file lockfile.File) (goals []preparation.Goal, dropped []string, err error) {
	project := d.In.Project
	wanted, err := file.Entries(project)
	if err != nil {
		return nil, nil, err
	}
	visible, err := d.Catalog.List(ctx, project)
	found := map[string]server.Entry{}
	for _, entry := range visible {
		if entry.Scope == project {
			found[entry.Name] = entry
		}
	}
	var widened []string
	for _, entry := range wanted {
		locked := file.Servers[entry.Name]
		i := slices.IndexFunc(visible, func(known server.Entry) bool { return known.Name == entry.Name })
		if i >= 0 {
			keepClientEntry(&entry.Definition, visible[i].Definition)
		}
		if known := found[entry.Name]; launch.PackageOf(known) == launch.PackageOf(entry) {
			entry.Definition = lockfile.WithOwn(entry.Definition, lockfile.Own(ctx, d.Launcher, known))
		}
		if i >= 0 && !request.AcceptRights && widens(visible[i], entry, project) {
			widened = append(widened, entry.Name)
		}
		goals = append(goals, preparation.Goal{
			Found: found[entry.Name], Wanted: entry, Cause: server.CauseSync, Place: preparation.Place{Project: project, Named: true},
			Redo: preparation.RedoMissing, Gate: preparation.Gate{Locked: locked.Tools, AcceptOthers: request.AcceptTools},
			Settings: locked.Settings, NoProbe: request.NoProbe, StepTimeout: request.StepTimeout, Again: "mcpprep sync --project " + shellescape.Quote(project),
		})
		delete(found, entry.Name)
	}
	if len(widened) > 0 {
		return nil, nil, fault.New(fault.Conflict, "rights-widened", "the lock file allows more than you have confined %s to", strings.Join(widened, ", ")).
			WithHint("Read it with mcpprep sync --dry-run, then add --accept-rights. Or put yours in the file: mcpprep lock %s", strings.Join(widened, " "))
	}
	return goals, slices.Sorted(maps.Keys(found)), err
}

// widens compares both as a lock file would spell them, so that ~/notes is no more than its full path.
func widens(inUse, locked server.Entry, project string) bool {
	if !server.Widens(inUse.Definition, locked.Definition) {
		return false
	}
	from, fromErr := lockfile.Portable(inUse, project)
	to, toErr := lockfile.Portable(locked, project)
	return fromErr != nil || toErr != nil || server.Widens(from.Definition, to.Definition)
}

// keepClientEntry lets a server that was adopted here go on finding its secrets in a file that the lock can't name.
func keepClientEntry(locked *server.Definition, known server.Definition) {
	at := known.EnvClient
	isSame := known.HasPackageOf(locked.Installation) && known.URL == locked.URL && path.Base(known.Command) == path.Base(locked.Command)
	if locked.EnvClient == nil && at != nil && !at.Args && !at.IsPortable() && isSame {
		locked.EnvClient = at
	}
}

// Gather retains the artifacts that a locked recipe names: its dependency lock, and its source.
func (d Decider) Gather(ctx context.Context, locked lockfile.Server, entry server.Entry) error {
	if err := d.RetainLock(locked); err != nil {
		return err
	}
	recipe := entry.Definition.Installation
	missing := func() bool {
		_, err := d.Store.Artifact(recipe.Source)
		return err != nil
	}
	if recipe == nil || recipe.Source == "" || !missing() {
		return nil
	}
	spec, err := sources.ParseSpec(entry.Spec)
	if err != nil {
		return sourceChanged(entry.Spec, spec)
	}
	finder := sources.Finder{Store: d.Store, Log: d.Watch.Log()}
	if finder.RetainShared(ctx, spec, recipe.Source) {
		return nil
	}
	if locked.Commit != "" {
		// If a rebase has dropped the commit, the ref may still have the files.
		if _, _ = finder.Discover(ctx, spec.AtCommit(locked.Commit)); !missing() {
			return nil
		}
	}
	discovery, err := finder.Discover(ctx, spec)
	if err != nil {
		return err
	}
	for _, candidate := range discovery.Candidates {
		if candidate.Download != "" && missing() {
			_, _ = finder.Select(ctx, discovery, candidate.ID) // fetches the bundle
		}
	}
	if missing() {
		return sourceChanged(entry.Spec, spec)
	}
	return nil
}

func sourceChanged(source string, spec sources.Spec) error {
	hint := "Prepare it from what the source holds now, and lock it again."
	if spec.Kind == sources.Local {
		hint = "If git status shows no change there, prepare it again and run mcpprep lock NAME."
	}
	return fault.New(fault.Conflict, "source-changed", "%s no longer gives the files that were locked", cmp.Or(source, "its source")).WithHint("%s", hint)
}
