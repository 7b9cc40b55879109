package clients

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpprep/mcpprep/internal/base/disk"
)

func TestAFileThatAPowerCutLeftAsideIsNotLost(t *testing.T) {
	ed := scratch(t)
	file := userFile(t, "cursor", `{"mcpServers": {"mine": {"command": "x"}}}`)
	if err := os.Rename(file.Path, file.aside()); err != nil {
		t.Fatal(err)
	}
	must(ed.Connect(t.Context(), must(Choice{}.Files())[0], servers("added")))
	wantParts(t, content(file), `"mine"`, `"added"`)

	// This time the client has started anew.
	write(t, file.aside(), "earlier")
	write(t, file.Path, "{}")
	if report, err := ed.Connect(t.Context(), file, servers("added")); err == nil && len(report.Problems) == 0 {
		t.Error("nothing was said")
	}
	wantContent(t, file, "{}")
	kept := must(filepath.Glob(filepath.Join(backupsDir(), file.Path+backupSuffix+".*")))
	if len(kept) != 1 || content(File{Path: kept[0]}) != "earlier" || disk.Exists(file.aside()) {
		t.Errorf("kept %q", kept)
	}
}
