package clients

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/clients/internal/runner"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Setup is what an entry says of its package's installation, beyond a recipe.
type Setup struct {
	// Registry is where its packages come from. What it leaves out is up to the user's own settings.
	Registry server.Registry `json:"registry,omitzero"`
	// Runtime is set where one was chosen: a path, or a version of Python.
	Runtime string `json:"runtime,omitempty"`
	// PicksScripts says that its runner runs some install scripts and not others.
	PicksScripts bool `json:"picks_scripts,omitempty"`
}

// Installation is how a cataloged server's package was installed.
type Installation struct {
	Setup
	// Configured is where the user's own settings lead now.
	Configured     server.Registry
	RuntimeVersion string
	HasNoScripts   bool
}

func (w Wanted) installation() Installation {
	if w.Installed == nil {
		return Installation{Setup: w.Setup}
	}
	return w.Installed()
}

// installsLike compares all that decides what two servers of one package hold, and what runs them.
func (w Wanted) installsLike(other Wanted) bool {
	mine, theirs := w.Definition.Installation, other.Definition.Installation
	if !slices.Equal(mine.With, theirs.With) || mine.Before != "" && mine.Before != theirs.Before {
		return false
	}
	asked, has := w.Setup, other.installation()
	sameScripts := has.HasNoScripts || mine.AllowScripts == theirs.AllowScripts && asked.PicksScripts == has.PicksScripts
	sameRuntime := asked.Runtime == has.Runtime || disk.SameFile(asked.Runtime, has.Runtime) ||
		asked.Runtime != "" && strings.HasPrefix(has.RuntimeVersion+".", asked.Runtime+".")
	return sameScripts && sameRuntime && asked.Registry.Over(has.Configured).Equal(has.Registry.Over(has.Configured))
}

// A shimQuestion asks a runner's shim whether it runs all install scripts.
type shimQuestion func(shim string, at runner.Surroundings) (bool, error)

// askingOnce returns a question that starts a shim only once for the same surroundings.
func askingOnce(ctx context.Context) shimQuestion {
	answers := map[string]func() (bool, error){}
	return func(shim string, at runner.Surroundings) (bool, error) {
		key := fmt.Sprint(shim, at)
		if answers[key] == nil {
			answers[key] = sync.OnceValues(func() (bool, error) { return runner.RunsAllScripts(ctx, shim, at) })
		}
		return answers[key]()
	}
}

// withAllScripts returns the reading for a shim that has turned out to run them all.
func (r reading) withAllScripts() reading {
	r.definition = r.definition.Normalize() // a copy
	r.definition.Installation.AllowScripts, r.setup.PicksScripts = true, false
	return r
}

// plainStart is what a runner must be told for an entry to start a server without
// mcpprep. It leaves out what the entry's surroundings or the user's settings say.
func (c *config) plainStart(e entry, server Server, passed []string) runner.Start {
	recipe, has := *server.Definition.Installation, Wanted{Server: server}.installation()
	recipe.AllowScripts = recipe.AllowScripts || has.HasNoScripts
	start := runner.Start{Recipe: &recipe, Passed: passed}
	bare, err := runner.Spell(start)
	if err != nil {
		return start
	}
	untold, _ := runner.Parse(bare, c.surroundings(e))
	if !disk.SameFile(untold.Runtime, has.Runtime) && !strings.HasPrefix(has.RuntimeVersion+".", untold.Runtime+".") {
		start.Runtime = has.Runtime
	}
	implied := untold.Registry.Over(has.Configured)
	if !runner.SameAddress(implied.URL, has.Registry.URL) {
		start.Registry.URL = has.Registry.URL
	}
	if !slices.EqualFunc(implied.Extra, has.Registry.Extra, runner.SameAddress) {
		start.Registry.Extra = has.Registry.Extra
	}
	if !slices.EqualFunc(implied.Links, has.Registry.Links, runner.SameAddress) {
		start.Registry.Links = has.Registry.Links
	}
	start.Registry.Scopes = maps.Clone(has.Registry.Scopes)
	maps.DeleteFunc(start.Registry.Scopes, func(scope, address string) bool { return runner.SameAddress(implied.Scopes[scope], address) })
	return start
}

// surroundings are the variables and the directory that a client gives to an entry's command.
func (c *config) surroundings(e entry) runner.Surroundings {
	project := cmp.Or(e.scope, c.Project)
	at := runner.Surroundings{Env: map[string]string{}, Dir: cmp.Or(c.absolute(c.untilde(e.cwd), project), project)}
	// Clients read these files each in their own way, so only the names are sure.
	for line := range strings.Lines(runner.Read(c.absolute(e.envFile, project))) {
		if name, _, isSet := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "="); isSet {
			at.Env[strings.TrimSpace(name)] = runner.Unknown
		}
	}
	for name, text := range e.env {
		value, complete := c.client.variables.expand(text, project)
		if !complete {
			value = runner.Unknown
		} else if name == "PATH" && c.client.appendsPath {
			value = os.Getenv("PATH") + ":" + value
		}
		at.Env[name] = value
	}
	return at
}
