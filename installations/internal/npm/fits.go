package npm

import (
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
)

// LockFits reports whether a package-lock.json holds the recipe's release.
func LockFits(recipe server.Recipe, lock []byte) bool {
	_, err := parseGivenLock(lock, recipe)
	return err == nil
}

// checkRelease notices a lock whose versions were edited: npm's cache goes by the checksum alone, and serves the old code.
func checkRelease(recipe server.Recipe, packageDir string) error {
	installed, _ := readPackageJSON(packageDir)
	// Publishing tidies a version such as v1.0.0beta+7 in the registry alone.
	plain := func(version string) string {
		version, _, _ = strings.Cut(strings.TrimLeft(version, "=v "), "+")
		return strings.ReplaceAll(version, "-", "")
	}
	if installed.Version == "" || plain(installed.Version) == plain(recipe.Version) {
		return nil
	}
	return fault.New(fault.Failed, "digest-mismatch", "the lock's checksum for %s is that of %s", recipe.Label(), text.Line(installed.Version, 80)).
		WithHint("A version can't be changed by hand. Undo that, run mcpprep prepare npm:%s, and lock again.", recipe.Label())
}
