package jobs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Schema names the form of the job document.
const Schema = "mcpprep/job-1"

// Job is a retained request and what came of it.
type Job struct {
	Schema string `json:"schema"`
	// ID is the request's key.
	ID     string `json:"id"`
	Kind   string `json:"kind"`
	Status Status `json:"status"`
	// Step is what the worker is doing, or was doing when the job ended early.
	Step    string `json:"step"`
	Project string `json:"project"`
	// Owner is the fleet host that runs the job, and empty for a local job.
	Owner string `json:"owner,omitempty"`
	// PID is the worker's, and 0 for a job that needed none.
	PID int `json:"pid"`
	// Attempt counts from 1. Only a fleet's job is tried again.
	Attempt int `json:"attempt"`
	// Results are in the order in which they finished.
	Results []Result `json:"results"`
	// Output is what a job found, for kinds that answer a question.
	Output json.RawMessage `json:"output,omitempty"`
	Error  *fault.Error    `json:"error"`
	// Log is a path.
	Log       string    `json:"log"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`

	// Names are the servers that the request named. A ledger gives them only in a listing, and only until the job ends.
	Names []string `json:"-"`
	// Events are given to the follower of a running local job: those since it was last shown the job.
	Events []Event `json:"-"`

	seq int64
	// stem names the job's files, since a key may hold any character.
	stem string
}

// Event is one piece of a job's progress. It has either a Step or a line that was Said.
type Event struct {
	Server string `json:"server"`
	// Step has begun for the server.
	Step string `json:"step,omitempty"`
	// Said is a line that the server printed during its probe, fit for a terminal.
	Said string `json:"said,omitempty"`
}

// Result is what a job did for one server.
type Result struct {
	Name       string  `json:"name"`
	Outcome    Outcome `json:"outcome"`
	Generation string  `json:"generation"`
	Version    string  `json:"version,omitempty"`
	// Host is set where a fleet ran the job.
	Host    string `json:"host,omitempty"`
	Project string `json:"project,omitempty"`
	// Summary is one line for people.
	Summary string `json:"summary,omitempty"`
	// Next is the command with which Summary ends, if it suggests one.
	Next     string              `json:"next,omitempty"`
	Changes  []server.ToolChange `json:"changes,omitempty"`
	Warnings []string            `json:"warnings"`
	// Confinement words the policy of a confined server, a line for each grant.
	Confinement []string `json:"confinement,omitempty"`
	// Missing names the required variables that were set nowhere.
	Missing []string `json:"missing,omitempty"`
	// Withheld names the change that was refused the server's secrets, for secret allow.
	Withheld string `json:"withheld,omitempty"`
	// SetAside is where a rollback put the newer data, if it brought back a snapshot.
	SetAside string       `json:"set_aside,omitempty"`
	Error    *fault.Error `json:"error"`
}

// Outcome says how a job left one server.
type Outcome string

const (
	// OutcomePublished means that a new manifest or definition is in use.
	OutcomePublished Outcome = "published"
	// OutcomeUnchanged means that the server was already as requested.
	OutcomeUnchanged Outcome = "unchanged"
	// OutcomeHeld means that a change waits for someone to approve it.
	OutcomeHeld Outcome = "held"
	// OutcomeFailed means that the server stays as it was; the result's Error says why.
	OutcomeFailed Outcome = "failed"
)

// Failure is the result for a server that stays as it was, because of err.
func Failure(name, version string, err error) Result {
	return Result{Name: name, Version: version, Outcome: OutcomeFailed, Error: fault.From(err)}
}

// Status is where a job stands.
type Status string

const (
	// Queued is how a job starts. It stays so until its worker gets a slot.
	Queued Status = "queued"
	// Running lasts from the worker getting a slot until the work ends.
	Running Status = "running"
	// Completed is final: no server failed. A job with nothing to do starts here.
	Completed Status = "completed"
	// Failed is final: the work, or that for at least one server, went wrong.
	Failed Status = "failed"
	// Cancelled is final: someone stopped the job, queued or running.
	Cancelled Status = "cancelled"
	// Interrupted means that the worker died or was told to exit. It is final
	// for a local job; a fleet queues its job again as a new attempt.
	Interrupted Status = "interrupted"
)

// follows holds every transition: it reports whether a job may enter s from previous.
func (s Status) follows(previous Status) bool {
	switch s {
	case Queued:
		return previous == Interrupted
	case Running:
		return previous == Queued
	case Completed:
		return previous == Running
	case Failed, Cancelled, Interrupted:
		return !previous.Finished()
	}
	return false
}

// Finished reports whether no worker is, or will be, at work on this attempt.
func (s Status) Finished() bool { return s != Queued && s != Running }

// ParseStatus reads a status as a user types it.
func ParseStatus(word string) (Status, error) {
	status := Status(strings.ToLower(word))
	if !slices.Contains([]Status{Queued, Running, Completed, Failed, Cancelled, Interrupted}, status) {
		return "", fault.New(fault.Invalid, "bad-status", "%q is not a job status", word).
			WithHint("Use queued, running, completed, failed, cancelled or interrupted.")
	}
	return status, nil
}

// Verdict returns the error that results give their job: none, the one failure's own, or a summary of several.
func Verdict(results []Result) *fault.Error {
	var names []string
	var first *fault.Error
	retryable := true
	for _, result := range results {
		if result.Outcome != OutcomeFailed {
			continue
		}
		name := result.Name
		problem := cmp.Or(result.Error, fault.New(fault.Failed, "failed", "%s failed", name))
		first = cmp.Or(first, problem)
		if result.Host != "" {
			name = fmt.Sprintf("%s on %s", name, result.Host)
		}
		names, retryable = append(names, name), retryable && problem.Retryable
	}
	if len(names) <= 1 {
		return first
	}
	summary := fault.New(fault.Failed, "several-failed", "%d of %d failed: %s", len(names), len(results), strings.Join(names, ", ")).
		WithHint("Each result has its own error. A retry needs a new key.")
	summary.Retryable = retryable
	return summary
}
