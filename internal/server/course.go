package server

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Course is all of a definition that could send a secret elsewhere, as JSON by field.
type Course map[string]string

// CourseOf leaves out the release, and what only limits or times a server. So a field that is added later counts.
// Paths in the project are spelled as a lock file would.
func CourseOf(d Definition, project string) Course {
	d = d.Normalize()
	d.StartupTimeoutSec, d.ToolTimeoutSec, d.Start, d.Tools, d.Confine = 0, 0, "", ToolFilter{}, nil
	d.EnvVars, d.OptionalEnvVars = nil, nil // Their values are this machine's own.
	if recipe := d.Installation; recipe != nil {
		recipe.Version, recipe.Source, recipe.Before, recipe.Lock = "", "", "", ""
	}
	course := Course{}
	for name, raw := range flatten(d) {
		value := jsontext.Value(raw)
		_ = value.Canonicalize(jsontext.CanonicalizeRawInts(false)) // undoes the escaping of & and <
		if course[name] = string(value); project != "" {
			course[name] = strings.ReplaceAll(course[name], project, "${"+ProjectPlaceholder+"}")
		}
	}
	return course
}

// Since says field by field how c differs from an earlier course. It quotes only c's values, and only if asked.
func (c Course) Since(earlier Course, quote bool) (lines []string) {
	for _, name := range SortedKeys(earlier, c) {
		switch {
		case c[name] == earlier[name]:
		case c[name] == "":
			lines = append(lines, name+": dropped")
		case quote:
			lines = append(lines, name+": "+c[name])
		default:
			lines = append(lines, name+": changed")
		}
	}
	return lines
}
