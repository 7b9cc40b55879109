package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/fault"
)

// conclude shows a job, whatever became of it, and gives the exit status. waitErr is why it wasn't seen to its end.
func (c *call) conclude(job mcpprep.Job, waitErr error) error {
	if job.ID == "" {
		return waitErr
	}
	if err := c.print(job, func() { c.describeJob(job) }); err != nil {
		return err
	}
	return c.statusAfter(waitErr, job)
}

// statusAfter explains waitErr, and gives its exit status or else that of the first job that ended badly.
func (c *call) statusAfter(waitErr error, jobs ...mcpprep.Job) (status error) {
	if problem := fault.From(waitErr); problem != nil {
		explain(c.stderr, "mcpprep: ", problem)
		return statusFor(problem.Code)
	}
	for _, job := range jobs {
		status = cmp.Or(status, jobStatus(job))
	}
	return status
}

// jobStatus is 1 for a job that ended badly, whatever its error's code, unless how it ended is unknown.
func jobStatus(job mcpprep.Job) error {
	if !job.Status.Finished() || job.Status == "completed" {
		return nil
	}
	if job.Error != nil && job.Error.Uncertain {
		return statusFor(fault.Uncertain)
	}
	return exitStatus(1)
}

func (c *call) describeJob(job mcpprep.Job) {
	if c.Bool("background") {
		c.say("%s", job.ID) // alone on stdout, for $(...)
		c.warn("The job is %s. Follow it with: %s", job.Status, jobCommandLine(job.ID, "--wait"))
		if jobStatus(job) == nil {
			return
		}
		c.stdout = c.stderr
	}
	if c.Command.Name == "job" || len(job.Results) == 0 && job.Error == nil {
		c.say("%s", headline(job))
	}
	for _, result := range job.Results {
		if result.Host != "" && result.Next != "" {
			result.Summary += " " + samePlace(job, result.Host)
		}
		c.describeResult(result)
	}
	saysIt := func(result mcpprep.Result) bool {
		return result.Error != nil && (job.Status == "failed" || result.Error.Reason == job.Error.Reason)
	}
	if job.Error != nil && !slices.ContainsFunc(job.Results, saysIt) {
		problem := *job.Error
		problem.Recovery = ""
		explain(c.stderr, "✗ ", &problem)
	}
	switch {
	case job.Error != nil && !job.Error.Uncertain && !c.Bool("log"):
		c.warn("  Full log: %s", jobCommandLine(job.ID, "--log"))
	case job.Kind == "prepare" && job.Owner == "" && job.Status == "completed" && len(job.Results) == 1 && job.Results[0].Outcome == "published" && !c.Bool("no-probe"):
		words := []string{"mcpprep", "run", job.Results[0].Name}
		if project := job.Results[0].Project; project != "" && c.IsSet("project") {
			words = append(words, "--project", project)
		}
		c.say("Start it with: %s", shellescape.QuoteCommand(words))
	}
}

// samePlace returns the flags that send the command that a host suggests to where the job went.
func samePlace(job mcpprep.Job, host string) string {
	flags := []string{"--on", host}
	if strings.HasPrefix(job.Owner, "all:") {
		flags[1] = job.Owner
	}
	if job.Project != "" {
		flags = append(flags, "--project", job.Project)
	}
	return shellescape.QuoteCommand(flags)
}

func headline(job mcpprep.Job) string {
	line := job.Kind + " job " + job.ID + ": " + string(job.Status)
	if job.Step != "" && job.Status != "completed" {
		line += ", at step " + job.Step
	}
	if job.Attempt > 1 {
		line += fmt.Sprintf(" (attempt %d)", job.Attempt)
	}
	return line
}

func (c *call) describeResult(result mcpprep.Result) {
	subject := strings.TrimSpace(result.Name + " " + result.Version)
	if result.Host != "" {
		subject = strings.TrimSuffix(result.Host+": "+subject, ": ")
	}
	switch {
	case result.Error != nil:
		problem := *result.Error
		problem.Recovery = ""
		if result.Summary != "" {
			problem.Hint = strings.TrimSpace(result.Summary + ".\n" + problem.Hint)
		}
		if result.Host != "" && strings.Contains(problem.Hint, "mcpprep ") {
			problem.Hint += "\nThat is for " + result.Host + ": run it there, or add --on."
		}
		explain(c.stderr, "✗ "+subject+": ", &problem)
	case result.Outcome == "published":
		c.say("✓ %s  %s", subject, result.Summary)
	case result.Outcome == "held":
		c.say("! %s  held  %s", subject, result.Summary)
	default:
		c.say("✓ %s  unchanged  %s", subject, result.Summary)
	}
	for _, change := range result.Changes {
		if change.Detail != "" {
			change.Name += " (" + change.Detail + ")"
		}
		c.say("  %-7s %s", change.Action, change.Name)
	}
	for _, line := range result.Confinement {
		c.say("  %s", line)
	}
	c.warnOf(result.Warnings)
}

func jobCommandLine(key, flag string) string {
	if strings.HasPrefix(key, "-") {
		return shellescape.QuoteCommand([]string{"mcpprep", "job", flag, "--", key})
	}
	return shellescape.QuoteCommand([]string{"mcpprep", "job", key, flag})
}
