package clients

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Connection is an entry that starts this home's servers.
type Connection struct {
	Client string `json:"client"`
	File   string `json:"file"`
	// Name is the entry's name in the file.
	Name string `json:"name"`
	// Project is the project in which the entry applies, if not in all.
	Project string `json:"project,omitempty"`
	// Servers are the servers that it names. A gateway may name none.
	Servers []string `json:"servers"`

	launcher launcher
	in       File
}

// SelectionOf returns the servers that an entry starts, and the project in which it looks them up, if it has one.
func SelectionOf(c Connection) (selection server.Selection, project string) {
	return server.Selection{Names: c.Servers, Profile: c.launcher.profile}, cmp.Or(c.launcher.project, c.Project)
}

// Connections lists our entries in the files that Files lists, and the files that
// could not be read. It changes nothing.
func (ed Editor) Connections(project string) ([]Connection, []Problem) {
	var connections []Connection
	var problems []Problem
	for _, file := range ed.Files(project) {
		c, err := load(file)
		if err != nil {
			problems = append(problems, file.problems(err)...)
			continue
		}
		for _, e := range c.entries {
			if l, isOurs := e.launcher(); isOurs && ed.owns(l) {
				connections = append(connections, Connection{file.Client, file.Path, e.name, cmp.Or(e.scope, file.Project), l.servers, l, file})
			}
		}
	}
	return connections, problems
}

// Naming lists the entries that name a server.
func (ed Editor) Naming(project, server string) []Connection {
	connections, _ := ed.Connections(project)
	return slices.DeleteFunc(connections, func(c Connection) bool { return !slices.Contains(c.Servers, server) })
}

// Dangling lists the entries that point nowhere: their program, their home or a
// server that they name is gone. Files that can't be read are listed too. Known
// reports whether the catalog has a name, as seen from a project.
func (ed Editor) Dangling(project string, known func(project, server string) bool) []Problem {
	connections, problems := ed.Connections(project)
	for _, c := range connections {
		if missing, hint := c.missing(func(server string) bool { return known(cmp.Or(c.Project, project), server) }); missing != "" {
			problems = append(problems, Problem{Client: c.Client, File: c.File, Code: "dangling-entry", Hint: hint,
				Message: fmt.Sprintf("the entry %q in %s names %s", c.Name, c.File, missing)})
		}
	}
	return problems
}

func (c Connection) missing(known func(server string) bool) (what, hint string) {
	if i := slices.IndexFunc(c.Servers, func(server string) bool { return !known(server) }); i >= 0 {
		removal := []string{"mcpprep", "disconnect", "--all", c.Servers[i]}
		if c.in.Project != "" {
			removal = []string{"mcpprep", "disconnect", c.Client, c.Servers[i], "--project", c.in.Project}
		}
		return "the server " + c.Servers[i] + ", which is not in the catalog",
			"Prepare it again, or take the entry out with: " + shellescape.QuoteCommand(removal)
	}
	hint = "Write the entry again with: mcpprep connect " + c.in.choosingWords() + " " + cmp.Or(c.launcher.server(), "--gateway")
	if home := c.launcher.home; home != "" && !disk.Exists(home) {
		return "the home " + home + ", which is gone", hint
	}
	if _, err := exec.LookPath(c.launcher.program); err == nil {
		return "", ""
	}
	if c.launcher.program == "mcpprep" {
		return "mcpprep, which is not on PATH", "Put mcpprep's directory on the PATH that the client starts with."
	}
	return "the program " + c.launcher.program + ", which is gone", hint
}

// Leftovers lists what mcpprep has put on the machine, with the backups of these files.
func (ed Editor) Leftovers(files []File) []Leftover {
	var all []Leftover
	for _, file := range files {
		all = append(all, Leftover{file.Path + backupSuffix, "a backup of " + file.Client + "'s file, which may hold secrets"})
	}
	all = append(all, Leftover{backupsDir(), "backups of projects' files, which may hold secrets"})
	const data = "servers' data; keep it while an ejected entry points there"
	if ed.Data != "" {
		all = append(all, Leftover{ed.Data, data}, Leftover{ed.Home, "the home"})
	} else {
		all = append(all, Leftover{filepath.Join(ed.Home, "data"), data}, Leftover{ed.Home, "the rest of the home"})
	}
	all = append(all, Leftover{ed.Program, "the program"})
	return slices.DeleteFunc(all, func(l Leftover) bool { return !disk.Exists(l.Path) })
}
