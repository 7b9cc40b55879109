package server

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

// Start says when run starts a server.
type Start string

// The ways to start. An empty Start means Eager.
const (
	Eager    Start = "eager"
	OnDemand Start = "on-demand"
)

const maxPatterns = 1000

// ToolFilter chooses which of a server's tools clients see and may call. Its zero value hides none.
type ToolFilter struct {
	// Allow and Deny are globs over tools' names. No Allow means all, and Deny wins.
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
	// ReadOnly keeps only the tools that say of themselves that they change nothing.
	ReadOnly bool `json:"read_only,omitempty"`
}

// IsZero reports whether the filter hides nothing.
func (f ToolFilter) IsZero() bool { return len(f.Allow) == 0 && len(f.Deny) == 0 && !f.ReadOnly }

// Allows reports whether a tool passes. listed is the tool as its server lists it, or nil if that is unknown.
func (f ToolFilter) Allows(name string, listed json.RawMessage) bool {
	named := func(pattern string) bool { return matches(pattern, name) }
	if slices.ContainsFunc(f.Deny, named) || len(f.Allow) > 0 && !slices.ContainsFunc(f.Allow, named) {
		return false
	}
	return !f.ReadOnly || string(rawjson.Member(rawjson.Member(listed, "annotations"), "readOnlyHint")) == "true"
}

// Apply returns the tools that pass.
func (f ToolFilter) Apply(tools []Tool) []Tool {
	return slices.DeleteFunc(slices.Clone(tools), func(tool Tool) bool { return !f.Allows(tool.Name, tool.Raw) })
}

// Unmatched returns the patterns that match none of the tools.
func (f ToolFilter) Unmatched(tools []Tool) []string {
	return slices.DeleteFunc(slices.Concat(f.Allow, f.Deny), func(pattern string) bool {
		return slices.ContainsFunc(tools, func(tool Tool) bool { return matches(pattern, tool.Name) })
	})
}

// Complaint says what looks mistaken about the filter, given the server's tools, or returns "".
func (f ToolFilter) Complaint(tools []Tool) string {
	if unmatched := f.Unmatched(tools); len(unmatched) > 0 {
		return "no tool matches its filter's " + text.Line(strings.Join(unmatched, ", "), 200)
	}
	if len(tools) > 0 && len(f.Apply(tools)) == 0 {
		return "its filter hides every tool"
	}
	return ""
}

// HiddenTool is the error for a call to a tool that a server's filter doesn't allow.
func HiddenTool(server, tool string) *fault.Error {
	return fault.New(fault.NotFound, "filtered-tool", "%s's tool filter doesn't allow %q", server, text.Line(tool, 200)).
		WithHint("See which tools it allows with: mcpprep tools %s", server)
}

// matches is path.Match for names, in which a slash is a character like any other.
func matches(pattern, name string) bool {
	matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return matched
}

// Validate refuses an unknown way to start.
func (s Start) Validate() error {
	if s != "" && s != Eager && s != OnDemand {
		return invalid("%q is no way to start", text.Line(string(s), 40)).WithHint("Use eager or on-demand.")
	}
	return nil
}

func (d Definition) checkFilter() error {
	patterns := slices.Concat(d.Tools.Allow, d.Tools.Deny)
	if len(patterns) > maxPatterns {
		return invalid(`"tools" has %d patterns, over the limit of %d`, len(patterns), maxPatterns).WithHint("Let a * stand for several names.")
	}
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			return invalid("%q is not a pattern for tools", text.Line(pattern, 80)).WithHint("Give a tool's name, or a glob such as 'read_*'.")
		}
	}
	return nil
}
