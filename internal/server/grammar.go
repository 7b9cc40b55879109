package server

import (
	"path"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/pep440"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

func validateGo(r Recipe) error {
	host, _, _ := strings.Cut(r.Package, "/")
	if !text.IsWord(r.Package, "./_~+-") || !strings.Contains(host, ".") || strings.Contains(r.Package, "...") || path.Clean(r.Package) != r.Package {
		return invalidRecipe("Write it like example.com/owner/project/cmd/server.", "%q is not a Go package's path", r.Package)
	}
	if r.Version != "" && !text.IsWord(strings.TrimLeft(r.Version, "<>="), "._+-") {
		return invalidRecipe("Write it like v1.2.3, v1.2 or latest, or name a branch or commit.", "%q is not a Go module's version", r.Version)
	}
	return nil
}

func isGoVersion(version string) bool {
	number, ok := strings.CutPrefix(version, "v")
	return ok && isSemver(number)
}

func validateImage(r Recipe) error {
	if !text.IsWord(r.Package, "./:_-") || strings.Contains(path.Base(r.Package), ":") {
		return invalidRecipe("Write it like example.com/owner/server, and give its tag or digest as the version.", "%q is not an image's name", r.Package)
	}
	if r.Version != "" && !digest.Valid(r.Version) && !text.IsWord(r.Version, "._-") {
		return invalidRecipe("Write it like 1.2.3, latest or sha256:HEX.", "%q is not an image's tag or digest", r.Version)
	}
	return nil
}

// olderImage takes any other digest for a newer one, since a tag has only one.
func olderImage(version, than string) bool { return version != than }

// grammar says how a registry spells names and versions.
type grammar struct {
	validate func(Recipe) error
	exact    func(version string) bool
	older    func(version, than string) bool
}

// recipeTypes has a row for each Recipe.Type.
var recipeTypes = map[string]struct {
	// grammar is nil for a type that installs a captured source instead of a published version.
	grammar *grammar
	// locks means that neither its version nor its source fixes its dependencies.
	locks bool
}{
	"npm":           {&grammar{validateNpm, isSemver, olderSemver}, true},
	"node-source":   {},
	"pypi":          {&grammar{validatePython, pep440.Valid, pep440.Less}, true},
	"python-source": {locks: true},
	"go":            {grammar: &grammar{validateGo, isGoVersion, olderSemver}},
	"mcpb":          {locks: true},
	"oci":           {grammar: &grammar{validateImage, digest.Valid, olderImage}},
}
