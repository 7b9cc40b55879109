package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/mcpprep/mcpprep/internal/dev/testkit"
	"github.com/mcpprep/mcpprep/internal/dev/testkit/npmregistry"
)

func init() { suites["data"] = serverData }

// serverData switches between two releases that are built already, so that an install's noise doesn't hide the data's cost.
func serverData(b *bench) {
	registry := npmregistry.New()
	defer registry.Close()
	b.env = append(b.env, registry.Env(b.dir)...)
	files := map[string]string{"package.json": `{"bin": "fixture.js"}`, "fixture.js": string(must(os.ReadFile(testkit.Testdata("servers/fixture.js"))))}
	versions, turns := []string{"1.0.0", "1.1.0"}, map[string]int{}
	for _, version := range versions {
		check(registry.Publish(npmregistry.Release{Name: "notes", Version: version, Files: files}))
		run(b.mcpprep("prepare", "npm:notes@"+version, "--name", "plain"))
		run(b.mcpprep("prepare", "npm:notes@"+version, "--name", "notes", "--", "${data}"))
	}
	// settle leaves a disk that owes nothing to the measure before, and no snapshot to delete.
	settle := func() {
		check(os.RemoveAll(filepath.Join(b.home, "snapshots")))
		check(os.RemoveAll(filepath.Join(b.dir, "copy")))
		syscall.Sync()
	}
	next := func(name string) []string {
		settle()
		turns[name]++
		return []string{"prepare", "npm:notes@" + versions[(turns[name]+1)%2], "--name", name}
	}
	update := func(name string) func() time.Duration {
		return func() time.Duration { return timed(b.mcpprep(next(name)...)) }
	}
	peak := func() float64 {
		var job struct{ PID int }
		check(json.Unmarshal(run(b.mcpprep(append(next("notes"), "--background", "--json")...)), &job))
		return lastPeakMiB(job.PID)
	}
	dir := filepath.Join(b.home, "data", "notes")
	byHand := func(script string) func() time.Duration {
		return func() time.Duration {
			settle()
			return timed(b.command("sh", "-c", script, "sh", dir)) + untilTools(b.mcpprep("run", "plain"))
		}
	}

	empty := medians(9, update("notes"), update("plain"))
	timeRow("A switch with empty data", empty[0], "one of a server without `${data}`", empty[1], "1")
	fillData(dir, 0, 2000)
	times := medians(5, update("notes"), byHand(`cp -a "$1" copy`), byHand(`cp -a "$1" copy && sync`))
	added, smallPeak := times[0]-empty[0], peak()
	timeRow("What 200 MB in 2,000 files add to a switch", added, "`cp -a` and one start", times[1], "1.5")
	timeRow("The same", added, "`cp -a`, `sync` and one start", times[2], "")
	// A release that has yet to be installed gives the copy that time.
	install := func(name string) func() time.Duration {
		return func() time.Duration {
			settle()
			turns["new"]++
			version := fmt.Sprint("2.0.", turns["new"])
			check(registry.Publish(npmregistry.Release{Name: "notes", Version: version, Files: files}))
			return timed(b.mcpprep("prepare", "npm:notes@"+version, "--name", name))
		}
	}
	installs := medians(5, install("notes"), install("plain"))
	timeRow("What they add to an update, with its install", installs[0]-installs[1], "`cp -a` and one start", times[1], "1.5")
	fillData(dir, 2000, 20000)
	timeRow("What 2 GB in 20,000 files add", medians(3, update("notes"))[0]-empty[0], "200 MB in 2,000", added, "10")
	row("The worker's peak with 2 GB", peak(), "with 200 MB", smallPeak, "MiB", "1")
}

// fillData writes files of 100 kB, a hundred to a directory.
func fillData(dir string, from, to int) {
	content := make([]byte, 100_000)
	must(rand.Read(content))
	for i := from; i < to; i++ {
		folder := filepath.Join(dir, fmt.Sprint(i/100))
		check(os.MkdirAll(folder, 0o700))
		check(os.WriteFile(filepath.Join(folder, fmt.Sprint(i)), content, 0o600))
	}
}
