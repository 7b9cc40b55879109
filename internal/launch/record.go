package launch

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/secret"
	"github.com/mcpprep/mcpprep/internal/logs"
	"github.com/mcpprep/mcpprep/internal/mcpconn"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Recorder returns what logs one start of a plan's server. via is the command behind it.
func (l Launcher) Recorder(plan Plan, via string, target mcpconn.Target) *logs.Recorder {
	entry, definition := plan.Entry, plan.Entry.Definition
	return logs.NewRecorder(logs.Source{
		Dir: l.Home.Log(entry.Scope, entry.Name), Name: entry.Name, Version: definition.Release(),
		Launch: digest.Short(definition.LaunchDigest()), Via: via, Remote: definition.IsRemote(), Secrets: secretsOf(target),
		Explain: func(said string) string { return l.DenialHint(plan, said) },
	})
}

// secretsOf adds to the declared secrets those that a client passed unannounced, since a log outlasts the start.
func secretsOf(target mcpconn.Target) []string {
	secrets := slices.Concat(target.Secrets, secret.InEnvironment(target.Command.Env))
	for _, found := range secret.InArguments(target.Command.Args) {
		if found != "" {
			_, value, _ := strings.Cut(found, "=")
			secrets = append(secrets, found, value)
		}
	}
	return slices.DeleteFunc(secrets, func(value string) bool { return value == "true" || value == "false" })
}

// Unapproved names the listed tools that are new, or not as the plan's probe saw them.
// One that is missing doesn't count, since a server may offer less to a client that can do less.
func (l Launcher) Unapproved(plan Plan, listed []json.RawMessage) []string {
	tools := server.NewTools(listed)
	if proof := plan.Manifest.Proof; proof == nil || proof.ToolsDigest == server.ToolsDigest(tools) {
		return nil
	}
	report, err := l.Approved(plan)
	if err != nil {
		return nil
	}
	approved := server.DigestsByName(report.Tools)
	var names []string
	for _, tool := range tools {
		if approved[tool.Name] != tool.Digest {
			names = append(names, tool.Name)
		}
	}
	slices.Sort(names)
	return names
}
