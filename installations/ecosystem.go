package installations

import "context"

// ecosystem is one type of recipe.
type ecosystem interface {
	// runtime names what the installed server runs on; nil if it runs by itself.
	runtime(*Installer, Recipe) (*runtimeKind, error)
	// fill installs the recipe into the build's directory. It ignores the recipe's bin.
	fill(context.Context, *build) error
	// entry names the command in a filled directory.
	entry(recipe Recipe, runtime Runtime, dir string) (Entry, error)
	// docs finds what the package says about itself in a filled directory.
	docs(recipe Recipe, dir string) Docs
}

// registry is an ecosystem whose packages are published by version. The
// others install the artifact that the recipe names as its source.
type registry interface {
	validate(Recipe) error
	exact(version string) bool
	older(version, than string) bool
	// lookup finds the release that the recipe selects. It runs no package code.
	lookup(context.Context, *Installer, Recipe) (Release, error)
}

// locker is an ecosystem in which a version alone doesn't fix the dependencies.
type locker interface {
	// lock resolves them in the build's directory, which is then thrown away.
	lock(context.Context, *build) error
}

var ecosystems = map[string]ecosystem{
	"npm":           npmPackage{},
	"node-source":   nodeSource{},
	"pypi":          pypiPackage{},
	"python-source": pythonSource{},
	"go":            goPackage{},
	"mcpb":          bundle{},
	"oci":           image{},
}
