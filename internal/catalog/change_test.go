package catalog

import (
	"testing"

	"github.com/mcpprep/mcpprep/internal/server"
)

func TestASwitchCarriesItsRegistry(t *testing.T) {
	s, revision := Open(t.TempDir()), ""
	defer s.Close()
	first, second := server.Registry{URL: "https://a.example"}, server.Registry{URL: "https://b.example"}
	for _, step := range []struct {
		version     string
		given, want server.Registry
		isStale     bool
	}{
		{"1.0.0", first, first, false},
		{"2.0.0", server.Registry{}, first, false},
		{"3.0.0", second, first, true},
		{"3.0.0", second, second, false},
	} {
		definition := server.Definition{Installation: &server.Recipe{Type: "npm", Package: "p", Version: step.version}}
		change := Change{Name: "s", Definition: definition, Cause: server.CausePrepare, Expected: revision, Registry: step.given}
		if step.isStale {
			change.Expected = "sha256:0"
		}
		_, refusal := s.Accept(t.Context(), change)
		tracked, err := s.Tracked(t.Context(), "", "s")
		if revision = tracked.Revision; err != nil || (refusal != nil) != step.isStale || !tracked.Tracking.Registry.Equal(step.want) {
			t.Fatalf("%+v: got %v (%v, %v)", step, tracked.Tracking.Registry, refusal, err)
		}
	}
}
