package sources

import (
	"regexp"
	"strings"
	"sync"
)

type specPatterns struct {
	name, version map[Kind]*regexp.Regexp
	scp, ref      *regexp.Regexp
}

// No pattern lets text start with -, or name a URL or a file, which an installer would obey.
var patterns = sync.OnceValue(func() specPatterns {
	exact := regexp.MustCompile(`^\w[\w.+-]*$`)
	return specPatterns{
		name: map[Kind]*regexp.Regexp{
			NPM:      regexp.MustCompile(`^(@\w[\w.~-]*/\w|[[:alnum:]])[\w.~-]*$`),
			PyPI:     regexp.MustCompile(`^[[:alnum:]]([\w.-]*[[:alnum:]])?(\[\w[\w.,-]*\])?$`),
			Go:       regexp.MustCompile(`^[a-z0-9][a-z0-9-]*(\.[a-z0-9-]+)+(/\w[\w.~+-]*)*$`),
			OCI:      regexp.MustCompile(`^([[:alnum:]][[:alnum:].-]*(:\d+)?/)?[a-z0-9][a-z0-9._-]*(/[a-z0-9][a-z0-9._-]*)*$`),
			Registry: regexp.MustCompile(`^[[:alnum:]][[:alnum:].-]*/\w[\w.-]*$`),
		},
		version: map[Kind]*regexp.Regexp{
			NPM:      regexp.MustCompile(`^[\w^~<>=*][\w^~<>=*|. +-]*$`),
			PyPI:     regexp.MustCompile(`^[\w~<>=!][\w~<>=!*,. +-]*$`),
			Go:       exact,
			OCI:      regexp.MustCompile(`^(\w[\w.-]{0,127}|sha256:[0-9a-f]{64})$`),
			Registry: exact,
		},
		scp: regexp.MustCompile(`^\w[\w.-]*@\w[\w.-]*:[\w/~.]`),
		ref: regexp.MustCompile(`^[^-/.\s~^:?*\[\\][^\s~^:?*\[\\]*$`),
	}
})

func parsePackage(kind Kind, text string) (Spec, error) {
	typed := string(kind) + ":" + text
	name, version, versioned := splitVersion(kind, strings.TrimSpace(text))
	if !patterns().name[kind].MatchString(name) {
		return Spec{}, badSpec(typed, "the name is malformed").WithHint("For example: %s.", exampleSpec(kind))
	}
	if versioned && !patterns().version[kind].MatchString(version) {
		return Spec{}, badSpec(typed, "the version is malformed").WithHint("For example: %s.", exampleSpec(kind))
	}
	spec := Spec{Kind: kind, Package: name, Version: version, text: string(kind) + ":" + name}
	switch {
	case versioned && kind == OCI && !strings.Contains(version, ":"):
		spec.text += ":" + version
	case versioned:
		spec.text += "@" + version
	}
	return spec, nil
}

func splitVersion(kind Kind, text string) (name, version string, versioned bool) {
	name = text
	if at := strings.LastIndex(text, "@"); at > 0 {
		name, version, versioned = text[:at], text[at+1:], true
	}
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
