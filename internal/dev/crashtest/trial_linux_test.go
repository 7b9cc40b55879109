package crashtest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// operation is a command, and the versions that may answer once it has been cut short.
type operation struct {
	name, line string
	// An empty before means that there is no home yet.
	before, after string
	isJob         bool
}

var operations = []operation{
	{"rollback", "rollback notes", "3.0.0", "2.0.0", true},
	{"gc", "gc --yes --older-than 0 --keep 1", "3.0.0", "3.0.0", false},
	{"connect", "connect cursor notes", "3.0.0", "3.0.0", false},
	{"prepare", "prepare npm:notes@4.0.0", "3.0.0", "4.0.0", true},
	{"update", "update notes", "3.0.0", "4.0.0", true},
	{"refresh", "refresh notes", "3.0.0", "3.0.0", true},
	{"sync", "sync", "3.0.0", "4.0.0", true},
	{"first-prepare", "prepare npm:notes@4.0.0", "", "4.0.0", true},
	{"unpack", "prepare ../notes.mcppack", "3.0.0", "4.0.0", true},
}

// mishap is what befalls an operation: a mode of package crashpoint at a step, or SIGKILL after a delay.
type mishap struct {
	mode  string
	step  int
	delay time.Duration
}

// outcome is what a trial saw of its operation.
type outcome struct {
	acknowledged, struck bool
	steps                []string
	took                 time.Duration
}

type job struct {
	ID, Status string
	PID        int
	Results    []struct{ Outcome string }
}

func (m *machine) trial(op operation, bad mishap) (outcome, error) {
	seen, err := m.suffer(op, bad)
	if err == nil {
		err = m.check(op, seen.acknowledged)
	}
	return seen, err
}

// suffer runs an operation on a fresh copy of the template, until its last process has gone.
func (m *machine) suffer(op operation, bad mishap) (seen outcome, err error) {
	if err := m.reset(); err != nil {
		return seen, err
	}
	if op.before == "" {
		_ = os.RemoveAll(m.path("home"))
	}
	line := op.line
	if op.isJob {
		line += " --background --json --key trial"
	}
	start := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), cmp.Or(bad.delay, patience))
	defer cancel()
	command := m.command(ctx, line, "MCPPREP_CRASH_TRACE="+m.path("trace"), "MCPPREP_CRASH="+bad.mode, "MCPPREP_CRASH_AT="+strconv.Itoa(bad.step))
	stdout, err := command.Output()
	var accepted job
	_ = json.Unmarshal(stdout, &accepted)
	seen.acknowledged = accepted.ID == "trial" || !op.isJob && err == nil
	seen.struck = command.ProcessState != nil && !command.ProcessState.Exited()
	for bad.delay > 0 && !seen.struck && m.owns(accepted.PID) {
		select {
		case <-ctx.Done():
			seen.struck = syscall.Kill(accepted.PID, syscall.SIGKILL) == nil
		case <-time.After(5 * time.Millisecond):
		}
	}
	err = m.awaitQuiet(patience)
	seen.took = time.Since(start)
	trace, _ := os.ReadFile(m.path("trace"))
	seen.steps = strings.Fields(string(trace))
	seen.struck = seen.struck || bad.step > 0 && bad.step <= len(seen.steps)
	return seen, err
}

// check holds the machine to the invariants, and then does the operation again.
func (m *machine) check(op operation, acknowledged bool) error {
	version, err := m.answer()
	if version != op.before && version != op.after {
		return errors.Join(fmt.Errorf("neither the old version nor the new answers, but %q", version), err)
	}
	if err := m.checkLedger(op, acknowledged, version); err != nil {
		return err
	}
	if err := m.checkData(op, version); err != nil {
		return err
	}
	config, err := os.ReadFile(m.path(clientConfig))
	if err != nil || !json.Valid(config) || !bytes.Contains(config, []byte("theirs")) ||
		op.name == "connect" && acknowledged && !bytes.Contains(config, []byte("notes")) {
		return errors.Join(fmt.Errorf("the client's config is damaged: %s", config), err)
	}
	next := op.line
	if op.name == "rollback" && version == op.after {
		next = "prepare notes" // a second rollback would go further back
	}
	for _, line := range []string{next, "verify"} {
		if _, err := m.run(line, ""); err != nil {
			return fmt.Errorf("the next command needs repair: %w", err)
		}
	}
	if version, err := m.answer(); version != op.after {
		return errors.Join(fmt.Errorf("after a second try, %q answers", version), err)
	}
	return cmp.Or(m.checkData(op, op.after), m.awaitQuiet(patience))
}

func (m *machine) jobs() (map[string]job, error) {
	stdout, err := m.run("jobs --json --limit 1000", "")
	var listing struct{ Jobs []job }
	if err == nil {
		err = json.Unmarshal(stdout, &listing)
	}
	byKey := map[string]job{}
	for _, j := range listing.Jobs {
		byKey[j.ID] = j
	}
	return byKey, err
}

func (m *machine) checkLedger(op operation, acknowledged bool, version string) error {
	jobs, err := m.jobs()
	trial, recorded := jobs["trial"]
	switch {
	case err != nil:
		return err
	case op.isJob && acknowledged && !recorded, op.before != "" && jobs["3.0.0"].Status != "completed":
		return errors.New("an acknowledged job is not on record")
	case trial.Status == "queued" || trial.Status == "running":
		return fmt.Errorf("the job is %s without a worker", trial.Status)
	case trial.Status == "completed" && version != op.after:
		return fmt.Errorf("the job completed, but %q answers", version)
	case len(trial.Results) > 0 && trial.Results[0].Outcome == "failed" && version != op.before:
		return fmt.Errorf("the job says that the server stays as it was, but %q answers", version)
	}
	return nil
}
