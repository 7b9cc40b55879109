package owners

import (
	"testing"

	"github.com/mcpprep/mcpprep/internal/server"
)

func bundleAt(address string) server.Entry {
	return server.Entry{Spec: address, Definition: server.Definition{Installation: &server.Recipe{Type: "mcpb", Source: "any"}}}
}

func TestOnlyABundlesVersionMayDiffer(t *testing.T) {
	// Each row is one package, and no two rows are.
	packages := [][]string{
		{"https://example.com/user1/notes/releases/download/v1.0.0/notes.mcpb", "https://example.com/user1/notes/releases/download/notes-2/notes.mcpb"},
		{"https://example.com/user2/notes/releases/download/v1.0.0/notes.mcpb"},
		{"https://example.com/v1/notes/releases/download/v1.0.0/notes.mcpb"},
		{"https://example.com/v2/notes/releases/download/v1.0.0/notes.mcpb"},
		{"https://192.0.2.1/notes-1.0.0.mcpb", "https://192.0.2.1/notes-1.10.0-rc.2.mcpb", "https://192.0.2.1/notes-v2.mcpb"},
		{"https://192.0.2.2/notes-1.0.0.mcpb"},
		{"https://192.0.2.1:8443/notes-1.0.0.mcpb"},
		{"https://192.0.2.1:9443/notes-1.0.0.mcpb"},
		{"https://example.com/1.0/notes_1.0_x64.mcpb", "https://example.com/v2.1.3/notes_2.1.3_x64.mcpb"},
		{"https://example.com/users/1001/notes.mcpb"},
		{"https://example.com/users/1002/notes.mcpb"},
		{"https://example.com/uploads/1001.mcpb"},
		{"https://example.com/uploads/1002.mcpb"},
		{"https://example.com/mirror/192.0.2.1/notes.mcpb"},
		{"https://example.com/mirror/192.0.2.2/notes.mcpb"},
		{"/home/user1/notes-1.0.mcpb", "/home/user1/notes-1.1.mcpb"},
		{"/home/user2/notes-1.0.mcpb"},
	}
	seen := map[string]bool{}
	for _, addresses := range packages {
		want := Identify(bundleAt(addresses[0])).Package
		if seen[want] {
			t.Errorf("%s would get the data and secrets of another %q", addresses[0], want)
		}
		seen[want] = true
		for _, address := range addresses[1:] {
			if got := Identify(bundleAt(address)).Package; got != want {
				t.Errorf("%s is %q, and would lose the data and secrets of %q", address, got, want)
			}
		}
	}
}

func TestAnotherPublishersBundleDoesNotTakeOverTheDataInUse(t *testing.T) {
	record, first := Record{plain: "notes"}, bundleAt("https://example.com/user1/notes.mcpb")
	record.Enter(first)
	if record.Dir(bundleAt("https://example.com/user2/notes.mcpb")) == record.Dir(first) {
		t.Error("both have one directory")
	}
}
