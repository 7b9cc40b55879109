package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

func init() { suites["pack"] = packs }

var sixServers = []string{
	memoryServer, playwrightServer, "@modelcontextprotocol/server-everything@2026.8.31", "@modelcontextprotocol/server-sequential-thinking@2026.8.31",
	"@modelcontextprotocol/server-github@2025.4.8", "@upstash/context7-mcp@4.1.1",
}

func packs(b *bench) {
	// cold gives a command a new home, an empty npm cache, and a disk that owes nothing to the measure before it.
	cold := func(command *exec.Cmd) time.Duration {
		fresh := must(os.MkdirTemp(b.dir, "cold"))
		command.Env = append(command.Env, "npm_config_cache="+fresh+"/cache", "MCPPREP_HOME="+fresh+"/home")
		syscall.Sync()
		return timed(command)
	}
	prepare := []string{"prepare"}
	for _, spec := range sixServers {
		prepare = append(prepare, "npm:"+spec)
	}
	run(b.mcpprep(prepare...))
	run(b.mcpprep("lock", "--project", "."))
	run(b.mcpprep("pack", "--project", ".", "--output", "six.mcppack"))
	run(b.mcpprep("pack", "memory", "--output", "one.mcppack"))

	times := medians(3, func() time.Duration { return cold(b.mcpprep("prepare", "one.mcppack")) }, func() time.Duration {
		npm, name := b.npmInstall(memoryServer), memoryServer[:strings.LastIndex(memoryServer, "@")]
		return cold(npm) + untilTools(b.command("node", filepath.Join(npm.Dir, "node_modules", name, "dist/index.js")))
	})
	timeRow("`prepare` from a pack, with its probe", times[0], "`npm install` and one start", times[1], "0.2")

	var inTurn time.Duration
	for _, spec := range sixServers {
		inTurn += cold(b.npmInstall(spec))
	}
	times = medians(3, func() time.Duration { return cold(b.mcpprep("sync", "--project", ".", "--from", "six.mcppack")) })
	timeRow("`sync --from` of six servers, with their probes", times[0], "six `npm install`s in turn", inTurn, "0.15")

	small, large := b.packCosts(1), b.packCosts(10)
	timeRow("`pack` of 10,000 files and 200 MB", large.packing, "a tenth of that", small.packing, "10")
	timeRow("`prepare` from that pack, without a probe", large.unpacking, "a tenth of that", small.unpacking, "10")
	row("Peak memory of that `pack`", large.packingMiB, "a tenth of that", small.packingMiB, "MiB", "80 MB")
	row("Peak memory of that `prepare`'s worker", large.unpackingMiB, "a tenth of that", small.unpackingMiB, "MiB", "80 MB")
}

type packCost struct {
	packing, unpacking       time.Duration
	packingMiB, unpackingMiB float64
}

// packCosts packs and unpacks scale thousand files, of 20 kB of text that compresses by half.
func (b *bench) packCosts(scale int) (cost packCost) {
	name := fmt.Sprint("bulk", scale)
	source, file := filepath.Join(b.dir, name), name+".mcppack"
	check(os.Mkdir(source, 0o700))
	for path, content := range map[string]string{
		"package.json":      `{"name": "bulk", "bin": "fill.js", "scripts": {"build": "node fill.js"}}`,
		"package-lock.json": `{"lockfileVersion": 3, "packages": {"": {"name": "bulk"}}}`,
		"fill.js":           fmt.Sprintf(`for (let i = 0; i < %d; i++) require("fs").writeFileSync(i + ".js", require("crypto").randomBytes(1e4).toString("hex"))`, 1000*scale),
	} {
		check(os.WriteFile(filepath.Join(source, path), []byte(content), 0o600))
	}
	run(b.mcpprep("prepare", source, "--name", name, "--allow-scripts", "--no-probe"))
	start := time.Now()
	cost.packingMiB = peakOf(b.mcpprep("pack", name, "--output", file))
	cost.packing = time.Since(start)

	home := must(os.MkdirTemp(b.dir, "home"))
	syscall.Sync()
	start = time.Now()
	var job struct{ PID int }
	check(json.Unmarshal(run(b.mcpprep("prepare", file, "--home", home, "--no-probe", "--background", "--key", name, "--json")), &job))
	cost.unpackingMiB = lastPeakMiB(job.PID)
	cost.unpacking = time.Since(start)
	run(b.mcpprep("job", name, "--wait", "--home", home))
	return cost
}
