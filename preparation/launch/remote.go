package launch

import (
	"path/filepath"

	"github.com/mcpprep/mcpprep/preparation/login"
	"github.com/mcpprep/mcpprep/preparation/session"
	"github.com/mcpprep/mcpprep/sources/catalog"
)

// Logins returns where remote servers' tokens are kept.
func (l Launcher) Logins() login.Store { return login.Open(filepath.Join(l.DataRoot, "tokens")) }

func (l Launcher) aimRemote(target *session.Target, definition catalog.Definition, line Line) {
	target.URL, target.Headers, target.SSE = line.URL, line.Headers, definition.Kind == catalog.SSE
	target.Token = l.Logins().Token(line.URL)
}
