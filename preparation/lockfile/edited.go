package lockfile

import (
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
)

// isEdited reports whether the server's version is one that lock can't have written: a range, or not that of its dependencies.
func (s Server) isEdited() bool {
	recipe := s.Definition.Installation
	if recipe == nil {
		return false
	}
	lock, _ := s.DependencyLock()
	return !recipe.Exact() || lock != nil && !installations.LockFits(*recipe, lock)
}

// prepareCommand returns the command that moves a server to the release that the file names, or "" if none does.
func (s Server) prepareCommand(name string) string {
	recipe := s.Definition.Installation
	if recipe == nil || recipe.Source != "" {
		return ""
	}
	command := server.PrepareCommand{Target: recipe.Type + ":" + recipe.Label()}
	if recipe.Type == "oci" && !recipe.Exact() {
		command.Target = strings.Replace(command.Target, "@", ":", 1)
	}
	command.Set("--name", name)
	return command.With()
}

// editedByHand is the error for servers whose versions were changed without the rest.
func (f File) editedByHand(names ...string) error {
	var releases, commands []string
	for _, name := range names {
		releases = append(releases, name+" "+f.Servers[name].Definition.Installation.Version)
		commands = append(commands, f.Servers[name].prepareCommand(name))
	}
	return fault.New(fault.Invalid, "invalid-lock-file", "%s names %s, but doesn't lock that: a version can't be changed by hand", Name, strings.Join(releases, " and ")).
		WithHint("In the project, run: %s && mcpprep lock %s\nIf this home has yet to sync, first undo the edit and sync, so that the other settings stay.",
			strings.Join(commands, " && "), shellescape.QuoteCommand(names))
}
