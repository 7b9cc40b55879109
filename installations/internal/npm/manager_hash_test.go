package npm_test

import (
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpprep/mcpprep/internal/dev/testkit/npmregistry"
	"github.com/mcpprep/mcpprep/internal/dev/testkit/rig"
)

func TestAManagerMustMatchItsDigestBeforeItRuns(t *testing.T) {
	b, registry := npmBench(t)
	user := t.TempDir()
	trace := filepath.Join(user, "trace")
	rig.Setenv(t, "HOME="+user, "TRACE="+trace, "PATH="+user+":"+os.Getenv("PATH"))
	rig.Check(t, os.WriteFile(filepath.Join(user, "pnpm"), []byte("#!/bin/sh\necho 9.1.0"), 0o755))
	program := func(version string) string {
		return "#!/usr/bin/env node\n" + leavesTrace("ran") + `console.log("` + version + `")`
	}
	rig.Check(t, registry.Publish(npmregistry.Release{Name: "pnpm", Version: "9.1.0", Files: rig.Files{
		"package.json": `{"bin": {"pnpm": "pnpm.js"}}`, "pnpm.js": program("9.1.0"),
	}}))
	rig.Check(t, registry.Publish(npmregistry.Release{Name: "@yarnpkg/cli-dist", Version: "4.1.0", Files: rig.Files{
		"package.json": `{"bin": {"yarn": "bin/yarn.js"}}`, "bin/yarn.js": program("4.1.0"),
	}}))
	response, err := http.Get(registry.URL + "pnpm/-/pnpm-9.1.0.tgz")
	rig.Check(t, err)
	defer response.Body.Close()
	tarball, err := io.ReadAll(response.Body)
	rig.Check(t, err)

	for _, c := range []struct{ named, lock, reason string }{
		{fmt.Sprintf("pnpm@9.1.0+sha512.%x", sha512.Sum512(tarball)), "pnpm-lock.yaml", ""},
		{fmt.Sprintf("pnpm@9.1.0+sha512.%x", sha512.Sum512(nil)), "pnpm-lock.yaml", "digest-mismatch"},
		{fmt.Sprintf("yarn@4.1.0+sha224.%x", sha256.Sum224([]byte(program("4.1.0")))), "yarn.lock", ""},
		{fmt.Sprintf("yarn@4.1.0+sha224.%x", sha256.Sum224(nil)), "yarn.lock", "digest-mismatch"},
		{"pnpm@9.1.0+crc.00", "pnpm-lock.yaml", "invalid-project"},
	} {
		_, err := b.Try(b.Source("node-source", rig.Files{
			"package.json": `{"name": "one", "bin": "main.js", "packageManager": "` + c.named + `"}`, "main.js": "", c.lock: "",
		}))
		if c.reason == "" {
			rig.Check(t, err)
		} else {
			rig.WantReason(t, err, c.reason, "packageManager")
		}
		if hasRun := os.Remove(trace) == nil; hasRun != (c.reason == "") {
			t.Errorf("%s: it has run: %v", c.named, hasRun)
		}
	}
}
