package probe

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/mcpprep/mcpprep/internal/fault"
	"github.com/mcpprep/mcpprep/internal/text"
	"github.com/mcpprep/mcpprep/preparation/internal/rawjson"
)

const (
	// Model providers refuse longer tool names, though MCP allows 128 characters.
	longestName = 64
	namesShown  = 5
)

// findings groups tools by what is wrong with them, in the order met.
type findings struct {
	kinds []string
	tools map[string][]string
}

func (f *findings) add(kind, tool string) {
	if f.tools == nil {
		f.tools = map[string][]string{}
	}
	if f.tools[kind] == nil {
		f.kinds = append(f.kinds, kind)
	}
	f.tools[kind] = append(f.tools[kind], text.Line(tool, longestName))
}

func (f *findings) lines() []string {
	var lines []string
	for _, kind := range f.kinds {
		tools := f.tools[kind]
		names := strings.Join(tools[:min(len(tools), namesShown)], ", ")
		if len(tools) > namesShown {
			names += fmt.Sprintf(" and %d more", len(tools)-namesShown)
		}
		lines = append(lines, fmt.Sprintf("%s with %s: %s", text.Count(len(tools), "tool"), kind, names))
	}
	return lines
}

// judge pins a list of tools, unless clients would reject it.
func judge(listed []json.RawMessage) (tools []Tool, warnings []string, err error) {
	var faults, doubts findings
	tools = make([]Tool, 0, len(listed))
	seen := map[string]bool{}
	for i, raw := range listed {
		tool, err := Pin(raw)
		switch {
		case err != nil:
			faults.add("no name, or JSON that repeats a key", "number "+strconv.Itoa(i+1))
		case seen[tool.Name]:
			faults.add("a repeated name", tool.Name)
		case !takesObject(tool):
			faults.add(`an input schema that lacks "type": "object"`, tool.Name)
		case len(tool.Name) > longestName:
			doubts.add("a name over 64 characters, which some clients refuse", tool.Name)
		case strings.ContainsFunc(tool.Name, oddInName):
			doubts.add("a name that is not all letters, digits, _ and -, which some clients refuse", tool.Name)
		}
		seen[tool.Name] = true
		tools = append(tools, tool)
	}
	if lines := faults.lines(); lines != nil {
		return nil, nil, fault.New(fault.Failed, "invalid-tools", "the server lists tools that clients would reject\n%s", strings.Join(lines, "\n")).
			WithHint("Try another version of the server.")
	}
	return tools, doubts.lines(), nil
}

func takesObject(tool Tool) bool {
	schema := rawjson.Member(tool.Raw, "inputSchema")
	return rawjson.String(rawjson.Member(schema, "type")) == "object"
}

func oddInName(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-", r)
}
