package main

import (
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mcpprep/mcpprep/internal/dev/testkit"
	"github.com/mcpprep/mcpprep/internal/dev/testkit/podman"
)

// TestPodman runs a script with a real engine, a registry at $IMAGES, and the command
// push NAME:TAG [VAR=VALUE...], which sets $PUSHED to the digest.
func TestPodman(t *testing.T) {
	dir, err := os.MkdirTemp("", "pod") // Podman limits the length of its paths.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	engine, err := podman.Start(dir, dir)
	if err != nil && os.Getenv("CI") != "" {
		t.Fatalf("CI must be able to run podman: %v", err)
	}
	if err != nil {
		t.Skipf("this machine can't run podman: %v", err)
	}
	t.Cleanup(engine.Close)
	params := scriptParams(func(env *testscript.Env) {
		for _, pair := range append(engine.Env, "HOME="+dir, "IMAGES="+engine.Registry, "PATH="+engine.Bin+":"+env.Getenv("PATH")) {
			name, value, _ := strings.Cut(pair, "=")
			env.Setenv(name, value)
		}
	}, testkit.Testdata("podman.txtar"))
	params.Cmds["push"] = func(ts *testscript.TestScript, _ bool, args []string) {
		sum, err := engine.Push(args[0], args[1:]...)
		ts.Check(err)
		ts.Setenv("PUSHED", sum)
	}
	testscript.Run(t, params)
}
