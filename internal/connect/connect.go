// Package connect puts the catalog's servers into clients' files, takes over the entries that
// are there, and undoes both. Package clients reads and edits the files, and knows no catalog.
package connect

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/clients"
	"github.com/mcpprep/mcpprep/internal/kinds"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Service works on one home and the clients' files around it.
type Service struct {
	kinds.Service
	// Program is the mcpprep command that entries start.
	Program string
}

// Editor returns the editor of this home's entries.
func (s Service) Editor(dryRun bool) clients.Editor {
	editor := clients.Editor{Home: s.Home.Dir, Program: s.Program, DryRun: dryRun}
	if s.Home.DataRoot != s.Home.Dir {
		editor.Data = s.Home.DataRoot
	}
	return editor
}

// ClientFiles chooses clients' config files.
type ClientFiles struct {
	// Client is one of ClientIDs.
	Client string
	// Config names a user-level file that is not in the usual place.
	Config string
	// Project is a directory whose shared file is meant instead of the user's.
	Project string
	// DryRun reports the changes with their diff, and makes none.
	DryRun bool
}

// Request asks for entries that start mcpprep.
type Request struct {
	ClientFiles
	// Names and Profile choose the servers; with neither, every enabled one.
	Names   []string
	Profile string
	// Gateway asks for one entry that serves them all.
	Gateway bool
	// Search has that gateway list only its management tools, with mcp_search.
	Search bool
}

// DisconnectRequest asks that entries stop starting mcpprep. Without a Client or
// a Config, it covers the user's files and those of the project at hand, and lists
// the entries in other projects' files as skipped.
type DisconnectRequest struct {
	ClientFiles
	// Names are entries' names or their servers'; none means all of ours.
	Names []string
	// Eject leaves entries that start the servers without mcpprep.
	Eject bool
}

// Connect writes entries into one client's file.
func (s Service) Connect(ctx context.Context, request Request) (clients.Report, error) {
	if request.Client == "" {
		return clients.Report{}, fault.New(fault.Invalid, "usage", "connect needs a client").WithHint("For example: mcpprep connect claude-code memory")
	}
	if request.Search && !request.Gateway {
		return clients.Report{}, fault.New(fault.Invalid, "usage", "--search goes with --gateway").WithHint("Add --gateway.")
	}
	choice, files, err := s.files(request.ClientFiles)
	if err != nil {
		return clients.Report{}, err
	}
	// A project's own servers reach a user's file only when they are named.
	project, selection := choice.Project, server.Selection{Names: request.Names, Profile: request.Profile}
	namesAll := len(request.Names) == 0 && request.Profile == ""
	if !namesAll {
		project = choice.Nearby
	}
	servers, err := s.servers(ctx, project, selection)
	if err != nil {
		return clients.Report{}, err
	}
	if request.Gateway {
		// An entry that was moved earlier has no other way to its client.
		for _, name := range s.Editor(true).MovedServers(files[0]) {
			moved, err := s.servers(ctx, choice.Nearby, server.Selection{Names: []string{name}})
			if err != nil || namesAll || slices.Contains(namesOf(servers), name) {
				continue
			}
			servers = append(servers, moved...)
			selection = server.Selection{Names: namesOf(servers)}
		}
		return s.Editor(request.DryRun).ConnectGateway(ctx, files[0], selection, request.Search, servers)
	}
	return s.Editor(request.DryRun).Connect(ctx, files[0], servers)
}

func namesOf(servers []clients.Server) (names []string) {
	for _, known := range servers {
		names = append(names, known.Name)
	}
	return names
}

// Disconnect removes the entries that Connect wrote, and puts back those that Adopt found.
func (s Service) Disconnect(ctx context.Context, request DisconnectRequest) (clients.Report, error) {
	choice, files, err := s.files(request.ClientFiles)
	if err != nil {
		return clients.Report{}, err
	}
	editor := s.Editor(request.DryRun)
	everywhere := request.Client == "" && request.Config == "" && request.Project == ""
	if everywhere {
		files = nil
		for _, file := range editor.Files("") {
			if file.Project == "" || file.Project == choice.Nearby {
				files = append(files, file)
			} else {
				editor.Spared = append(editor.Spared, file)
			}
		}
	}
	if !request.Eject {
		editor.Stored = func(project, name string) []string {
			entry, _ := s.Catalog.Lookup(ctx, project, name) // one that is gone gets none
			return s.describe(ctx, []server.Entry{entry})[0].Kept
		}
		return editor.Disconnect(ctx, files, request.Names)
	}
	report, err := editor.Eject(ctx, files, request.Names, func(project string, selection server.Selection) ([]clients.Server, error) {
		return s.servers(ctx, cmp.Or(project, choice.Project), selection)
	})
	stillNeeded := len(report.Problems) > 0 || slices.ContainsFunc(report.Changes, func(c clients.Change) bool { return c.Action == clients.Skipped })
	if everywhere && len(request.Names) == 0 && !stillNeeded {
		report.Leftovers = editor.Leftovers(files)
	}
	return report, err
}

func (s Service) files(chosen ClientFiles) (choice clients.Choice, files []clients.File, err error) {
	choice = clients.Choice{Client: chosen.Client, Config: chosen.Config}
	if choice.Nearby, err = s.FindProject(launch.Project{Dir: chosen.Project}); err != nil {
		return choice, nil, err
	}
	if chosen.Project != "" {
		choice.Project = choice.Nearby
	}
	files, err = choice.Files()
	return choice, files, err
}
