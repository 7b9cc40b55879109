package lockfile

import (
	"slices"
	"testing"

	"github.com/mcpprep/mcpprep/internal/catalog"
	"github.com/mcpprep/mcpprep/internal/home"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Or an unchanged file would change the server in a home that the first release had synced.
func TestOnlyASecretThatIsNewToTheCatalogIsMoved(t *testing.T) {
	l, project := launch.New(home.Home{Dir: t.TempDir(), DataRoot: t.TempDir()}), t.TempDir()
	withKey := func(key string) server.Definition {
		return server.Definition{Command: "node", Args: []string{"--api-key", key}}
	}
	if _, err := l.Catalog.Accept(t.Context(), catalog.Change{Scope: project, Name: "old", Definition: withKey("known"), Cause: server.CauseSync}); err != nil {
		t.Fatal(err)
	}
	for locked, want := range map[string]string{"known": "known", "rotated": "${LOCKED_SECRET_1}"} {
		file, err := File{Servers: map[string]Server{"old": {Definition: withKey(locked)}}}.StoreSecrets(t.Context(), l, project)
		if got := file.Servers["old"].Definition.Args; err != nil || !slices.Equal(got, withKey(want).Args) {
			t.Errorf("%s: got %q, %v", locked, got, err)
		}
	}
}
