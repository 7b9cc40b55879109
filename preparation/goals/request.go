package goals

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/internal/indexes"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/preparation/install"
	"github.com/mcpprep/mcpprep/sources"
)

// PrepareRequest asks that servers be made ready. It holds no secret value.
type PrepareRequest struct {
	// Targets are names in the catalog, or specs. All means every enabled server instead.
	Targets []string `json:"targets,omitempty"`
	All     bool     `json:"all,omitempty"`
	// Name replaces the one that a single spec suggests.
	Name string `json:"name,omitempty"`

	// Args replace a single server's arguments, unless nil.
	Args []string `json:"args,omitzero"`
	// Env holds NAME for a variable that the server needs, or NAME=VALUE for a setting.
	Env               []string `json:"env,omitempty"`
	EnvFile           string   `json:"env_file,omitempty"`
	StartupTimeoutSec float64  `json:"startup_timeout_sec,omitempty"`
	Bin               string   `json:"bin,omitempty"`
	AllowScripts      bool     `json:"allow_scripts,omitempty"`
	Before            string   `json:"before,omitempty"`
	// With replaces a single server's further packages and bounds, unless nil. Empty strings are dropped.
	With []string `json:"with,omitzero"`

	// Offer sets when the servers start, and filters their tools.
	Offer OfferChange `json:"offer,omitzero"`
	// Confine limits what the servers can reach.
	Confine ConfineChange `json:"confine,omitzero"`

	// Select chooses among a source's candidates. Registry replaces the official
	// MCP registry for a registry: spec, and otherwise is where packages come from,
	// now and later: a URL, or "current" for the installer's settings. TokenEnv names the variable that holds a repository's token.
	Select   string `json:"select,omitempty"`
	Registry string `json:"registry,omitempty"`
	TokenEnv string `json:"token_env,omitempty"`

	// Runtime is the interpreter to use, now and later, instead of the one on PATH.
	Runtime  string           `json:"runtime,omitempty"`
	NoProbe  bool             `json:"no_probe,omitempty"`
	Settings indexes.Settings `json:"settings,omitzero"`
	// AcceptTools lets a pack's server through whose tools differ from the packed ones.
	AcceptTools bool `json:"accept_tools,omitempty"`
	// Shared lets every user start the home's servers, as in a container image.
	Shared bool `json:"shared,omitempty"`
	// StepTimeout bounds each install or index step; zero means 30 minutes.
	StepTimeout time.Duration `json:"step_timeout,omitempty"`
}

// Checked refuses a request that is wrong whatever the catalog holds. It returns
// one that means the same in any directory, and is fit to be stored.
func (r PrepareRequest) Checked() (PrepareRequest, error) {
	targets, err := server.Distinct(r.Targets)
	if err != nil {
		return r, err
	}
	r.Targets = targets
	if err := r.checkShape(); err != nil {
		return r, err
	}
	for i, target := range r.Targets {
		if !sources.IsSpec(target) {
			continue
		}
		spec, err := sources.ParseSpec(target)
		if err != nil {
			return r, err
		}
		r.Targets[i] = spec.String()
	}
	if r.Registry != "" && r.packageRegistry() != install.CurrentSettings {
		if _, err := (sources.Finder{Registry: r.Registry}).RegistryURL(); err != nil {
			return r, err
		}
	}
	if r.EnvFile != "" && !strings.HasPrefix(r.EnvFile, "${") {
		r.EnvFile, _ = filepath.Abs(r.EnvFile)
	}
	if strings.Contains(r.Runtime, "/") {
		r.Runtime, _ = filepath.Abs(r.Runtime)
	}
	if r.Settings, err = r.Settings.Checked(); err != nil {
		return r, err
	}
	if r.Confine, err = r.Confine.checked(); err != nil {
		return r, err
	}
	return r, r.checkEdits()
}

func (r PrepareRequest) checkShape() error {
	single := len(r.Targets) == 1
	switch {
	case r.All == (len(r.Targets) > 0):
		return usage("name what to prepare, or give --all, but not both").
			WithHint("For example: mcpprep prepare npm:@modelcontextprotocol/server-memory")
	case r.Name != "" && (!single || !sources.IsSpec(r.Targets[0])):
		return usage("--name goes with exactly one spec").WithHint("Prepare each server that needs a name by itself.")
	case !single && (r.Args != nil || r.With != nil || r.Bin != "" || r.Select != ""):
		return usage("arguments, --with, --bin and --select go with exactly one server").WithHint("Prepare that server by itself.")
	case r.StepTimeout < 0:
		return usage("--step-timeout is negative").WithHint("Give a duration such as 45m.")
	case r.Name != "":
		return server.ValidateName(r.Name)
	}
	return nil
}

// checkEdits tries the request's edits on a blank definition, so that a secret
// typed by mistake is refused before the request is recorded.
func (r PrepareRequest) checkEdits() error {
	if slices.ContainsFunc(r.With, func(requirement string) bool { return strings.Contains(requirement, "://") }) {
		return usage("--with takes a published package or a bound, not an address").WithHint("For another registry, give --registry URL.")
	}
	r.With = nil // The rest of its spelling depends on the real recipe.
	blank, err := r.edit(server.Definition{Installation: &server.Recipe{Type: "npm", Package: "any"}})
	if err != nil {
		return err
	}
	// Which names are declared depends on the real definition.
	for _, text := range slices.Concat(r.Args, r.Env, []string{r.EnvFile}) {
		_, _ = server.Expand(text, func(name string) (string, bool) {
			if _, isSetting := blank.Env[name]; !isSetting && name != strings.ToLower(name) {
				blank.OptionalEnvVars = append(blank.OptionalEnvVars, name)
			}
			return "", true
		})
	}
	blank.Kind, blank.Index = server.Indexed, &server.Index{Build: []string{"${index}"}}
	return cmp.Or(blank.Normalize().Validate(), blank.CheckSecrets(server.Definition{}))
}

// edit returns a definition with the request's arguments, variables and install options.
func (r PrepareRequest) edit(definition server.Definition) (server.Definition, error) {
	definition = definition.Normalize()
	if r.Args != nil {
		definition.Args = r.Args
	}
	for _, word := range r.Env {
		setVariable(&definition, word)
	}
	definition.EnvFile = cmp.Or(r.EnvFile, definition.EnvFile)
	definition.StartupTimeoutSec = cmp.Or(r.StartupTimeoutSec, definition.StartupTimeoutSec)
	r.Offer.edit(&definition)
	r.Confine.edit(&definition)
	recipe := definition.Installation
	switch {
	case recipe != nil:
		recipe.Bin = cmp.Or(r.Bin, recipe.Bin)
		recipe.AllowScripts = recipe.AllowScripts || r.AllowScripts
		if r.Before != "" && r.Before != recipe.Before {
			recipe.Before, recipe.Lock = r.Before, ""
		}
		if with := r.with(); r.With != nil && !slices.Equal(with, recipe.With) {
			recipe.With, recipe.Lock = with, ""
		}
		return definition.Normalize(), recipe.Validate()
	case len(r.Targets) == 1 && (r.Bin != "" || r.AllowScripts || r.Before != "" || r.With != nil || r.Runtime != ""):
		return definition, usage("--bin, --allow-scripts, --before, --with and --runtime are for servers that mcpprep installs").
			WithHint("Leave them out for a plain command or a remote server.")
	}
	return definition.Normalize(), nil
}

// with returns With as a normalized definition holds it.
func (r PrepareRequest) with() []string {
	return slices.DeleteFunc(server.SortedSet(r.With), func(requirement string) bool { return requirement == "" })
}

// packageRegistry returns Registry, unless it names an MCP registry.
func (r PrepareRequest) packageRegistry() string {
	for _, target := range r.Targets {
		if spec, err := sources.ParseSpec(target); err == nil && spec.Kind == sources.Registry {
			return ""
		}
	}
	return r.Registry
}

// setVariable makes a name either a setting or a required variable, whatever it was before.
func setVariable(definition *server.Definition, word string) {
	name, value, isSetting := strings.Cut(word, "=")
	same := func(other string) bool { return other == name }
	definition.EnvVars = slices.DeleteFunc(definition.EnvVars, same)
	definition.OptionalEnvVars = slices.DeleteFunc(definition.OptionalEnvVars, same)
	delete(definition.Env, name)
	if !isSetting {
		definition.EnvVars = append(definition.EnvVars, name)
		return
	}
	if definition.Env == nil {
		definition.Env = map[string]string{}
	}
	definition.Env[name] = value
}

// command spells the request for one of its targets.
func (r PrepareRequest) command(target string) server.PrepareCommand {
	command := server.PrepareCommand{Target: target, Args: r.Args}
	command.Set("--name", r.Name)
	command.Set("--select", r.Select)
	command.Set("--registry", r.Registry)
	command.Set("--token-env", r.TokenEnv)
	command.Set("--bin", r.Bin)
	command.Set("--before", r.Before)
	command.Set("--runtime", r.Runtime)
	command.Set("--env-file", r.EnvFile)
	if r.StartupTimeoutSec != 0 {
		command.Set("--startup-timeout", strconv.FormatFloat(r.StartupTimeoutSec, 'f', -1, 64))
	}
	command.Set("--env", r.Env...)
	command.Set("--with", r.With...)
	if r.With != nil && len(r.with()) == 0 { // An empty one clears them.
		command.Flags = append(command.Flags, []string{"--with", ""})
	}
	command.Switch("--shared", r.Shared)
	command.Switch("--accept-tools", r.AcceptTools)
	command.Switch("--allow-scripts", r.AllowScripts)
	r.Offer.spell(&command)
	r.Confine.spell(&command)
	return command
}
