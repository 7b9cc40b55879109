package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/mcpprep/mcpprep/internal/dev/testkit/npmregistry"
	"github.com/mcpprep/mcpprep/internal/dev/testkit/redisserver"
)

func init() { suites["rollout"] = rolloutSuite }

const rolloutHosts = 8

// rolloutCost is what one rollout took. Memory is Redis's peak above what it used before.
type rolloutCost struct {
	time                time.Duration
	downloads, requests float64
	memoryMiB, sentMiB  float64
}

// rolloutSuite serves a published server's packages from loopback, where requests can be counted.
func rolloutSuite(b *bench) {
	registry := npmregistry.New()
	defer registry.Close()
	packages := mirror(b, registry, memoryServer)
	with, without := b.rollOut(registry, true), b.rollOut(registry, false)
	const peer = "each host installs from the lock"
	timeRow(fmt.Sprintf("A rollout of %.0f packages to %d hosts on one machine", packages, rolloutHosts), with.time, peer, without.time, "")
	row("Its downloads of each package", with.downloads/packages, peer, without.downloads/packages, "downloads", "1")
	row("All its requests to the registry, for each package", with.requests/packages, peer, without.requests/packages, "requests", "")
	row("What it adds to Redis's peak memory", with.memoryMiB, peer, without.memoryMiB, "MiB", "")
	row("What Redis sends for each follower", with.sentMiB/(rolloutHosts-1), peer, without.sentMiB/(rolloutHosts-1), "MiB", "")
}

// mirror publishes what installing a spec gives, and returns how many packages that installs.
func mirror(b *bench, registry *npmregistry.Registry, spec string) float64 {
	npm := b.npmInstall(spec)
	run(npm)
	var lock struct {
		Packages map[string]struct{ Integrity string }
	}
	check(json.Unmarshal(must(os.ReadFile(filepath.Join(npm.Dir, "package-lock.json"))), &lock))
	published := map[string]bool{"": true}
	for path, release := range lock.Packages {
		if published[release.Integrity] {
			continue
		}
		published[release.Integrity] = true
		dir := filepath.Join(must(os.MkdirTemp(b.dir, "package")), "files")
		check(os.CopyFS(dir, skipDependencies{os.DirFS(filepath.Join(npm.Dir, path))}))
		check(registry.Publish(npmregistry.Release{Dir: dir, Time: time.Now().AddDate(-1, 0, 0)}))
	}
	return float64(len(lock.Packages) - 1)
}

// skipDependencies is a package without those that npm has put inside it.
type skipDependencies struct{ fs.FS }

func (s skipDependencies) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(s.FS, name)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == "node_modules" }), err
}

// rollOut starts a fleet with empty homes and caches, and prepares the server on all of it.
func (b *bench) rollOut(registry *npmregistry.Registry, withTree bool) rolloutCost {
	f, dir := &fleetBench{bench: b, ctx: context.Background()}, must(os.MkdirTemp(b.dir, "fleet"))
	defer f.cleanUp()
	server := redisserver.StartIn(f, dir)
	f.redis = redis.NewClient(&redis.Options{Addr: server.Address})
	defer f.redis.Close()
	as := func(name string, args ...string) *exec.Cmd {
		command := b.mcpprep(append(args, "--queue", server.URL(), "--home", filepath.Join(dir, name))...)
		command.Env = append(append(command.Env, registry.Env(filepath.Join(dir, name+"-npm"))...), "MCPPREP_QUEUE_SECRET=a secret for the benchmark")
		return command
	}
	for i := range rolloutHosts {
		name := fmt.Sprint("host-", i)
		worker := as(name, "worker", "--name", name, "--pool", "pool")
		said := bufio.NewReader(must(worker.StderrPipe()))
		check(worker.Start())
		defer stopWorker(worker)
		for !strings.Contains(must(said.ReadString('\n')), "msg=serving") {
			continue
		}
		go func() { _, _ = io.Copy(io.Discard, said) }()
	}
	used, sent := f.stat("used_memory"), f.stat("total_net_output_bytes")
	if !withTree { // Trees never take Redis past half of its limit, so this leaves no room for one.
		check(f.redis.ConfigSet(f.ctx, "maxmemory", fmt.Sprintf("%.0f", 2*used)).Err())
	}
	downloads, requests := registry.Downloads(), registry.Requests()
	syscall.Sync()
	start := time.Now()
	said := string(run(as("submitter", "prepare", "npm:"+memoryServer, "--on", "all:pool")))
	elapsed := time.Since(start)
	if unpacked := strings.Count(said, "unpacked"); withTree && unpacked != rolloutHosts-1 || !withTree && unpacked > 0 {
		log.Panicf("%d hosts took the tree:\n%s", unpacked, said)
	}
	return rolloutCost{
		time: elapsed, downloads: float64(registry.Downloads() - downloads), requests: float64(registry.Requests() - requests),
		memoryMiB: (f.stat("used_memory_peak") - used) / (1 << 20), sentMiB: (f.stat("total_net_output_bytes") - sent) / (1 << 20),
	}
}
