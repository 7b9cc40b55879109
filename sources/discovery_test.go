package sources

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/mcpprep/mcpprep/generations"
	"github.com/mcpprep/mcpprep/internal/base/fault"
)

func TestMonorepo(t *testing.T) {
	finder := newFinder(t)
	dir := files{
		"package.json":                `{"private": true, "workspaces": ["packages/*"]}`,
		"package-lock.json":           `{}`,
		"packages/notes/package.json": notesPackage,
		"packages/two/package.json":   `{"name": "two", "bin": {"b": "b.js", "a": "a.js"}}`,
		"other/package.json":          notesPackage,
		"python/pyproject.toml":       "[project]\nname = 'mcp-server-time'\nscripts = {time = 'x:y'}",
		"broken/server.json":          `{"name":`,
		"web/manifest.json":           `{"manifest_version": 3, "name": "an extension"}`,
		"vendor/x/package.json":       notesPackage,
	}.write(t, t.TempDir())
	discovery := discover(t, finder, dir)
	var got []string
	for _, c := range discovery.Candidates {
		got = append(got, fmt.Sprint(c.ID, " ", c.Name, " ", c.Type(), " ", c.Definition.Installation.Path))
	}
	want := []string{
		"other/package.json notes npm ",
		"packages/notes/package.json notes node-source packages/notes",
		"packages/two/package.json#a a node-source packages/two",
		"packages/two/package.json#b b node-source packages/two",
		"python/pyproject.toml time python-source python",
	}
	if !reflect.DeepEqual(got, want) || len(discovery.Problems) != 1 || discovery.Problems[0].Path != "broken/server.json" {
		t.Errorf("got %q and %v", got, discovery.Problems)
	}

	check(t, os.RemoveAll(dir))
	loaded, err := finder.load(discovery.Digest)
	if check(t, err); !reflect.DeepEqual(loaded, discovery) {
		t.Errorf("retained as %+v", loaded)
	}
	if _, err := finder.Select(t.Context(), loaded, "python/pyproject.toml"); err != nil {
		t.Error(err)
	}
	if _, err := finder.Select(t.Context(), loaded, "nope"); !fault.HasReason(err, "unknown-candidate") {
		t.Error(err)
	}
	if _, err := finder.load(discovery.Source.Digest); !fault.HasReason(err, "unknown-discovery") {
		t.Error(err)
	}
}

func TestOneClearCandidate(t *testing.T) {
	const ways = `{"name": "x/notes", "remotes": [{"url": "https://example.com/mcp"}], "packages": [
		{"registryType": "oci", "identifier": "x/notes"}, {"registryType": "npm", "identifier": "notes"}]}`
	const tool = "[project]\nname = 'release'\nscripts = {release = 'x:y'}"
	for name, test := range map[string]struct {
		source     files
		id, reason string
	}{
		"a server beside a tool": {files{"package.json": notesPackage, "package-lock.json": "{}", "t/pyproject.toml": tool}, "package.json", ""},
		"only what is published": {files{"server.json": ways, "package.json": notesPackage}, "", "ambiguous-source"},
		"source and package":     {files{"server.json": ways, "package.json": notesPackage, "package-lock.json": "{}"}, "package.json", ""},
		"only a guess":           {files{"package.json": notesPackage}, "", "ambiguous-source"},
		"a guess beside a tool":  {files{"package.json": notesPackage, "t/pyproject.toml": tool}, "", "ambiguous-source"},
		"an unknown ecosystem":   {files{"server.json": `{"packages": [{"registryType": "nuget"}]}`}, "", "unsupported-candidate"},
		"a library":              {files{"package.json": `{"name": "x"}`}, "", "no-server"},
		"only a broken file":     {files{"package.json": `{`}, "", "no-server"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := test.source.write(t, t.TempDir())
			if test.reason != "" {
				wantRefusal(t, newFinder(t), dir, test.reason)
			} else if got := resolve(t, newFinder(t), dir); got.ID != test.id {
				t.Errorf("chose %s", got.ID)
			}
		})
	}
}

func TestDirectoryCaptureLeavesOutLocalState(t *testing.T) {
	source := notesSource()
	source["link"] = "-> cli.js"
	finder := newFinder(t)
	clean := discover(t, finder, source.write(t, t.TempDir()))
	if got, want := captured(t, finder, clean), "-rwx cli.js, Lrwx link, -rw- package-lock.json, -rw- package.json"; got != want {
		t.Errorf("captured %s", got)
	}

	maps.Copy(source, files{".env": "A=b", ".env.local": "A=b", ".npmrc": "_authToken=x", ".git/HEAD": "", "node_modules/x/y": "", "home/jobs.db": ""})
	maps.Copy(source, files{
		".mcp.json": `{"env": {"API_KEY": "hunter2"}}`, ".cursor/mcp.json": `{"args": ["--token", "hunter2"]}`,
		".codex/config.toml": `args = ["postgres://me:hunter2@db/app"]`, ".yarnrc.yml": "npmAuthToken: hunter2", "bunfig.toml": `token = "hunter2"`,
	})
	dir := source.write(t, t.TempDir())
	finder.Store = generations.NewStore(filepath.Join(dir, "home"))
	for _, text := range []string{dir, filepath.Join(dir, "package.json")} {
		if used := discover(t, finder, text); used.Source.Digest != clean.Source.Digest {
			t.Errorf("captured %s", captured(t, finder, used))
		}
	}
}

func TestSettingsThatOnlyNameASecretAreCaptured(t *testing.T) {
	source := notesSource()
	maps.Copy(source, files{".mcp.json": `{"env": {"API_KEY": "${API_KEY}"}}`, ".yarnrc.yml": `npmAuthToken: "${NPM_TOKEN}"`})
	finder := newFinder(t)
	if got := captured(t, finder, discover(t, finder, source.write(t, t.TempDir()))); !strings.Contains(got, ".mcp.json") || !strings.Contains(got, ".yarnrc.yml") {
		t.Errorf("captured %s", got)
	}
}

func TestLinksThatLeaveTheRoot(t *testing.T) {
	for name, links := range map[string]files{
		"absolute":        {"out": "-> /nowhere"},
		"upward":          {"a/out": "-> ../../x"},
		"through another": {"a/root": "-> ..", "out": "-> a/root/.."},
		"loop":            {"out": "-> out"},
	} {
		t.Run(name, func(t *testing.T) {
			finder, dir := newFinder(t), links.write(t, notesSource().write(t, t.TempDir()))
			wantRefusal(t, finder, dir, "unsupported-candidate")
			if discovery := discover(t, finder, dir); len(discovery.Problems) != 1 || strings.Contains(captured(t, finder, discovery), "out") {
				t.Errorf("%v; captured %s", discovery.Problems, captured(t, finder, discovery))
			}
		})
	}
}

func TestLimits(t *testing.T) {
	finder, many := newFinder(t), files{}
	for i := range maxCandidates {
		many[fmt.Sprint(i, "/package.json")] = notesPackage
	}
	many["0/package.json"] += strings.Repeat(" ", 1<<20-len(notesPackage))
	full := many.write(t, t.TempDir())
	if got := discover(t, finder, full); len(got.Candidates) != maxCandidates {
		t.Errorf("%d candidates, and the problems %v", len(got.Candidates), got.Problems)
	}
	wantRefusal(t, finder, files{"package.json": notesPackage}.write(t, full), "too-many-candidates")

	dir := notesSource().write(t, t.TempDir())
	files{"server.json": strings.Repeat(" ", 1<<20) + "{}"}.write(t, dir)
	wantRefusal(t, finder, filepath.Join(dir, "server.json"), "too-large")
	if discovery := discover(t, finder, dir); ids(discovery) != "package.json" || !strings.Contains(discovery.Problems[0].Message, "1.0 MiB") {
		t.Errorf("%+v", discovery)
	}
	check(t, os.Truncate(filepath.Join(dir, "cli.js"), 2<<30))
	wantRefusal(t, finder, dir, "too-large")
}
