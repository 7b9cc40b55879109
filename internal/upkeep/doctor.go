package upkeep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/clients"
	"github.com/mcpprep/mcpprep/internal/indexes/freshness"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation/lockfile"
	"github.com/mcpprep/mcpprep/preparation/probe"
	"github.com/mcpprep/mcpprep/worker"
	"github.com/mcpprep/mcpprep/worker/schedule"
)

// Doctor finds what is wrong with the home's servers, jobs, schedule and clients. It starts no server.
func Doctor(ctx context.Context, s launch.Launcher, runner *worker.Runner, project string) ([]Problem, error) {
	// Whatever else is wrong can't be told from damaged records.
	if damaged := damagedDatabases(ctx, s); len(damaged) > 0 {
		return damaged, nil
	}
	problems, err := diagnose(ctx, s, project)
	if err != nil {
		return nil, err
	}
	damage, verifyErr := Verify(ctx, s, nil, project)
	problems = append(problems, damage...)
	interruptions, jobsErr := runner.Interruptions(ctx)
	for _, found := range interruptions {
		problems = append(problems, problemOf(found.OperationID, found))
	}
	if found := schedule.Neglected(ctx, s.Home.Dir, time.Now()); found != nil {
		problems = append(problems, problemOf("schedule", found))
	}
	return append(problems, danglingEntries(ctx, s, project, problems)...), errors.Join(verifyErr, jobsErr)
}

// danglingEntries leaves out the servers that are already found to need a sync.
func danglingEntries(ctx context.Context, s launch.Launcher, project string, found []Problem) []Problem {
	known := func(project, server string) bool {
		_, err := s.Catalog.Lookup(ctx, project, server)
		return err == nil || slices.ContainsFunc(found, func(p Problem) bool { return p.Name == server && p.Code == "not-synced" })
	}
	var problems []Problem
	for _, entry := range (clients.Editor{Home: s.Home.Dir}).Dangling(project, known) {
		problems = append(problems, Problem{Name: entry.Client, Code: entry.Code, Message: entry.Message, Hint: entry.Hint})
	}
	return problems
}

// diagnose finds the faults of a home's enabled servers. It starts none of them, and reads no secret through a command.
func diagnose(ctx context.Context, s launch.Launcher, project string) ([]Problem, error) {
	tracked, err := s.Catalog.AllTracked(ctx)
	if err != nil {
		return nil, err
	}
	problems := append([]Problem{}, findUnsynced(ctx, s, project)...)
	var entries []server.Entry
	for _, server := range tracked {
		problems = append(problems, strandedData(ctx, s, server.Entry, project)...)
		if !server.Enabled || manifest.Gone(server.Scope) {
			continue
		}
		entries = append(entries, server.Entry)
		for _, plan := range plansOf(ctx, s, server.Entry, project) {
			for _, problem := range diagnosePlan(ctx, s, plan) {
				if !slices.Contains(problems, problem) {
					problems = append(problems, problem)
				}
			}
		}
		problems = append(problems, failedUpdate(server, project)...)
		if held := server.Tracking.Held; held != nil {
			here := launch.Plan{Entry: server.Entry, Project: project}
			problems = append(problems, Problem{
				server.Name, "held-update", fmt.Sprintf("the update to %s is held (%s)", held.Version, held.Reason),
				fmt.Sprintf("See the difference with %s, and accept it with: %s", command("status", here), command("approve", here)),
			})
		}
		if server.NeedsReview {
			problems = append(problems, Problem{
				server.Name, "needs-review", "its publisher's change waits for review",
				fmt.Sprintf("See it with: mcpprep managed preview %s %s", server.Publisher, server.Server),
			})
		}
	}
	outdated, err := findOutdated(ctx, s, entries)
	return append(problems, outdated...), err
}

// findUnsynced compares a project with its lock file. A user's own server will do if it is what was locked.
func findUnsynced(ctx context.Context, s launch.Launcher, project string) []Problem {
	file, err := lockfile.Read(project)
	if project == "" || fault.HasReason(err, "no-lock-file") {
		return nil
	}
	if err != nil {
		return []Problem{problemOf(lockfile.Name, err)}
	}
	file = file.HideSecrets(ctx, s, project)
	var problems []Problem
	hint := "Read it with mcpprep sync --dry-run, then run: " + shellescape.QuoteCommand([]string{"mcpprep", "sync", "--project", project})
	for _, name := range file.Names() {
		locked := file.Servers[name].Definition.Release()
		switch entry, err := s.Catalog.Lookup(ctx, project, name); {
		case fault.Is(err, fault.NotFound):
			problems = append(problems, Problem{name, "not-synced", "it is in " + lockfile.Name + ", but not in this home", hint})
		case err == nil && entry.Scope == project && entry.Definition.Release() != locked:
			problems = append(problems, Problem{name, "not-synced", lockfile.Name + " has another release of it", hint})
		case err == nil && file.Servers[name].MovedOn(ctx, s, entry, project):
			problems = append(problems, Problem{name, "not-synced", lockfile.Name + " has changed it", hint})
		}
	}
	for _, name := range file.Dropped(ctx, s, project) {
		problems = append(problems, Problem{name, "not-synced", lockfile.Name + " no longer has it", hint})
	}
	return problems
}

func diagnosePlan(ctx context.Context, s launch.Launcher, plan launch.Plan) []Problem {
	name := plan.Entry.Name
	var problems []Problem
	if _, state := s.Plan(ctx, plan.Entry, plan.Project); state.Error != nil && !slices.Contains(foundByVerify, state.Error.Reason) {
		problems = append(problems, cannotStart(plan, state.Error))
	}
	if err := s.CheckUnattended(plan); err != nil {
		problems = append(problems, problemOf(name, err))
	}
	report, _ := s.Approved(plan)
	problems = append(problems, usageProblems(ctx, s, plan, report.Tools)...)
	if faults, _ := probe.Assess(report.Tools); faults != nil {
		problems = append(problems, Problem{name, "invalid-tools", probe.Rejected + ": " + strings.Join(faults, "; "),
			"It still starts, but such a client shows none of its tools. Look for a release that mends them: mcpprep update " + name})
	}
	if report.Noise != "" {
		problems = append(problems, Problem{name, "stdout-noise", report.NoiseWarning(),
			"Look for a setting that sends its logs to stderr, or serve it through mcpprep serve, which filters them."})
	}
	if index := plan.Manifest.Index; index != nil {
		if state, _ := index.Fingerprint.Check(ctx, plan.Project); state == freshness.Stale {
			problems = append(problems, Problem{name, "stale-index", plan.Project + " has changed since it was indexed", "Run: " + command("refresh", plan)})
		}
	}
	return problems
}

var foundByVerify = []string{"generation-gone", "damaged-manifest"}

// cannotStart gives advice that holds in any directory, and that doesn't lead back to the same fault.
func cannotStart(plan launch.Plan, cause *fault.Error) Problem {
	problem := problemOf(plan.Entry.Name, cause)
	switch missing := cause.Reason == "missing-executable"; {
	case missing && strings.HasPrefix(plan.Manifest.Entry.Command, manifest.InstallationDir):
		problem.Hint = "Run: " + command("refresh", plan) // a listing without modes would pass prepare's check
	case missing && plan.Entry.Definition.Installation == nil:
		problem.Hint = "Install that program, then run " + command("prepare", plan) + ". Or do without the server, and run: " + command("remove", plan)
	case strings.HasPrefix(cause.Hint, "Run: mcpprep prepare "):
		problem.Hint = "Run: " + command("prepare", plan)
	}
	return problem
}

// findOutdated names the servers that still run from a generation that is no longer current.
func findOutdated(ctx context.Context, s launch.Launcher, entries []server.Entry) ([]Problem, error) {
	all, err := s.Store.List()
	if err != nil {
		return nil, err
	}
	needs, err := findNeeds(ctx, s, 0)
	if err != nil {
		return nil, err
	}
	var problems []Problem
	for _, standing := range all {
		// A job's lease on what it has yet to publish is no server's.
		if standing.Leased && standing.Started && needs.reasons[standing.ID] != keptCurrent {
			problems = append(problems, Problem{
				ownerOf(standing.ID, entries), "requires-relaunch",
				fmt.Sprintf("a server still runs from the older generation %s, and requires relaunch", standing.ID),
				"Restart it in its client or, for a gateway, run: mcpprep runtime reload",
			})
		}
	}
	return problems, nil
}

// ownerOf returns the name that a generation was built for, which starts its id.
func ownerOf(id string, entries []server.Entry) (name string) {
	for _, entry := range entries {
		if strings.HasPrefix(id, entry.Name+"-") && len(entry.Name) > len(name) {
			name = entry.Name
		}
	}
	return name
}
