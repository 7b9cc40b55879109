package sources

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Kind says what a spec points at.
type Kind string

// The kinds. The first four are packages, which need no discovery.
const (
	NPM      Kind = "npm"
	PyPI     Kind = "pypi"
	Go       Kind = "go"
	OCI      Kind = "oci"
	Registry Kind = "registry" // an entry in an MCP registry
	Git      Kind = "git"      // a repository, remote or local
	Local    Kind = "local"    // a directory, a manifest or a bundle on this machine
	Download Kind = "download" // a manifest or a bundle at a URL
	Web      Kind = "web"      // an MCP endpoint, or a repository whose URL doesn't say so
)

const maxSpecBytes = 4096

// Spec says where a server comes from. ParseSpec makes one.
type Spec struct {
	Kind Kind
	// Package names a package, an image or a registry entry.
	Package string
	// Version is a version, a range or a tag, as typed. It is empty if none was.
	Version string
	// Location is a URL without credentials, or an absolute path.
	Location string
	// Ref is a branch, a tag or a commit, and Path a place within the repository.
	Ref, Path string

	// page is the REF/PATH of a forge's URL. Only the repository knows where a ref with slashes ends.
	page string
	// digest is what a download must hash to.
	digest string
	login  *url.Userinfo
	text   string
}

// IsSpec tells a spec, well-formed or not, from a catalog name.
func IsSpec(text string) bool { return strings.ContainsAny(text, ":/@.~") }

// ParseSpec reads a spec. It makes a relative path absolute, and uses no network.
func ParseSpec(text string) (Spec, error) {
	text = strings.TrimSpace(text)
	switch {
	case len(text) > maxSpecBytes:
		return Spec{}, fault.New(fault.Invalid, "invalid-spec", "a spec is at most %d bytes", maxSpecBytes)
	case !isPlainText(text):
		return Spec{}, badSpec(text, "it holds a control character or invalid Unicode")
	case strings.HasPrefix(text, "-"):
		return Spec{}, badSpec(text, "it starts with -").WithHint("Arguments for the server go after --.")
	case isPath(text):
		return parsePath(text)
	}
	prefix, rest, _ := strings.Cut(text, ":")
	switch kind := Kind(strings.ToLower(prefix)); kind {
	case NPM, PyPI, Go, OCI, Registry:
		return parsePackage(kind, rest)
	case "github":
		return parseURL("https://github.com/" + rest)
	}
	host, _, _ := strings.Cut(text, "/")
	switch {
	case strings.HasPrefix(rest, "//"):
		return parseURL(text)
	case isForge(host):
		return parseURL("https://" + text)
	case patterns().scp.MatchString(text):
		return parseSCP(text)
	case !strings.Contains(text, ":") && isSourceFile(text):
		return parsePath(text)
	}
	return Spec{}, badSpec(text, "it doesn't say where the server comes from").WithHint("%s", suggestSpec(text))
}

// String returns the spec without credentials, fit to store and to parse again from any directory.
func (s Spec) String() string { return s.text }

// Recipe returns the recipe of a package spec, with its version still to be
// pinned. Any other spec needs discovery.
func (s Spec) Recipe() (server.Recipe, bool) {
	if !slices.Contains([]Kind{NPM, PyPI, Go, OCI}, s.Kind) {
		return server.Recipe{}, false
	}
	return server.Recipe{Type: string(s.Kind), Package: s.Package, Version: s.Version}, true
}

func isPlainText(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

func isPath(text string) bool {
	first, _, _ := strings.Cut(text, "/")
	return text != "" && slices.Contains([]string{"", ".", "..", "~"}, first) || strings.HasPrefix(text, ".#")
}

func isBundleFile(name string) bool {
	extension := strings.ToLower(path.Ext(name))
	return extension == ".mcpb" || extension == ".dxt"
}

func isSourceFile(name string) bool {
	extension := strings.ToLower(path.Ext(name))
	return isBundleFile(name) || extension == ".json" || extension == ".toml" || extension == ".mcppack"
}

func parsePath(text string) (Spec, error) {
	if text == "~" || strings.HasPrefix(text, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return Spec{}, badSpec(text, err.Error())
		}
		text = home + text[1:]
	}
	// A file's name may hold a #, so it starts a ref only if there is no such file.
	fragment := ""
	if _, err := os.Lstat(text); err != nil {
		text, fragment, _ = strings.Cut(text, "#")
	}
	location, err := filepath.Abs(text)
	if err != nil {
		return Spec{}, badSpec(text, err.Error())
	}
	if fragment != "" {
		return Spec{Kind: Git, Location: location, text: location}.atFragment(fragment)
	}
	// The slash keeps a trailing space from being trimmed when the text is parsed again.
	if strings.TrimSpace(location) != location {
		return Spec{Kind: Local, Location: location, text: location + "/"}, nil
	}
	return Spec{Kind: Local, Location: location, text: location}, nil
}

func suggestSpec(text string) string {
	if _, err := os.Lstat(text); err == nil {
		return "For the file or directory, write ./" + text + "."
	}
	_, notNPM := parsePackage(NPM, text)
	switch {
	case notNPM == nil && strings.HasPrefix(text, "@"):
		return "For the npm package, write npm:" + text + "."
	case notNPM == nil && strings.Contains(text, "@"):
		name, _, _ := strings.Cut(text, "@")
		return "If " + name + " is a server of yours: mcpprep update " + name + ", or prepare the spec that mcpprep catalog shows with that version.\n" +
			"Only if it is a package's full name, write npm:" + text + " or pypi:" + text + "."
	case notNPM == nil:
		return "For a package, write npm:" + text + " or pypi:" + text + "."
	case wellFormed(Spec{Kind: Registry, Package: text}) && strings.Contains(path.Dir(text), "."):
		return "For the registry entry, write registry:" + text + "."
	case wellFormed(Spec{Kind: Registry, Package: text}):
		return "For the repository, write https://github.com/" + text + "; for a directory, ./" + text + "."
	}
	return specForms
}

const specForms = "A spec is npm:, pypi:, go:, oci: or registry: and a name, a URL, or a path such as ./server."

func badSpec(text, why string) *fault.Error {
	// A malformed URL defeats redaction, so whatever could be a login or a query is left out.
	if scheme, rest, isURL := strings.Cut(text, "://"); isURL {
		rest, _, _ = strings.Cut(rest[strings.LastIndex(rest, "@")+1:], "?")
		text = scheme + "://" + rest
	}
	return fault.New(fault.Invalid, "invalid-spec", "%q is not a spec: %s", text, why).WithHint(specForms)
}

type specPatterns struct{ listedName, listedVersion, scp, ref *regexp.Regexp }

// No pattern lets text start with -, which a program would obey.
var patterns = sync.OnceValue(func() specPatterns {
	return specPatterns{
		listedName:    regexp.MustCompile(`^[[:alnum:]][[:alnum:].-]*/\w[\w.-]*$`),
		listedVersion: regexp.MustCompile(`^\w[\w.+-]*$`),
		scp:           regexp.MustCompile(`^\w[\w.-]*@\w[\w.-]*:[\w/~.]`),
		ref:           regexp.MustCompile(`^[^-/.\s~^:?*\[\\][^\s~^:?*\[\\]*$`),
	}
})

func parsePackage(kind Kind, text string) (Spec, error) {
	typed := string(kind) + ":" + text
	name, version, versioned := splitVersion(kind, strings.TrimSpace(text))
	if !wellFormed(Spec{Kind: kind, Package: name}) {
		return Spec{}, badSpec(typed, "the name is malformed").WithHint("For example: %s.", exampleSpec(kind))
	}
	spec := Spec{Kind: kind, Package: name, Version: version, text: string(kind) + ":" + name}
	if versioned && (version == "" || version[0] == ' ' || !wellFormed(spec)) {
		return Spec{}, badSpec(typed, "the version is malformed").WithHint("For example: %s.", exampleSpec(kind))
	}
	switch {
	case versioned && kind == OCI && !strings.Contains(version, ":"):
		spec.text += ":" + version
	case versioned:
		spec.text += "@" + version
	}
	return spec, nil
}

// wellFormed holds a package to its recipe's grammar, and a name in the MCP registry to that registry's.
func wellFormed(spec Spec) bool {
	if recipe, ok := spec.Recipe(); ok {
		return recipe.Validate() == nil
	}
	return patterns().listedName.MatchString(spec.Package) && (spec.Version == "" || patterns().listedVersion.MatchString(spec.Version))
}

func splitVersion(kind Kind, text string) (name, version string, versioned bool) {
	name, version = server.SplitVersion(text)
	versioned = name != text
	switch operator, tag := strings.IndexAny(name, "=<>~!"), strings.LastIndex(name, ":"); {
	case kind == PyPI && !versioned && operator > 0:
		name, version, versioned = strings.TrimSpace(name[:operator]), name[operator:], true
		if exact, ok := strings.CutPrefix(version, "=="); ok && !strings.ContainsAny(exact, "=*,") {
			version = strings.TrimSpace(exact)
		}
	case kind == OCI && tag > strings.LastIndex(name, "/"):
		// Where an image has both, the digest decides and the tag is a comment.
		if !versioned {
			version, versioned = name[tag+1:], true
		}
		name = name[:tag]
	}
	return name, version, versioned
}

func exampleSpec(kind Kind) string {
	return map[Kind]string{
		NPM:      "npm:@scope/package@1.2.3",
		PyPI:     "pypi:package@1.2.3",
		Go:       "go:example.com/module/cmd/server@v1.2.3",
		OCI:      "oci:example.com/owner/image:1.2.3",
		Registry: "registry:io.github.owner/server@1.2.3",
	}[kind]
}
