package server

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/secret"
)

// Differences says field by field what going from one definition to another changes. It gives
// the values only of fields that hold names, since an old definition may have a secret in any other.
func Differences(from, to Definition) []string {
	was, is := flatten(from), flatten(to)
	var lines []string
	for _, name := range SortedKeys(was, is) {
		old, current := quotable(name, was[name]), quotable(name, is[name])
		switch {
		case bytes.Equal(was[name], is[name]):
		case is[name] == nil:
			lines = append(lines, strings.TrimSpace("dropped "+name+" "+old))
		case was[name] == nil:
			lines = append(lines, strings.TrimSpace("set "+name+" "+current))
		case old == "" || current == "":
			lines = append(lines, "changed "+name)
		default:
			lines = append(lines, "changed "+name+" from "+old+" to "+current)
		}
	}
	return lines
}

// flatten returns a definition's fields as JSON, with those of its objects as "env.NAME".
func flatten(d Definition) map[string]json.RawMessage {
	var fields map[string]json.RawMessage
	data, _ := json.Marshal(d.Normalize())
	_ = json.Unmarshal(data, &fields)
	flat := map[string]json.RawMessage{}
	for name, value := range fields {
		var members map[string]json.RawMessage
		if json.Unmarshal(value, &members) != nil || len(members) == 0 {
			flat[name] = value
		}
		for member, value := range members {
			flat[name+"."+member] = value
		}
	}
	return flat
}

// quotable returns a field's value, or "" if it is not to be shown.
func quotable(name string, value json.RawMessage) string {
	named := []string{
		"kind", "cwd", "env_file", "env_vars", "optional_env_vars", "startup_timeout_sec", "tool_timeout_sec", "start",
		"tools.allow", "tools.deny", "tools.read_only",
		"installation.type", "installation.package", "installation.version", "installation.bin", "installation.before",
	}
	var text string
	if json.Unmarshal(value, &text) != nil {
		text = string(value)
	}
	if !slices.Contains(named, name) || secret.HasTokenForm(text) {
		return ""
	}
	return text
}
