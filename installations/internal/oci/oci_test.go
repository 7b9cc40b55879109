package oci_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/mcpprep/mcpprep/internal/dev/testkit/rig"
	"github.com/mcpprep/mcpprep/internal/server"
)

// A script plays what the podman of TestPodman can't: an engine that renames
// an image and knows it from elsewhere too, at an address with a password.
func TestAnEnginesOtherNamesAndItsPasswordAreLeftOut(t *testing.T) {
	b, dir := rig.New(t), t.TempDir()
	sum := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("image")))
	rig.Write(t, dir, rig.Files{"docker": `#!/bin/sh
case "$*" in
--version) echo "Docker version 28.0.0" ;;
"pull registry.example.com/demo/server:1") echo > "$0.pulled" ;;
pull*) echo "Error response from daemon: pull access denied" >&2; exit 1 ;;
"image inspect"*) test -e "$0.pulled" && echo "demo/other@sha256:` + strings.Repeat("0", 64) + `" && echo "demo/server@` + sum + `" ;;
*) echo "$DOCKER_CONTEXT$CONTAINER_HOST $*" ;;
esac`})
	rig.Setenv(t, "PATH="+dir, "DOCKER_CONTEXT=ours", "CONTAINER_HOST=ssh://me:password@engine.test")

	b.Prints(b.Install(server.Recipe{Type: "oci", Package: "registry.example.com/demo/server", Version: "1"}),
		"ours run --interactive --rm --init --pull=never --env LEVEL --env TOKEN registry.example.com/demo/server@"+sum, "TOKEN", "LEVEL")
	_, err := b.Try(server.Recipe{Type: "oci", Package: "demo/absent"})
	rig.WantReason(t, err, "unknown-package", "docker login")
}
