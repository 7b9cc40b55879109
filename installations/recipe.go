// Package installations turns recipes into filled directories, one ecosystem a
// file. It doesn't decide when to install, nor where.
package installations

import "github.com/mcpprep/mcpprep/internal/process"

// Recipe is an exact, repeatable way to install a server. A field added later
// must be omitted when empty, or every stored digest would change.
type Recipe struct {
	// Type is npm, pypi, go, oci, node-source, python-source or mcpb.
	Type    string `json:"type"`
	Package string `json:"package,omitempty"`
	Version string `json:"version,omitempty"`
	// Source is the digest of the artifact that holds a captured tree or a bundle.
	Source string `json:"source,omitempty"`
	// Path is the package's directory within Source.
	Path string `json:"path,omitempty"`
	// Bin chooses among the package's programs.
	Bin          string `json:"bin,omitempty"`
	AllowScripts bool   `json:"allow_scripts,omitempty"`
	// Before resolves dependencies as they stood at a date.
	Before string `json:"before,omitempty"`
	// Setup lists commands to run before sealing, where scripts are allowed.
	Setup []process.Argv `json:"setup,omitempty"`
	// Lock is the digest of the artifact that gives the whole dependency tree.
	Lock string `json:"lock,omitempty"`
}
