package formats

import (
	"cmp"
	"path"

	"github.com/mcpprep/mcpprep/internal/server"
)

// ProgramFile returns the file in a tree that a node-source recipe starts, or "".
func ProgramFile(tree Tree, recipe server.Recipe) string {
	programs, _ := readPackageIn(tree, cmp.Or(recipe.Path, ".")).programs()
	if recipe.Type != "node-source" || programs[recipe.Bin] == "" {
		return ""
	}
	return path.Join(recipe.Path, programs[recipe.Bin])
}
