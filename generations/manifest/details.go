package manifest

import (
	"encoding/json"

	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Installation is what an installation's generation records about itself.
type Installation struct {
	Recipe    server.Recipe           `json:"recipe"`
	Runtime   server.Runtime          `json:"runtime"`
	Installed installations.Installed `json:"installed"`
	Registry  server.Registry         `json:"registry,omitzero"`
	// Packed is the digest of the tree, if it came from a pack.
	Packed string `json:"packed,omitempty"`
}

// RecipeDigest is what Program.Recipe holds.
func RecipeDigest(recipe server.Recipe) string { return digest.JSON(recipe) }

// Installation reads an installation's record.
func (s Store) Installation(id string) (Installation, error) { return details[Installation](s, id) }

// Index reads an index's record.
func (s Store) Index(id string) (Index, error) { return details[Index](s, id) }

func details[T any](s Store, id string) (T, error) {
	var record T
	generation, err := s.files.Read(id)
	if err == nil {
		err = json.Unmarshal(generation.Details, &record)
	}
	return record, err
}
