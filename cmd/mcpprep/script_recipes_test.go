package main

import (
	"io/fs"
	"os"
	"os/exec"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mcpprep/mcpprep/internal/testkit"
	"github.com/mcpprep/mcpprep/internal/testkit/wheelindex"
)

func init() {
	scriptCommands["wheel-index"] = serveWheels
	scriptCommands["zip-dir"] = zipDir
	scriptCommands["share-go-cache"] = shareGoCache
}

// wheel-index NAME VERSION... serves the Python fixture under that name, and
// points pip and uv at it. Without versions they find nothing there.
func serveWheels(ts *testscript.TestScript, _ bool, args []string) {
	index := wheelindex.New()
	ts.Defer(index.Close)
	for _, version := range args[1:] {
		index.Publish(wheelindex.Wheel{
			Name: args[0], Version: version,
			Files:   map[string]string{"fixture.py": ts.ReadFile(testkit.Testdata("servers/fixture.py"))},
			Scripts: map[string]string{args[0]: "fixture:main"},
		})
	}
	caches, err := os.MkdirTemp(ts.Getenv("WORK"), "caches")
	ts.Check(err)
	for _, pair := range index.Env(caches) {
		name, value, _ := strings.Cut(pair, "=")
		ts.Setenv(name, value)
	}
}

// share-go-cache saves a script from compiling the standard library anew under its own HOME.
func shareGoCache(ts *testscript.TestScript, _ bool, _ []string) {
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	ts.Check(err)
	ts.Setenv("GOCACHE", strings.TrimSpace(string(cache)))
}

// zip-dir FILE DIR packs what a directory holds.
func zipDir(ts *testscript.TestScript, _ bool, args []string) {
	files := map[string]string{}
	ts.Check(fs.WalkDir(os.DirFS(ts.MkAbs(args[1])), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = ts.ReadFile(args[1] + "/" + name)
		}
		return err
	}))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), wheelindex.Zip(files), 0o644))
}
