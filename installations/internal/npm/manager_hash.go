package npm

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpprep/mcpprep/installations/internal/tool"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
)

// berryPackage holds Yarn from version 2 on.
const berryPackage = "@yarnpkg/cli-dist"

// A pin is the digest in a packageManager such as pnpm@9.1.0+sha512.HEX.
type pin struct {
	newHash func() hash.Hash
	sum     string
}

// pin returns nil for a checkout that gives no digest of its manager.
func (c *checkout) pin() (*pin, error) {
	_, suffix, _ := strings.Cut(c.named, "+")
	algorithm, sum, found := strings.Cut(suffix, ".")
	if !found || !strings.HasPrefix(c.named, c.name+"@") {
		return nil, nil
	}
	newHash := map[string]func() hash.Hash{
		"sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
	}[algorithm]
	if newHash == nil {
		return nil, fault.New(fault.Invalid, "invalid-project", "the packageManager of %s has a digest of an unknown kind, %.20q", c.Recipe.Label(), algorithm).
			WithHint("Have it written anew: corepack use %s@VERSION", c.name)
	}
	return &pin{newHash, sum}, nil
}

// fetchManager installs a manager in npm's directory and runs none of it. As for corepack,
// a pin is of the package's tarball, or of the one file that Yarn is from version 2 on.
func (c *checkout) fetchManager(ctx context.Context, npm tool.Tool, published server.Recipe, pinned *pin) error {
	install := func(spec ...string) error {
		return explain(npm.Run(ctx, append([]string{"install", "--package-lock-only=false"}, spec...)...), "fetch", published)
	}
	if pinned == nil || published.Package == berryPackage {
		if err := install(); err != nil || pinned == nil {
			return err
		}
		return pinned.check(filepath.Join(npm.Dir, "node_modules", berryPackage, "bin", "yarn.js"), published)
	}
	if err := npm.Run(ctx, "pack", published.Package+"@"+published.Version, "--pack-destination=.", "--prefer-offline=true"); err != nil {
		return explain(err, "fetch", published)
	}
	tarballs, _ := fs.Glob(os.DirFS(npm.Dir), "*.tgz")
	tarball := strings.Join(tarballs, "") // there is one
	if err := pinned.check(filepath.Join(npm.Dir, tarball), published); err != nil {
		return err
	}
	return install("./" + tarball)
}

func (p pin) check(file string, published server.Recipe) error {
	content, err := os.Open(file)
	if err != nil {
		return err
	}
	defer content.Close()
	sum := p.newHash()
	if _, err := io.Copy(sum, content); err != nil {
		return err
	}
	if !strings.EqualFold(hex.EncodeToString(sum.Sum(nil)), p.sum) {
		return fault.New(fault.Failed, "digest-mismatch", "the registry's %s doesn't match the digest in packageManager", published.Label()).
			WithHint("Find out which of the two changed. If the version was edited by hand, corepack use writes its digest.")
	}
	return nil
}
