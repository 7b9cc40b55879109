package server

import (
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/mcpprep/mcpprep/internal/base/text"
)

func validateNpm(r Recipe) error {
	for _, requirement := range r.With {
		name, version := SplitVersion(requirement)
		if validateNpm(Recipe{Package: name, Version: version}) != nil {
			return invalidWith(requirement, "example or example@^1.2")
		}
	}
	if len(NpmDependencies(r)) != len(r.With)+1 {
		return invalidRecipe("Name each once; the server's own version goes in its spec.", "with names a package twice")
	}
	name, valid := r.Package, true
	if scoped, ok := strings.CutPrefix(name, "@"); ok {
		var scope string
		scope, name, _ = strings.Cut(scoped, "/")
		valid = text.IsWord(strings.TrimLeft(scope, "_-"), "._-")
		name = strings.TrimLeft(name, "_-")
	}
	if !valid || !text.IsWord(name, "._-") || len(r.Package) > 214 {
		return invalidRecipe("Write it like example-mcp or @scope/example.", "%q is not an npm package's name", r.Package)
	}
	// npm would take anything else for a path, a URL or another package.
	if _, notRange := semver.NewConstraint(r.Version); r.Version != "" && notRange != nil && !text.IsWord(r.Version, "._-") {
		return invalidRecipe("Write it like 1.2.3, ^1.2 or latest.", "%q is not an npm version, range or tag", r.Version)
	}
	return nil
}

// SplitVersion splits NAME@VERSION, where a name may start with a scope's @.
func SplitVersion(spec string) (name, version string) {
	if at := strings.LastIndex(spec, "@"); at > 0 {
		return spec[:at], spec[at+1:]
	}
	return spec, ""
}

// NpmDependencies returns the version or range of each package that a recipe names.
func NpmDependencies(recipe Recipe) map[string]string {
	dependencies := map[string]string{recipe.Package: recipe.Version}
	for _, requirement := range recipe.With {
		name, version := SplitVersion(requirement)
		if name == requirement {
			version = "*"
		}
		dependencies[name] = version
	}
	return dependencies
}

func isSemver(version string) bool {
	_, err := semver.StrictNewVersion(version)
	return err == nil
}

func olderSemver(version, than string) bool {
	a, errA := semver.NewVersion(version)
	b, errB := semver.NewVersion(than)
	return errA == nil && errB == nil && a.LessThan(b)
}

// NpmScope returns a package's scope with its @, or "".
func NpmScope(name string) string {
	if scope, _, _ := strings.Cut(name, "/"); strings.HasPrefix(scope, "@") {
		return scope
	}
	return ""
}
