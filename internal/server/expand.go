package server

import (
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/fault"
)

// The placeholders that mcpprep itself fills in.
const (
	DataPlaceholder         = "data"
	ProjectPlaceholder      = "project"
	IndexPlaceholder        = "index"
	InstallationPlaceholder = "installation"
)

const maxNesting = 8

// Expand fills in ${NAME} and ${NAME:-default}. The default, which may hold
// references too, stands in for an unset or empty value; $${ is a literal ${.
// Values are never expanded again.
func Expand(text string, lookup func(name string) (string, bool)) (string, error) {
	parts, err := parseTemplate(text)
	if err != nil {
		return "", err
	}
	return parts.expand(lookup)
}

// Escape returns text in the form that Expand gives back unchanged.
func Escape(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// Uses reports whether any field that is filled in at launch refers to ${name}. A confined server has its HOME in ${data}.
func (d Definition) Uses(name string) bool {
	return name == DataPlaceholder && d.Confine != nil || slices.ContainsFunc(d.expandedFields(), func(f field) bool {
		parts, _ := parseTemplate(f.text)
		return slices.Contains(parts.names(), name)
	})
}

// A template is text split at its references.
type template []part

// A part is a reference if it has a name, and literal text otherwise.
type part struct {
	literal    string
	name       string
	hasDefault bool
	fallback   template
}

func parseTemplate(text string) (template, error) {
	parts, _, err := parseParts(text, 0)
	return parts, err
}

// parseParts reads to the end of text or, inside a default, to its closing brace.
func parseParts(text string, depth int) (parts template, rest string, err error) {
	stops := "$"
	if depth > 0 {
		stops = "$}"
	}
	var literal strings.Builder
	for {
		end := strings.IndexAny(text, stops)
		if end < 0 {
			end = len(text)
		}
		literal.WriteString(text[:end])
		switch text = text[end:]; {
		case text == "" || text[0] == '}':
			return append(parts, part{literal: literal.String()}), text, nil
		case strings.HasPrefix(text, "$${"):
			literal.WriteString("${")
			text = text[3:]
		case strings.HasPrefix(text, "${"):
			var reference part
			if reference, text, err = parseReference(text[2:], depth); err != nil {
				return nil, "", err
			}
			parts = append(parts, part{literal: literal.String()}, reference)
			literal.Reset()
		default:
			literal.WriteByte('$')
			text = text[1:]
		}
	}
}

func parseReference(text string, depth int) (reference part, rest string, err error) {
	if depth == maxNesting {
		return part{}, "", invalid("defaults nest deeper than the limit of %d levels", maxNesting).WithHint("Use a plainer default.")
	}
	rest = strings.TrimLeftFunc(text, isWordRune)
	reference.name = text[:len(text)-len(rest)]
	if rest, reference.hasDefault = strings.CutPrefix(rest, ":-"); reference.hasDefault {
		if reference.fallback, rest, err = parseParts(rest, depth+1); err != nil {
			return part{}, "", err
		}
	}
	rest, closed := strings.CutPrefix(rest, "}")
	if !closed || !IsVariable(reference.name) {
		return part{}, "", invalid("${%s… is neither ${NAME} nor ${NAME:-default}", reference.name).
			WithHint("Write $${ where the server should get a literal ${.")
	}
	return reference, rest, nil
}

func (t template) expand(lookup func(string) (string, bool)) (string, error) {
	var out strings.Builder
	for _, p := range t {
		value, found := p.literal, true
		if p.name != "" {
			value, found = lookup(p.name)
		}
		if p.hasDefault && (!found || value == "") {
			var err error
			if value, err = p.fallback.expand(lookup); err != nil {
				return "", err
			}
		} else if !found {
			return "", fault.New(fault.Failed, "missing-env", "${%s} has no value", p.name).
				WithHint("Set %s, or give it a default: ${%[1]s:-default}.", p.name)
		}
		out.WriteString(value)
	}
	return out.String(), nil
}

// names lists every reference, those in defaults included.
func (t template) names() []string {
	var names []string
	for _, p := range t {
		if p.name != "" {
			names = append(append(names, p.name), p.fallback.names()...)
		}
	}
	return names
}

// hole marks where a value comes from outside the definition. No valid text holds it.
const hole = "\x00"

// written returns what the definition itself gives away: literal text and
// defaults, with a hole for each other reference.
func (t template) written() string {
	var out strings.Builder
	for _, p := range t {
		if p.name == "" {
			out.WriteString(p.literal)
		} else if fallback := p.fallback.written(); fallback != "" {
			out.WriteString(fallback)
		} else {
			out.WriteString(hole)
		}
	}
	return out.String()
}

func isPlaceholder(name string) bool {
	return name == DataPlaceholder || name == ProjectPlaceholder || name == IndexPlaceholder || name == InstallationPlaceholder
}

// IsVariable reports whether name can stand in ${NAME}.
func IsVariable(name string) bool {
	return name != "" && (name[0] < '0' || name[0] > '9') && strings.TrimFunc(name, isWordRune) == ""
}

func isWordRune(r rune) bool {
	return r == '_' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z'
}
