package lockfile

import (
	"cmp"
	"path/filepath"

	"github.com/mcpprep/mcpprep/internal/clients"
	"github.com/mcpprep/mcpprep/internal/indexes"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/sources"
)

// FromPack checks the lock file within a pack as Read does a project's.
func FromPack(pack string, data []byte) (File, error) {
	if len(data) == 0 {
		return New(), nil
	}
	file, err := parse(pack+": "+Name, data)
	if err == nil {
		err = cmp.Or(file.Validate(), file.CheckShareable())
	}
	return file, err
}

// ForPack returns a prepared server as a pack holds it. It names no source on this machine, since the files go along.
func ForPack(l launch.Launcher, plan launch.Plan, project string) (Server, error) {
	shown := plan.Entry
	shown.Definition = clients.AsShown(l.Home.Dir, shown, project, false)
	if spec, err := sources.ParseSpec(shown.Spec); err == nil && filepath.IsAbs(spec.Location) {
		shown.Spec = ""
	}
	packed, err := forOthers(shown, cmp.Or(project, "/no project"))
	if err != nil {
		return packed, err
	}
	if index := plan.Manifest.Index; index != nil {
		packed.Settings = indexes.Settings{Resolve: index.Settings.Resolve, Resources: index.Settings.Resources}
	}
	if plan.Manifest.Proof != nil {
		report, err := l.Approved(plan)
		if err != nil {
			return packed, err
		}
		packed.Tools = toolDigests(report.Tools)
	}
	return packed, embedDependencies(l, &packed, plan.Manifest.Lock)
}
