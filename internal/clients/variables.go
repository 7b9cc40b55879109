package clients

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/mcpprep/mcpprep/internal/server"
)

// variables is how a client hands its own environment to a server. The zero
// value is a client that hands over nothing.
type variables struct {
	// form refers to a variable, and optional does so where it may be unset.
	// Without the latter, an unset variable might arrive as the reference itself.
	form, optional string
	// bare says that $NAME is a reference too.
	bare bool
	// list is a field that names the variables to pass on.
	list string
	// inherited says that a server gets the client's whole environment unasked.
	inherited bool
	// userOnly says that the client rejects a project's file that has a reference.
	userOnly bool
}

var (
	editorVariables    = variables{form: "${env:%s}"}
	shellVariables     = variables{form: "${%s}", optional: "${%s:-}"}
	bareShellVariables = variables{form: "${%s}", optional: "${%s:-}", bare: true}
)

// A reference is text that a client replaces before it starts a server.
type reference struct {
	source string
	// variable is the environment variable, if it refers to one. Otherwise it is
	// one of the client's own, such as ${workspaceFolder} or ${input:id}.
	variable   string
	fallback   string
	isOptional bool
}

var referencePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{\{[^}]*\}\}|\$\{[^}]*\}|\{(?:env|file):[^}]*\}|\$[A-Za-z_]\w*`)
})

func (v variables) parse(source string) (reference, bool) {
	r := reference{source: source}
	open, _, _ := strings.Cut(v.form, "%s")
	switch {
	case v.form == "" || source[0] != open[0]:
		return r, false
	case !strings.HasSuffix(source, "}"):
		r.variable = source[1:]
		return r, v.bare
	}
	if inner, found := strings.CutPrefix(source[:len(source)-1], open); found {
		if name, fallback, isOptional := strings.Cut(inner, ":-"); server.IsVariable(name) {
			r.variable, r.fallback, r.isOptional = name, fallback, isOptional
		}
	}
	return r, true
}

func (v variables) references(text string) []reference {
	var found []reference
	for _, source := range referencePattern().FindAllString(text, -1) {
		if r, isReference := v.parse(source); isReference {
			found = append(found, r)
		}
	}
	return found
}

// expand fills in references as the client would. It reports false if any has
// no value here, and leaves those as they stand.
func (v variables) expand(text, project string) (string, bool) {
	complete := true
	expanded := referencePattern().ReplaceAllStringFunc(text, func(source string) string {
		r, isReference := v.parse(source)
		if !isReference {
			return source
		}
		value := r.value(project)
		if value == "" && !r.isOptional {
			complete = false
			return source
		}
		return value
	})
	return expanded, complete
}

func (r reference) value(project string) string {
	switch strings.Trim(r.source, "${}") {
	case "workspaceFolder", "workspaceRoot", "cwd", "CLAUDE_PROJECT_DIR":
		return project
	case "workspaceFolderBasename":
		_, base := filepath.Split(project)
		return base
	case "userHome":
		return os.Getenv("HOME")
	case "pathSeparator", "/":
		return "/"
	}
	return cmp.Or(os.Getenv(r.variable), r.fallback)
}

// isKnowable reports whether mcpprep can find the value that the client would.
// It can't answer a client's prompt or open its keychain.
func (r reference) isKnowable() bool { return r.variable != "" || r.value("/project") != "" }

func isNotWordRune(r rune) bool {
	return r != '_' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
}
