package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
)

// Tool is a pinned tool.
type Tool struct {
	Name string `json:"name"`
	// Digest covers every field, known or not, but neither their order nor spacing.
	Digest string `json:"digest"`
	// Raw is the tool as the server sent it.
	Raw json.RawMessage `json:"tool"`
}

// NewTool names and digests one tool of a server's list.
func NewTool(raw json.RawMessage) (Tool, error) {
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
	return jsontext.AppendFormat(nil, []byte(raw), jsontext.AllowInvalidUTF8(true), jsontext.ReorderRawObjects(true),
		jsontext.CanonicalizeRawInts(true), jsontext.CanonicalizeRawFloats(true))
}

// NewTools is NewTool for a list, and passes over what is no tool.
func NewTools(listed []json.RawMessage) (tools []Tool) {
	for _, raw := range listed {
		if tool, err := NewTool(raw); err == nil {
			tools = append(tools, tool)
		}
	}
	return tools
}

// ToolsDigest covers a set of tools, in whatever order they were listed.
func ToolsDigest(tools []Tool) string { return digest.JSON(DigestsByName(tools)) }

// DigestsByName returns the digest of each tool.
func DigestsByName(tools []Tool) map[string]string {
	digests := make(map[string]string, len(tools))
	for _, tool := range tools {
		digests[tool.Name] = tool.Digest
	}
	return digests
}

// ToolChange is one difference between two lists of tools.
type ToolChange struct {
	// Action is added, removed or changed.
	Action string `json:"action"`
	Name   string `json:"name"`
	// Detail lists the fields that changed, such as description and inputSchema.
	Detail string `json:"detail,omitempty"`
	// Diff holds the differing lines of the tool's JSON, where a person is to approve them.
	// It is empty for a removed tool, and where it would be too long.
	Diff string `json:"diff,omitempty"`
}

// Compare returns the tools that were added, then those removed, then those changed, each by name.
func Compare(before, after []Tool) []ToolChange {
	var added, removed, changed []ToolChange
	was, is := byName(before), byName(after)
	for _, name := range SortedKeys(was, is) {
		switch {
		case was[name].Name == "":
			added = append(added, ToolChange{Action: "added", Name: name})
		case is[name].Name == "":
			removed = append(removed, ToolChange{Action: "removed", Name: name})
		case was[name].Digest != is[name].Digest:
			changed = append(changed, ToolChange{Action: "changed", Name: name, Detail: strings.Join(changedFields(was[name].Raw, is[name].Raw), ", ")})
		}
	}
	return slices.Concat(added, removed, changed)
}

func byName(tools []Tool) map[string]Tool {
	named := make(map[string]Tool, len(tools))
	for _, tool := range tools {
		named[tool.Name] = tool
	}
	return named
}

func changedFields(before, after json.RawMessage) []string {
	var was, is map[string]json.RawMessage
	_, _ = json.Unmarshal(before, &was), json.Unmarshal(after, &is)
	return slices.DeleteFunc(SortedKeys(was, is), func(field string) bool {
		a, _ := canonical(was[field])
		b, _ := canonical(is[field])
		return bytes.Equal(a, b)
	})
}

// SortedKeys returns each key that any of the maps has, once.
func SortedKeys[M ~map[string]V, V any](all ...M) (keys []string) {
	for _, members := range all {
		keys = slices.AppendSeq(keys, maps.Keys(members))
	}
	return SortedSet(keys)
}
