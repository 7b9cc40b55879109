package npm

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Luggage binds a tree to its system if its lock has packages for some systems only.
func (ecosystem) Luggage(b *build.Build) (build.Luggage, error) {
	luggage := build.Luggage{SameABI: b.Installed.Native}
	if b.Recipe.Lock = b.Installed.Lock; b.Recipe.Lock == "" {
		return luggage, nil
	}
	lock, err := b.GivenLock()
	luggage.SameSystem = bytes.Contains(lock, []byte(`"os": [`)) || bytes.Contains(lock, []byte(`"cpu": [`))
	return luggage, err
}

var (
	managersNotes = strings.Fields(".package-lock.json .modules.yaml .yarn-integrity .yarn-state.yml .pnpm/lock.yaml " + stampFile)
	gypsNotes     = strings.Fields("Makefile binding.Makefile config.gypi gyp-mac-tool")
	gypsDirs      = strings.Fields("/.deps/ /obj.target/ /node_gyp_bins/")
)

// IsLeftover reports whether a file is a package manager's or node-gyp's own note or cache, which no server reads.
func IsLeftover(recipe server.Recipe, file string) bool {
	if recipe.Type != "npm" && recipe.Type != "node-source" {
		return false
	}
	rooted := "/" + file
	if at := strings.LastIndex(rooted, "/node_modules/"); at >= 0 {
		within := rooted[at+len("/node_modules/"):]
		if slices.Contains(managersNotes, within) || strings.HasPrefix(within, ".cache/") || strings.HasPrefix(within, ".pnpm-workspace-state") {
			return true
		}
	}
	if recipe.AllowScripts && strings.Contains(rooted, "/build/") {
		isObject := slices.ContainsFunc(gypsDirs, func(dir string) bool { return strings.Contains(rooted, dir) })
		if isObject || slices.Contains(gypsNotes, path.Base(file)) || path.Ext(file) == ".mk" {
			return true
		}
	}
	return recipe.Type == "npm" && file == "package-lock.json" ||
		strings.HasSuffix(rooted, "/.yarn/install-state.gz") || strings.Contains(rooted, "/.yarn/cache/")
}
