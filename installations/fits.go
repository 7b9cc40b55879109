package installations

import (
	"github.com/mcpprep/mcpprep/installations/internal/npm"
	"github.com/mcpprep/mcpprep/installations/internal/python"
	"github.com/mcpprep/mcpprep/internal/server"
)

// LockFits reports whether a dependency lock holds the very release that a recipe names, if it names one.
func LockFits(recipe server.Recipe, lock []byte) bool {
	switch recipe.Type {
	case "npm":
		return npm.LockFits(recipe, lock)
	case "pypi":
		return python.LockFits(recipe, lock)
	}
	return true
}
