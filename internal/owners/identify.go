package owners

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/sources"
)

// Identify names an entry's package in a way that all its releases share.
func Identify(entry server.Entry) Owner {
	recipe := entry.Definition.Installation
	switch {
	case recipe == nil:
		return Owner{Package: "command"}
	case recipe.Source == "":
		return Owner{Package: recipe.Type + ":" + canonical(recipe.Type, recipe.Package), Published: true}
	}
	spec, err := sources.ParseSpec(entry.Spec)
	switch {
	case err != nil:
		return Owner{Package: recipe.Type}
	case spec.Kind == sources.Git:
		return Owner{Package: strings.TrimSuffix(spec.Location, ".git") + "#" + recipe.Path, Published: !strings.HasPrefix(strings.TrimPrefix(spec.Location, "file://"), "/")}
	case spec.Kind == sources.Local && recipe.Type != "mcpb":
		return Owner{Package: spec.Location + "#" + recipe.Path}
	}
	return Owner{Package: spec.Package + withoutVersion(spec.Location) + "#" + recipe.Path, Published: spec.Kind != sources.Local}
}

// A number is a version only with a v or a dot, and never as part of a word.
var version = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[-_@=])(v\d+(\.\d+){0,2}|\d+(\.\d+){1,2})([-.]?(alpha|beta|rc|pre|dev)[.-]?\d*)?($|[-_&?]|\.[a-z])`)
})

// withoutVersion takes the version out of a bundle's or an archive's address: from its file's name, a
// release's tag, and a directory that is named by nothing else. A host or an owner has none, whatever it looks like.
func withoutVersion(address string) string {
	parts := strings.Split(address, "/")
	const host, owner = 2, 3
	for i, part := range parts {
		rest, isFile := version().ReplaceAllString(part, "$1*$8"), i == len(parts)-1
		switch {
		case i <= host && !strings.HasPrefix(address, "/"):
		case i > owner && !isFile && parts[i-2] == "releases" && parts[i-1] == "download":
			parts[i] = "*"
		case isFile, rest == "*" && (i > owner || i == len(parts)-2):
			parts[i] = rest
		}
	}
	return strings.Join(parts, "/")
}

func canonical(ecosystem, name string) string {
	switch ecosystem {
	case "pypi":
		name, _, _ = strings.Cut(strings.ToLower(name), "[")
		return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("-_.", r) }), "-")
	case "go":
		parts := strings.Split(name, "/")
		// The host and the owner come first, and are no major version whatever they look like.
		rest := slices.DeleteFunc(parts[min(2, len(parts)):], func(part string) bool { return part != "v" && strings.TrimRight(part, "0123456789") == "v" })
		return strings.Join(append(parts[:min(2, len(parts))], rest...), "/")
	}
	return name
}
