package install

import (
	"bytes"

	"al.essio.dev/pkg/shellescape"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation/lockfile"
)

// regainLock takes a dependency lock that the home has lost from the project's lock file. Its digest decides whether it is the same.
func (b *Builder) regainLock(entry server.Entry, sum string) {
	if entry.Scope == "" || sum == "" {
		return
	}
	if _, err := b.Store.Artifact(sum); err == nil {
		return
	}
	if file, err := lockfile.Read(entry.Scope); err == nil {
		if lock, _ := file.Servers[entry.Name].DependencyLock(); lock != nil {
			_, _ = b.Store.Retain(bytes.NewReader(lock)) // the install says so if it is still missing
		}
	}
}

// adviseSync is for what only sync can fetch again, such as a locked source.
func (b *Builder) adviseSync(entry server.Entry, err error) error {
	isLost := fault.HasReason(err, "unknown-artifact") || fault.HasReason(err, "damaged-artifact")
	if !isLost || entry.Scope == "" || b.Cause == server.CauseSync {
		return err
	}
	return fault.From(err).WithHint("Get it again from the lock file: %s", shellescape.QuoteCommand([]string{"mcpprep", "sync", "--project", entry.Scope}))
}
