package main

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/testkit"
)

func init() { suites["jobs"] = jobsSuite }

func jobsSuite(b *bench) {
	run(b.mcpprep("prepare", "npm:"+memoryServer, "--key", "first"))
	b.submitting()
	b.pollingALongLedger()
	b.workerMemory()
}

func (b *bench) timing(args ...string) func() time.Duration {
	return func() time.Duration { return timed(b.mcpprep(args...)) }
}

func (b *bench) submitting() {
	run(b.mcpprep("add", "fails", "--definition", `{"command": "false"}`))
	round := 0
	background := func() time.Duration {
		round++
		elapsed := timed(b.mcpprep("prepare", "fails", "--background", "--key", fmt.Sprint(round)))
		_ = b.mcpprep("job", fmt.Sprint(round), "--wait").Run() // so that its worker slows no other measure
		return elapsed
	}
	times := medians(51, b.timing("--version"), background, b.timing("job", "first"), b.timing("prepare", "memory"))
	for i, measure := range []string{"`prepare --background`", "`job KEY`", "`prepare` with nothing to do"} {
		timeRow(measure, times[i+1], "`--version`", times[0], "5")
	}
}

// pollingALongLedger copies one real job's rows, since 100,000 real submissions would take half an hour.
func (b *bench) pollingALongLedger() {
	long := filepath.Join(b.dir, "long")
	run(b.mcpprep("--home", long, "add", "true", "--definition", `{"command": "true"}`))
	run(b.mcpprep("--home", long, "prepare", "true", "--no-probe", "--key", "first"))
	db := must(sql.Open("sqlite", filepath.Join(long, "jobs.db")+"?_pragma=busy_timeout(60000)"))
	must(db.Exec(`
		WITH RECURSIVE copies (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies WHERE n < 100000)
		INSERT INTO jobs (key, kind, signature, project, project_bound, owner, pid, status, stem, created_at, updated_at)
		SELECT lower(hex(randomblob(18))), kind, signature, project, project_bound, owner, pid, status, stem, created_at, updated_at FROM copies, jobs;
		INSERT INTO results (job, document) SELECT jobs.seq, document FROM jobs, results WHERE jobs.seq > 1`))
	check(db.Close())
	times := medians(51, b.timing("--home", long, "job", "first"), b.timing("job", "first"), b.timing("--home", long, "jobs"), b.timing("jobs"))
	timeRow("`job KEY` among 100,000 jobs", times[0], "among 100", times[1], "1")
	timeRow("`jobs` among 100,000 jobs", times[2], "among 100", times[3], "1")
}

func (b *bench) workerMemory() {
	quiet := b.peakOfWorker("quiet", "--delay=500")
	row("A worker's peak memory while its server prints 500 MB", b.peakOfWorker("noisy", "--stderr-flood=500000000"),
		"with a quiet server", quiet, "MiB", "under 60 MB")
	row("A worker's peak memory while its server sends one endless message", b.peakOfWorker("endless", "--stdout-flood=json"),
		"with a quiet server", quiet, "MiB", "under 60 MB")
}

// peakOfWorker prepares the fixture server with one option, and watches the worker until it is gone.
func (b *bench) peakOfWorker(name, option string) (peak float64) {
	b.addFixture(name, option)
	var job mcpprep.Job
	check(json.Unmarshal(run(b.mcpprep("prepare", name, "--background", "--json")), &job))
	for now := peakMiB(job.PID); now > 0; now = peakMiB(job.PID) {
		peak = now
		time.Sleep(2 * time.Millisecond)
	}
	return peak
}

func (b *bench) addFixture(name string, options ...string) {
	definition := mcpprep.Definition{Command: "node", Args: append([]string{testkit.Testdata("servers/fixture.js")}, options...)}
	run(b.mcpprep("add", name, "--definition", string(must(json.Marshal(definition)))))
}
