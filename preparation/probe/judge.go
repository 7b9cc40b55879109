package probe

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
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

// judge pins a list of tools, unless clients would reject it. The list with the digest inUse passes with warnings.
func judge(listed []json.RawMessage, inUse string) (tools []server.Tool, warnings []string, err error) {
	var unusable findings
	tools = make([]server.Tool, 0, len(listed))
	seen := map[string]bool{}
	for i, raw := range listed {
		tool, err := server.NewTool(raw)
		switch {
		case err != nil:
			unusable.add("no name, or JSON that repeats a key", "number "+strconv.Itoa(i+1))
		case seen[tool.Name]:
			unusable.add("a repeated name", tool.Name)
		default:
			seen[tool.Name], tools = true, append(tools, tool)
		}
	}
	faults, doubts := Assess(tools)
	if unusable.kinds != nil || faults != nil && server.ToolsDigest(tools) != inUse {
		return nil, nil, fault.New(fault.Failed, "invalid-tools", "%s\n%s", Rejected, strings.Join(append(unusable.lines(), faults...), "\n")).
			WithHint("Try another version of the server.")
	}
	if faults != nil {
		warnings = []string{Rejected + ": " + strings.Join(faults, "; ")}
	}
	return tools, append(warnings, doubts...), nil
}

// Rejected introduces the faults of a list of tools.
const Rejected = "the server lists tools that clients would reject"

// Assess says, a line for each kind, what the strictest common client rejects in tools, and what only some clients or models do.
func Assess(tools []server.Tool) (faults, doubts []string) {
	var rejected, doubted findings
	for _, tool := range tools {
		faults, doubts := inspect(tool)
		if len(tool.Name) > longestName {
			doubted.add("a name over 64 characters, which some clients refuse", tool.Name)
		} else if !text.IsAlphanumericOr(tool.Name, "_-") {
			doubted.add("a name that is not all letters, digits, _ and -, which some clients refuse", tool.Name)
		}
		for _, kind := range faults {
			rejected.add(kind, tool.Name)
		}
		for _, kind := range doubts {
			doubted.add(kind, tool.Name)
		}
	}
	return rejected.lines(), doubted.lines()
}
