// Package catalog keeps definitions by scope and name, with their history. It
// installs and starts nothing.
package catalog

import (
	"encoding/json"

	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/process"
)

// Kind says how a server is started. A name never implies a kind.
type Kind string

// The kinds. An empty Kind means Stdio.
const (
	Stdio   Kind = "stdio"
	Sonar   Kind = "sonar"
	Lore    Kind = "lore"
	Indexed Kind = "indexed"
	HTTP    Kind = "http"
	SSE     Kind = "sse"
)

// Definition says how to start one server. Every field is omitted when empty,
// so that adding one changes no stored revision.
type Definition struct {
	Kind         Kind                  `json:"kind,omitempty"`
	Command      string                `json:"command,omitempty"`
	Args         []string              `json:"args,omitempty"`
	Cwd          string                `json:"cwd,omitempty"`
	Installation *installations.Recipe `json:"installation,omitempty"`

	// EnvVars and OptionalEnvVars name variables whose values are read at launch.
	EnvVars         []string `json:"env_vars,omitempty"`
	OptionalEnvVars []string `json:"optional_env_vars,omitempty"`
	// Env holds literal settings, never secrets.
	Env     map[string]string `json:"env,omitempty"`
	EnvFile string            `json:"env_file,omitempty"`
	// EnvFrom maps a variable to a command that prints its value.
	EnvFrom map[string]process.Argv `json:"env_from,omitempty"`
	// EnvClient is the client's entry in which an adopted server's secrets stay.
	EnvClient *ClientEntry `json:"env_client,omitempty"`

	StartupTimeoutSec float64 `json:"startup_timeout_sec,omitempty"`
	ToolTimeoutSec    float64 `json:"tool_timeout_sec,omitempty"`

	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`

	Health *Health `json:"health,omitempty"`
	Index  *Index  `json:"index,omitempty"`
}

// ClientEntry locates one entry in a client's config file.
type ClientEntry struct {
	Client string `json:"client"`
	File   string `json:"file"`
	Name   string `json:"name"`
	// Project is set where one file holds several projects' entries.
	Project string `json:"project,omitempty"`
}

// Health is a call that the probe also makes, and that must not fail.
type Health struct {
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	// Root and Stale are JSON pointers into an index server's answer.
	Root  string `json:"root,omitempty"`
	Stale string `json:"stale,omitempty"`
}

// Index says how an indexed server builds a project's index.
type Index struct {
	// Build and Update are arguments to the server's own command.
	Build  []string `json:"build"`
	Update []string `json:"update,omitempty"`
	// Ignore lists what the indexer itself writes in the project, as gitignore patterns.
	Ignore []string `json:"ignore,omitempty"`
}
