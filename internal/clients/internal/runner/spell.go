package runner

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/disk"
)

// Spell returns the command line that starts a recipe without mcpprep, less the
// server's arguments. Passed holds the names that a container must be handed.
func Spell(start Start) ([]string, error) {
	switch recipe := *start.Recipe; recipe.Type {
	case "npm":
		return spellNpx(start), nil
	case "pypi":
		return spellUV(start), nil
	case "go":
		return []string{"go", "run", versioned(recipe, "@")}, nil
	case "oci":
		return spellDocker(recipe, start.Passed), nil
	}
	return nil, fmt.Errorf("no runner starts a recipe of type %s", start.Recipe.Type)
}

func spellNpx(start Start) []string {
	recipe, words := *start.Recipe, []string{"npx", "-y"}
	if beside := filepath.Join(filepath.Dir(start.Runtime), "npx"); filepath.IsAbs(beside) && disk.Exists(beside) {
		words[0] = beside
	}
	words = WithFlag(words, "--registry", start.Registry.URL)
	for _, scope := range slices.Sorted(maps.Keys(start.Registry.Scopes)) {
		words = append(words, "--"+scope+":registry="+start.Registry.Scopes[scope])
	}
	if words = WithFlag(words, "--before", recipe.Before); !recipe.AllowScripts {
		words = append(words, "--ignore-scripts")
	}
	if recipe.Bin == "" && len(recipe.With) == 0 {
		return append(words, versioned(recipe, "@"))
	}
	words = WithFlag(words, "--package", append([]string{versioned(recipe, "@")}, recipe.With...)...)
	return append(words, cmp.Or(recipe.Bin, path.Base(recipe.Package)))
}

func spellUV(start Start) []string {
	recipe := *start.Recipe
	words := WithFlag([]string{"uvx"}, "--python", start.Runtime)
	words = WithFlag(words, "--default-index", start.Registry.URL)
	words = WithFlag(words, "--index", start.Registry.Extra...)
	words = WithFlag(words, "--find-links", start.Registry.Links...)
	words = WithFlag(words, "--with", recipe.With...)
	if recipe.Before != "" && !strings.Contains(recipe.Before, "T") {
		recipe.Before += "T00:00:00Z" // uv would take a bare date for that day's end
	}
	if words = WithFlag(words, "--exclude-newer", recipe.Before); !recipe.AllowScripts {
		words = append(words, "--no-build")
	}
	if recipe.Bin != "" {
		return append(words, "--from", versioned(recipe, "=="), recipe.Bin)
	}
	return append(words, versioned(recipe, "@"))
}

// WithFlag adds the flag once for each value that isn't empty.
func WithFlag(words []string, flag string, values ...string) []string {
	for _, value := range values {
		if value != "" {
			words = append(words, flag, value)
		}
	}
	return words
}
