package preparation

import (
	"cmp"
	"context"
	"path"

	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/fault"
	"github.com/mcpprep/mcpprep/sources"
	"github.com/mcpprep/mcpprep/sources/catalog"
	"github.com/mcpprep/mcpprep/sources/clients"
)

// Adopt prepares the servers that clients' entries start, side by side, and
// reports each as it finishes. A new name is added only if its probe passes.
func (s *Service) Adopt(ctx context.Context, servers []clients.Wanted, in Setting, observer Observer, report func(Outcome)) {
	SideBySide(servers, func(wanted clients.Wanted) {
		task, err := s.adoption(ctx, wanted, in, observer)
		outcome := Outcome{Name: wanted.Name, Error: fault.From(err)}
		if err == nil {
			outcome = s.Prepare(ctx, task, observer)
		}
		if outcome.Error == nil && wanted.IsNew && wanted.OnDemand {
			_, err = s.Catalog.SetEnabled(ctx, "", wanted.Name, false)
			outcome.Error = fault.From(err)
		}
		report(outcome)
	})
}

func (s *Service) adoption(ctx context.Context, wanted clients.Wanted, in Setting, observer Observer) (task Task, err error) {
	task = Task{Cause: catalog.CausePrepare, Project: in.Project, ProjectNamed: in.Named}
	if !wanted.IsNew {
		task.Current, err = s.Catalog.Lookup(ctx, in.named(), wanted.Name)
		task.Wanted = task.Current
		return task, err
	}
	definition := wanted.Definition
	request := Request{Name: wanted.Name, Args: definition.Args}
	if definition.Installation != nil {
		request.Bin = definition.Installation.Bin
	}
	if wanted.FromSource {
		if definition.Installation, err = s.rootRecipe(ctx, request, wanted.Spec, observer); err != nil {
			return task, err
		}
	}
	task.Wanted = catalog.Entry{Name: wanted.Name, Definition: definition, Spec: wanted.Spec, Enabled: true}
	task.again = func(flags ...string) string { return request.commandLine(cmp.Or(wanted.Spec, wanted.Name), flags) }
	return task, definition.Validate()
}

// rootRecipe finds what npx or uvx would build from a repository: the package at
// its root, whatever else the repository publishes or holds.
func (s *Service) rootRecipe(ctx context.Context, request Request, target string, observer Observer) (*installations.Recipe, error) {
	spec, err := sources.ParseSpec(target)
	if err != nil {
		return nil, err
	}
	observer.Step("discover")
	finder := s.finder(request)
	finder.Log = observer.Log()
	discovery, err := finder.Discover(ctx, spec)
	if err != nil {
		return nil, err
	}
	var matches []*installations.Recipe
	for _, candidate := range discovery.Candidates {
		recipe := candidate.Definition.Installation
		isRoot := recipe != nil && recipe.Source != "" && path.Dir(candidate.Path) == "." && candidate.Unsupported == ""
		if isRoot && (request.Bin == "" || recipe.Bin == "" || recipe.Bin == request.Bin) {
			recipe.Bin = cmp.Or(request.Bin, recipe.Bin)
			matches = append(matches, recipe)
		}
	}
	if len(matches) != 1 {
		return nil, fault.New(fault.Failed, "ambiguous-source", "%s has no one package at its root that the entry could mean", target).
			WithHint("See what it has with: mcpprep discover %s", target)
	}
	return matches[0], nil
}

// named returns the project only if the request named it.
func (in Setting) named() string {
	if in.Named {
		return in.Project
	}
	return ""
}

// ClientServers returns the servers that a selection means, as seen from a
// project: those named, those of a profile, or else all that are enabled.
func (s *Service) ClientServers(ctx context.Context, project string, selection clients.Selection) ([]clients.Server, error) {
	names := selection.Names
	if selection.Profile != "" {
		profile, err := s.Catalog.Profile(ctx, selection.Profile)
		if err != nil {
			return nil, err
		}
		names = append(profile.Servers, names...)
	}
	if len(names) == 0 && selection.Profile == "" {
		return s.listServers(ctx, project, true)
	}
	names, err := distinct(names)
	if err != nil {
		return nil, err
	}
	servers := make([]clients.Server, len(names))
	for i, name := range names {
		entry, err := s.Catalog.Lookup(ctx, project, name)
		if err != nil {
			return nil, err
		}
		servers[i] = s.clientServer(entry)
	}
	return servers, nil
}

// InspectClients reads clients' files against the catalog, as seen from a project.
func (s *Service) InspectClients(ctx context.Context, project string, files []clients.File) (*clients.Survey, error) {
	cataloged, err := s.listServers(ctx, project, false)
	if err != nil {
		return nil, err
	}
	return clients.Inspect(files, cataloged), nil
}

// AsWanted returns a surveyed server as it would be if its probe passed, for a dry run.
func (s *Service) AsWanted(survey *clients.Survey) clients.Prepared {
	return func(name string) (clients.Server, error) {
		server := survey.Server(name)
		server.Data = cmp.Or(server.Data, s.Launcher.DataDir(catalog.Entry{Name: name}))
		return server, nil
	}
}

func (s *Service) listServers(ctx context.Context, project string, enabledOnly bool) ([]clients.Server, error) {
	entries, err := s.Catalog.List(ctx, project)
	var servers []clients.Server
	for _, entry := range entries {
		if entry.Enabled || !enabledOnly {
			servers = append(servers, s.clientServer(entry))
		}
	}
	return servers, err
}

func (s *Service) clientServer(entry catalog.Entry) clients.Server {
	return clients.Server{Name: entry.Name, Definition: entry.Definition, Spec: entry.Spec, Data: s.Launcher.DataDir(entry)}
}
