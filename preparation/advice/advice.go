// Package advice words what to do about a build that failed, as a command to copy where there is one.
package advice

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/secret"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation/probe"
	"github.com/mcpprep/mcpprep/preparation/step"
)

// Adviser advises on one goal.
type Adviser struct {
	*step.Work
	// Found is the entry that the goal changes, or zero.
	Found server.Entry
	// Adopts says that the definition comes from a client's entry.
	Adopts bool
	// Retry is the command to add to. Without a target, it is the one that builds the entry again.
	Retry server.PrepareCommand
	// Lookup asks the server's registry about a release.
	Lookup func(context.Context, server.Recipe) (installations.Release, error)
}

// retry returns the command that tries an entry once more, in the same project.
func (a Adviser) retry(entry server.Entry) server.PrepareCommand {
	if a.Retry.Target != "" {
		return a.Retry
	}
	command, _ := server.Rebuild(entry)
	command.Project = a.Retry.Project
	return command
}

// Probe adds to a failed probe the remedies that depend on the goal.
func (a Adviser) Probe(ctx context.Context, plan launch.Plan, inputs *launch.Inputs, err error) error {
	problem, definition, retry := fault.From(err), plan.Entry.Definition, a.retry(plan.Entry)
	if probe.PortWasTaken(problem) {
		return a.portAdvice(problem)
	}
	var hints []string
	switch problem.Reason {
	case "probe-exited", "handshake-refused", "list-failed":
		if hint := a.startAdvice(ctx, plan, inputs, cmp.Or(problem.Output, problem.Message)); hint != "" {
			hints = append(hints, hint)
		}
	case "probe-timeout":
		longer := min(3*definition.StartupTimeout(), time.Hour)
		hints = append(hints, "If it is only slow: "+retry.With("--startup-timeout", strconv.Itoa(max(int(longer.Seconds()), 60))))
	case "login-required":
		hints = a.loginAdvice(plan.Entry)
	case "invalid-tools":
		if hint := a.driftAdvice(ctx, plan.Entry); hint != "" {
			hints = append(hints, hint)
		}
	}
	if len(hints) == 0 && problem.Hint != "" {
		hints = append(hints, problem.Hint)
	}
	if skipped := a.SkippedScripts(plan.Manifest.Program); len(skipped) > 0 {
		hints = append(hints, "The "+launch.SkippedNote(skipped, retry))
	}
	return problem.WithHint("%s", strings.Join(hints, "\n"))
}

// startAdvice is the remedy for what a server said as it gave up, or "" where that names no cause that we know.
func (a Adviser) startAdvice(ctx context.Context, plan launch.Plan, inputs *launch.Inputs, said string) string {
	definition, retry := plan.Entry.Definition, a.retry(plan.Entry)
	module, isMissing := probe.MissingModule(said)
	switch recipe := definition.Installation; {
	case !isMissing:
		return a.variableAdvice(plan, probe.MissingVariables(said, func(name string) bool { return inputs.Has(name) || definition.Env[name] != "" }))
	case module.IsBuiltin && recipe != nil:
		return "It needs a newer Node.js. Install one, then: " + retry.With("--runtime", "/path/to/node")
	case recipe == nil || recipe.Source != "" || recipe.Type != module.Ecosystem:
		return "" // Nothing that mcpprep installs would help.
	case module.IsPart:
		return a.driftAdvice(ctx, plan.Entry)
	case module.Package != "":
		return "It imports " + module.Package + " without depending on it. Add it: " + retry.With("--with", module.Package)
	case module.Ecosystem == "pypi": // A module's name may be a stranger's on the index.
		return "It imports " + module.Name + " without depending on it. Add the package that has it: " + retry.With("--with", "PACKAGE")
	}
	return ""
}

func (a Adviser) variableAdvice(plan launch.Plan, names []string) string {
	if len(names) == 0 {
		return ""
	}
	asks := "It asks for " + strings.Join(names, " and ")
	if a.Adopts { // The entry lacks it, or has its client prompt for it.
		return asks + ", for which the entry holds no value. Run this, then adopt it again: " + launch.SetCommand(plan, names)
	}
	var secrets, flags []string
	for _, name := range names {
		if secret.LooksSecret(name) {
			secrets, flags = append(secrets, name), append(flags, "--env", name)
		} else {
			flags = append(flags, "--env", name+"=VALUE")
		}
	}
	return asks + ": " + strings.TrimPrefix(launch.SetCommand(plan, secrets)+" && "+a.retry(plan.Entry).With(flags...), " && ")
}

func (a Adviser) portAdvice(problem *fault.Error) error {
	problem.Message = "a port that it listens on is in use: " + problem.Message
	if found := a.Found; found.Revision != "" {
		return problem.WithHint("If %s is running, that copy has the port. Close the clients that use it, and try again.", found.Name)
	}
	return problem.WithHint("Stop the program that has the port, which may be a client's copy of this server, and try again.")
}

// loginAdvice goes by the URL until the name stands for it, which takes a passing probe.
func (a Adviser) loginAdvice(entry server.Entry) []string {
	remote, definition := entry.Name, entry.Definition
	if a.Found.Definition.URL != definition.URL {
		remote = shellescape.Quote(definition.URL)
	}
	hints := []string{"If it uses OAuth: mcpprep login " + remote + " && " + a.retry(entry).With()}
	if len(definition.Headers) > 0 {
		return append(hints, "If it takes a key, check the variables in its headers.")
	}
	return append(hints, `If it takes a key, add or configure it with: "headers": {"Authorization": "Bearer ${KEY}"}, "env_vars": ["KEY"]`)
}

// driftAdvice offers a date for --before that admits the release and what was published with it.
func (a Adviser) driftAdvice(ctx context.Context, entry server.Entry) string {
	recipe := entry.Definition.Installation
	if recipe == nil || recipe.Before != "" || recipe.Lock != "" {
		return ""
	}
	release, err := a.Lookup(ctx, *recipe)
	if err != nil || release.Published.IsZero() {
		return ""
	}
	date := release.Published.UTC().AddDate(0, 0, 2).Format(time.DateOnly)
	return "A dependency may have changed since this release. Install them as they were: " + a.retry(entry).With("--before", date)
}

// Denial adds to a confined server's failure the command that would allow what it was refused.
func (a Adviser) Denial(plan launch.Plan, err error) error {
	if err == nil || plan.Entry.Definition.Confine == nil {
		return err
	}
	problem := fault.From(err)
	if hint := a.DenialHintFor(plan, problem.Message+"\n"+problem.Output, a.retry(plan.Entry)); hint != "" {
		return problem.WithHint("%s", hint)
	}
	return err
}

// WarnOfSkipped leaves out the setup commands, of which the installer has warned.
func (a Adviser) WarnOfSkipped(plan launch.Plan) {
	if packages := slices.DeleteFunc(a.SkippedScripts(plan.Manifest.Program), func(name string) bool { return name == "setup" }); len(packages) > 0 {
		a.Warn("the " + launch.SkippedNote(packages, a.retry(plan.Entry)))
	}
}
