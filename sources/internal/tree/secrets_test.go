package tree

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAClientsFileIsWithheldOnlyIfItSpellsASecret(t *testing.T) {
	for _, place := range []string{".mcp.json", ".cursor/mcp.json", ".kiro/settings/mcp.json", ".continue/mcpServers/mcp.json", "mcp_registry.jsonl"} {
		for value, want := range map[string]bool{"correct-horse-42": true, "${API_TOKEN}": false} {
			name := filepath.Join(t.TempDir(), place)
			if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(name, []byte(`{"env": {"API_TOKEN": "`+value+`"}}`), 0o600); err != nil {
				t.Fatal(err)
			}
			if got := holdsSecrets(name); got != want {
				t.Errorf("%s with %s: got %v", place, value, got)
			}
		}
	}
}
