package mcpprep

import _ "embed"

//go:embed README.md
var manual string

// Manual returns mcpprep's own README, as Markdown.
func Manual() string { return manual }
