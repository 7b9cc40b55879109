package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcpprep/mcpprep/preparation/launch"
)

const memoryServer = "@modelcontextprotocol/server-memory@2026.8.31"

func init() {
	suites["start"] = start
	suites["install"] = install
}

func start(b *bench) {
	run(b.mcpprep("prepare", "npm:"+memoryServer))
	line := b.resolved("memory")
	viaNpx := func() time.Duration { return untilTools(b.command("npx", "-y", memoryServer)) }
	viaRun := func() time.Duration { return untilTools(b.mcpprep("run", "memory")) }
	direct := func() time.Duration { return untilTools(b.command(line.Command, line.Args...)) }
	viaNpx() // warms its cache
	times := medians(41, viaRun, direct)
	timeRow("`run` to the first tool list", times[0], "`node` directly", times[1], "+10 ms")
	times = medians(7, viaRun, viaNpx)
	timeRow("`run` to the first tool list", times[0], "warm `npx -y`", times[1], "")

	// A real server's start varies by more than run costs, so show that cost by itself too.
	run(b.mcpprep("add", "nothing", "--definition", `{"command": "/usr/bin/true"}`))
	times = medians(201,
		func() time.Duration { return timed(b.mcpprep("run", "nothing")) },
		func() time.Duration { return timed(b.command("/usr/bin/true")) })
	timeRow("`run` of `true`", times[0], "`true` directly", times[1], "+10 ms")
}

// resolved returns the command that run would become.
func (b *bench) resolved(name string) launch.Line {
	var resolution struct{ Servers map[string]launch.Line }
	check(json.Unmarshal(run(b.mcpprep("resolve", name, "--json")), &resolution))
	return resolution.Servers[name]
}

func install(b *bench) {
	round := 0
	cold := func() (dir, cache string) {
		round++
		dir = filepath.Join(b.dir, fmt.Sprint(round))
		check(os.MkdirAll(dir, 0o700))
		return dir, "npm_config_cache=" + filepath.Join(dir, "cache")
	}
	var home string
	prepare := func(args ...string) time.Duration {
		dir, cache := cold()
		if args[0] == "prepare" {
			home = filepath.Join(dir, "home")
		}
		command := b.mcpprep(append(args, "--home", home)...)
		command.Env = append(command.Env, cache)
		return timed(command)
	}
	var alone []time.Duration
	byHand := func() time.Duration {
		dir, cache := cold()
		command := b.command("npm", "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", memoryServer)
		command.Env = append(command.Env, cache)
		installing := timed(command)
		alone = append(alone, installing)
		return installing + untilTools(b.command("node", filepath.Join(dir, "node_modules/@modelcontextprotocol/server-memory/dist/index.js")))
	}
	times := medians(5,
		func() time.Duration { return prepare("prepare", "npm:"+memoryServer) },
		func() time.Duration { return prepare("refresh", "memory") },
		byHand)
	timeRow("Cold `prepare`", times[0], "`npm install` and one start", times[2], "1.15")
	slices.Sort(alone)
	timeRow("Cold `refresh`, from the lock, with its probe", times[1], "`npm install`", alone[len(alone)/2], "below 1")
}
