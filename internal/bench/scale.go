package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/testkit"
)

func init() { suites["scale"] = scale }

// scale grows one home, and compares it with a home that has one server and one project.
func scale(b *bench) {
	small := newBench(b.binary, filepath.Join(b.dir, "small"))
	small.addServers(0, 1)
	small.addProjects(1)

	b.addServers(0, 200)
	times := medians(31, b.timing("status"), b.timing("--version"))
	timeRow("`status` of 200 plain commands", times[0], "`--version`", times[1], "10")

	b.addServers(200, 1000)
	b.addProjects(200)
	for _, c := range []struct {
		measure, goal string
		args          []string
	}{
		{"`status NAME`", "1", []string{"status", "server0"}},
		{"`run`", "1", []string{"run", "nothing"}},
		{"`refresh --due`", "at most 200", []string{"refresh", "--due"}},
	} {
		times := medians(15, b.timing(c.args...), small.timing(c.args...))
		timeRow(c.measure+" among 1,000 servers and 200 projects", times[0], "with one of each", times[1], c.goal)
	}
}

func (b *bench) add(name string, definition mcpprep.Definition) {
	manager := must(mcpprep.New(mcpprep.Config{Home: b.home}))
	defer manager.Close()
	must(manager.Add(context.Background(), name, definition))
}

// addServers probes the first 200; later ones only fill the catalog.
func (b *bench) addServers(from, to int) {
	for i := from; i < to; i++ {
		b.add(fmt.Sprint("server", i), mcpprep.Definition{Command: "node", Args: []string{testkit.Testdata("servers/fixture.js")}})
	}
	if from == 0 {
		run(b.mcpprep("prepare", "--all"))
	}
}

func (b *bench) addProjects(count int) {
	b.add("nothing", mcpprep.Definition{Command: "/usr/bin/true"})
	definition := must(mcpprep.ParseDefinition(fmt.Appendf(nil,
		`{"kind": "indexed", "command": "sh", "args": ["-c", "exec node \"$0\"", %q, "${index}"], "index": {"build": ["-c", "echo >\"$0/index\"", "${index}"]}}`,
		testkit.Testdata("servers/fixture.js"))))
	b.add("indexer", definition)
	longAgo := time.Now().Add(-time.Hour)
	for i := range count {
		file := filepath.Join(b.dir, "projects", fmt.Sprint(i), "main.go")
		check(os.MkdirAll(filepath.Dir(file), 0o700))
		check(os.WriteFile(file, nil, 0o600))
		check(os.Chtimes(file, longAgo, longAgo))
		run(b.mcpprep("prepare", "indexer", "--project", filepath.Dir(file)))
	}
}
