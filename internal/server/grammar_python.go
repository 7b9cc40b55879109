package server

import (
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/pep440"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

func validatePython(r Recipe) error {
	name, extras, hasExtras := strings.Cut(r.Package, "[")
	extras, closed := strings.CutSuffix(extras, "]")
	if !text.IsWord(name, "._-") || hasExtras && (!closed || !text.IsWord(extras, "._-,")) {
		return invalidRecipe("Write it like example-mcp or example[extra].", "%q is not a Python package's name", r.Package)
	}
	for _, requirement := range r.With {
		if !IsPythonRequirement(requirement) {
			return invalidWith(requirement, `example or "example<2"`)
		}
	}
	if r.Version == "" || r.Version == "latest" {
		return nil
	}
	for clause := range strings.SplitSeq(r.Version, ",") {
		version := strings.TrimSuffix(strings.TrimRight(strings.TrimLeft(clause, "<>=!~ "), " "), ".*")
		if !pep440.Valid(version) {
			return invalidRecipe("Write it like 1.2.3, >=1.2,<2 or latest.", "%q is not a Python version or range", r.Version)
		}
	}
	return nil
}

// IsPythonRequirement is false for an option or an address, which has no digest to lock and may be built unasked.
func IsPythonRequirement(requirement string) bool {
	named, _, _ := strings.Cut(requirement, ";")
	return text.IsWord(strings.TrimSpace(named), "._-[],<>=!~*+() ") && !strings.ContainsAny(requirement, "\r\n")
}
