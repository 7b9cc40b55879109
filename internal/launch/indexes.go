package launch

import (
	"context"

	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/indexes/freshness"
	"github.com/mcpprep/mcpprep/internal/server"
)

// IndexesInUse returns the manifests of the indexes that enabled servers run from,
// in one project or, given "", in all. Old revisions and projects that are gone are left out.
func (l Launcher) IndexesInUse(ctx context.Context, project string) ([]manifest.Manifest, error) {
	all, err := l.Manifests.All()
	var inUse []manifest.Manifest
	for _, published := range all {
		if published.Index == nil || project != "" && published.Project != project || manifest.Gone(published.Project) {
			continue
		}
		entry, err := l.Catalog.Lookup(ctx, published.Project, published.Name)
		if err != nil && !fault.Is(err, fault.NotFound) {
			return nil, err
		}
		if entry.Enabled && manifest.KeyOf(entry, published.Project) == published.Key {
			inUse = append(inUse, published)
		}
	}
	return inUse, err
}

// IsDue reports whether an index needs a refresh. That includes one whose project
// can't be read, so that a job says why.
func (l Launcher) IsDue(ctx context.Context, listed manifest.Manifest) bool {
	// Someone may have refreshed it since it was listed.
	published, err := l.Manifests.Read(listed.Key)
	if err != nil || published.Index == nil {
		return false
	}
	state, _ := published.Index.Fingerprint.Check(ctx, published.Project)
	return state != freshness.Current && ctx.Err() == nil
}

// IndexedProjects returns the projects in which any revision of an entry has an index.
func (l Launcher) IndexedProjects(entry server.Entry) []string {
	manifests, _ := l.Manifests.OfEntry(entry.Scope, entry.Name)
	var projects []string
	for _, published := range manifests {
		if published.Index != nil {
			projects = append(projects, published.Project)
		}
	}
	return server.SortedSet(projects)
}

// UnreadableProject is the error for a project that can't be compared with its index.
func UnreadableProject(err error) *fault.Error {
	return fault.New(fault.Failed, "unreadable-project", "%w", err).WithHint("Check that you can read the project, and that git status works there.")
}
