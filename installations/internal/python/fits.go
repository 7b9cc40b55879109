package python

import (
	"strings"

	"github.com/mcpprep/mcpprep/internal/server"
)

// LockFits reports whether a lock pins the recipe's release.
func LockFits(recipe server.Recipe, data []byte) bool {
	lock, err := parseLock(string(data))
	name, _, _ := strings.Cut(recipe.Package, "[")
	return err == nil && lock.pins(name, recipe.Version)
}
