package probe

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpprep/mcpprep/internal/digest"
	"github.com/mcpprep/mcpprep/preparation/internal/rawjson"
)

// Tool is a pinned tool.
type Tool struct {
	Name string `json:"name"`
	// Digest covers every field, known or not, but neither their order nor spacing.
	Digest string `json:"digest"`
	// Raw is the tool as the server sent it.
	Raw json.RawMessage `json:"tool"`
}

// Pin names and digests one tool of a server's list.
func Pin(raw json.RawMessage) (Tool, error) {
	name := rawjson.String(rawjson.Member(raw, "name"))
	if name == "" {
		return Tool{}, errors.New("a tool has no name")
	}
	form, err := canonical(raw)
	if err != nil {
		return Tool{}, err
	}
	return Tool{Name: name, Digest: digest.Bytes(form), Raw: raw}, nil
}

// Description returns what the tool says it does.
func (t Tool) Description() string { return rawjson.String(rawjson.Member(t.Raw, "description")) }

// canonical follows RFC 8785, but tolerates the half characters that JavaScript leaves when it cuts a string.
func canonical(raw json.RawMessage) ([]byte, error) {
	value := jsontext.Value(bytes.Clone(raw))
	err := value.Canonicalize(jsontext.AllowInvalidUTF8(true))
	return value, err
}

// Digest covers a set of tools, in whatever order they were listed.
func Digest(tools []Tool) string { return digest.JSON(digestsByName(tools)) }

func digestsByName(tools []Tool) map[string]string {
	digests := make(map[string]string, len(tools))
	for _, tool := range tools {
		digests[tool.Name] = tool.Digest
	}
	return digests
}

// Difference says how one list of tools differs from another. Each part is sorted by name.
type Difference struct {
	Added   []string `json:"added"`
	Removed []string `json:"removed"`
	Changed []Change `json:"changed"`
}

// Change is a tool that both lists have, in different forms.
type Change struct {
	Name string `json:"name"`
	// Fields are those that differ, such as description and inputSchema.
	Fields []string `json:"fields"`
}

// Empty reports whether the lists hold the same tools.
func (d Difference) Empty() bool { return len(d.Added)+len(d.Removed)+len(d.Changed) == 0 }

// Compare returns what happened between two lists of tools.
func Compare(before, after []Tool) Difference {
	difference := Difference{Added: []string{}, Removed: []string{}, Changed: []Change{}}
	was, is := byName(before), byName(after)
	for _, name := range sortedKeys(was, is) {
		switch {
		case was[name] == nil:
			difference.Added = append(difference.Added, name)
		case is[name] == nil:
			difference.Removed = append(difference.Removed, name)
		case was[name].Digest != is[name].Digest:
			difference.Changed = append(difference.Changed, Change{Name: name, Fields: changedFields(was[name].Raw, is[name].Raw)})
		}
	}
	return difference
}

func byName(tools []Tool) map[string]*Tool {
	named := make(map[string]*Tool, len(tools))
	for i, tool := range tools {
		named[tool.Name] = &tools[i]
	}
	return named
}

func changedFields(before, after json.RawMessage) []string {
	var was, is map[string]json.RawMessage
	_, _ = json.Unmarshal(before, &was), json.Unmarshal(after, &is)
	return slices.DeleteFunc(sortedKeys(was, is), func(field string) bool {
		a, _ := canonical(was[field])
		b, _ := canonical(is[field])
		return bytes.Equal(a, b)
	})
}

func sortedKeys[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.AppendSeq([]string{}, maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
