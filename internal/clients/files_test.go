package clients

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/disk"
)

func TestAnEntryDeletedByHandDoesNotComeBack(t *testing.T) {
	ed := scratch(t)
	file := userFile(t, "cursor", `{"mcpServers": {"My Notes": {"command": "notes"}}}`)
	adopt(t, ed, file)
	const deleted = `{"mcpServers": {}}`
	write(t, file.Path, deleted)
	must(ed.Connect(t.Context(), file, servers("My-Notes")))
	if change := must(ed.Disconnect(t.Context(), []File{file}, []string{"My-Notes"})).Changes[0]; change.Action != Removed {
		t.Errorf("%+v", change)
	}
	wantContent(t, file, deleted)
}

func TestANestedEntryIsRemovedWhole(t *testing.T) {
	ed := scratch(t)
	file := userFile(t, "cline", `{"mcpServers": {"s": {"transport": {"type": "stdio", "command": "mcpprep", "args": ["run", "s"]}}}}`)
	must(ed.Disconnect(t.Context(), []File{file}, nil))
	wantContent(t, file, `{"mcpServers": {}}`)
}

func TestAUsersFileInARepositoryGetsNoBackupBesideIt(t *testing.T) {
	ed := scratch(t)
	write(t, filepath.Join(os.Getenv("HOME"), ".cursor/.git/HEAD"), "")
	file := userFile(t, "cursor", "{}")
	must(ed.Connect(t.Context(), file, servers("a")))
	backup := filepath.Join(backupsDir(), file.Path+backupSuffix)
	wantContent(t, File{Path: backup}, "{}")
	if disk.Exists(file.Path+backupSuffix) || must(os.Stat(backup)).Mode() != 0o600 || must(os.Stat(backupsDir())).Mode().Perm() != 0o700 {
		t.Error("a backup is in the repository, or is not private")
	}
}

// The client writes once in each round, a little later each time after our new
// file appears, so that some writes fall between the last check and the rename.
func TestAClientsWriteIsNeverLost(t *testing.T) {
	ed := scratch(t)
	file := userFile(t, "cursor", "{}")
	dir, theirs := filepath.Dir(file.Path), filepath.Join(os.Getenv("HOME"), "theirs")
	isPending := func() bool {
		for _, path := range must(filepath.Glob(filepath.Join(dir, ".pending*"))) {
			if data, _ := os.ReadFile(path); strings.Contains(string(data), "mcpprep") {
				return true
			}
		}
		return false
	}
	for round := range 60 {
		written := fmt.Sprintf(`"round": %d`, round)
		write(t, file.Path, "{}")
		write(t, theirs, "{"+written+"}")
		done := make(chan error, 1)
		go func() {
			_, err := ed.Connect(t.Context(), file, servers("a"))
			done <- err
		}()
		for len(done) == 0 && !isPending() {
			time.Sleep(time.Microsecond)
		}
		time.Sleep(time.Duration(round) * 50 * time.Microsecond)
		must(0, os.Rename(theirs, file.Path))
		must(0, <-done)
		wantParts(t, content(file), written)
	}
}
