package server

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/strictjson"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

const (
	// MaxNameLength bounds a server's name.
	MaxNameLength = 64
	maxArgs       = 128
	maxTimeoutSec = 3600
)

// ValidateName refuses what can't name a server, a profile or a publisher.
func ValidateName(name string) error {
	if name == "" || len(name) > MaxNameLength || !text.IsAlphanumericOr(name, "_-") {
		return fault.New(fault.Invalid, "invalid-name", "%q is not a name", text.Line(name, 80)).
			WithHint("A name is 1 to %d letters, digits, _ and -.", MaxNameLength)
	}
	return nil
}

// Validate reports the first rule that d breaks. Its errors never quote a value, which may be secret.
func (d Definition) Validate() error {
	for _, check := range []func() error{
		d.checkKind, d.checkTimeouts, d.checkArgs, d.checkVariables, d.checkHealth, d.Start.Validate, d.checkFilter,
		d.checkSize, d.checkTexts, d.checkRecipe, d.checkSecretNames, d.checkURL, d.checkHeaders, d.checkConfinement,
	} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func invalid(format string, args ...any) *fault.Error {
	return fault.New(fault.Invalid, "invalid-definition", format, args...)
}

func (d Definition) checkKind() error {
	kind := cmp.Or(d.Kind, Stdio)
	if kind != Stdio && !d.IsIndexed() && !d.IsRemote() {
		return invalid("unknown kind %q", text.Line(string(kind), 40)).WithHint("Use stdio, sonar, lore, indexed, http or sse.")
	}
	const local, remote, indexed = "Leave it out, or use a kind that starts a program.", `Set "kind" to "http" or "sse".`, `Set "kind" to "indexed".`
	for _, rule := range []struct {
		field          string
		given, allowed bool
		hint           string
	}{
		{"url", d.URL != "", d.IsRemote(), remote},
		{"headers", len(d.Headers) > 0, d.IsRemote(), remote},
		{"command", d.Command != "", !d.IsRemote(), local},
		{"args", len(d.Args) > 0, !d.IsRemote(), local},
		{"cwd", d.Cwd != "", !d.IsRemote(), local},
		{"installation", d.Installation != nil, !d.IsRemote(), local},
		{"index", d.Index != nil, kind == Indexed, indexed},
		{"health.root", d.Health != nil && d.Health.Root != "", d.IsIndexed(), indexed},
		{"health.stale", d.Health != nil && d.Health.Stale != "", d.IsIndexed(), indexed},
	} {
		if rule.given && !rule.allowed {
			return invalid("a definition of kind %s takes no %q", kind, rule.field).WithHint("%s", rule.hint)
		}
	}
	return d.checkRequired()
}

func (d Definition) checkRequired() error {
	switch {
	case d.IsRemote() && d.URL == "":
		return invalid(`a definition of kind %s needs a "url"`, d.Kind).WithHint(`Add "url": "https://…".`)
	case !d.IsRemote() && strings.TrimSpace(d.Command) == "" && d.Installation == nil:
		return invalid(`the definition needs a "command" or an "installation"`).
			WithHint(`For example: {"command": "node", "args": ["server.js"]}`)
	case d.Command != "" && d.Installation != nil && d.Installation.Type != "mcpb":
		return invalid(`the definition has both a "command" and an "installation", which supplies the command`).
			WithHint(`Set one of them to null; "installation.bin" chooses among a package's programs.`)
	case d.Kind == Indexed && (d.Index == nil || len(d.Index.Build) == 0):
		return invalid(`a definition of kind indexed needs "index.build"`).
			WithHint("Give the arguments that make the server index ${project} into ${index}.")
	case d.EnvClient != nil && (d.EnvClient.Client == "" || d.EnvClient.File == "" || d.EnvClient.Name == ""):
		return invalid(`"env_client" needs a "client", a "file" and a "name"`).WithHint("mcpprep adopt fills it in; set it to null to do without.")
	}
	return nil
}

func (d Definition) checkTimeouts() error {
	// Written so that NaN fails too. Zero is the Go spelling of "not given".
	inRange := func(seconds float64) bool { return seconds >= 0 && seconds <= maxTimeoutSec }
	if !inRange(d.StartupTimeoutSec) {
		return badTimeout("startup_timeout_sec")
	}
	if !inRange(d.ToolTimeoutSec) {
		return badTimeout("tool_timeout_sec")
	}
	return nil
}

func badTimeout(field string) error {
	return invalid("%q must be above 0 and at most %d", field, maxTimeoutSec).
		WithHint("Give it in seconds, or leave it out for %d.", defaultTimeoutSec)
}

func (d Definition) checkArgs() error {
	index := cmp.Or(d.Index, &Index{})
	for _, list := range []struct {
		field string
		args  []string
	}{{"args", d.Args}, {"index.build", index.Build}, {"index.update", index.Update}} {
		if len(list.args) > maxArgs {
			return invalid("%q has %d items, over the limit of %d", list.field, len(list.args), maxArgs).
				WithHint("Move the rest to a file that the server reads.")
		}
	}
	return nil
}

func (d Definition) checkRecipe() error {
	if d.Installation == nil {
		return nil
	}
	return d.Installation.Validate()
}

func (d Definition) checkVariables() error {
	for _, list := range []struct {
		field string
		names []string
	}{
		{"env_vars", d.EnvVars}, {"optional_env_vars", d.OptionalEnvVars},
		{"env", slices.Sorted(maps.Keys(d.Env))}, {"env_from", slices.Sorted(maps.Keys(d.EnvFrom))},
	} {
		for _, name := range list.names {
			if before, _, hasValue := strings.Cut(name, "="); hasValue {
				return invalid("%q takes names only, but %q comes with a value", list.field, text.Line(before, 80)).
					WithHint(`Put settings in "env" as {"NAME": "value"}, and set secrets in the environment.`)
			}
			// Shells can't set names with dots or dashes, but some servers read them.
			if !IsVariable(strings.NewReplacer(".", "_", "-", "_").Replace(name)) {
				return invalid("%q in %q is not a variable's name", text.Line(name, 80), list.field).
					WithHint("Use letters, digits and _, and don't start with a digit.")
			}
		}
	}
	for name, command := range d.EnvFrom {
		if len(command) == 0 || command[0] == "" {
			return invalid("%q has no command", "env_from."+name).WithHint("Give a list of words, or one string for the shell.")
		}
	}
	return nil
}

func (d Definition) checkHealth() error {
	if d.Health == nil {
		return nil
	}
	if d.Health.Tool == "" {
		return invalid(`"health" needs a "tool"`).WithHint("Name a tool that is safe to call during every probe.")
	}
	if arguments := jsontext.Value(canonicalArguments(d.Health.Arguments)); arguments != nil && (!arguments.IsValid() || arguments.Kind() != '{') {
		return invalid(`"health.arguments" must be a JSON object`).WithHint("Give the tool's arguments by name.")
	}
	for _, f := range []field{{"health.root", d.Health.Root}, {"health.stale", d.Health.Stale}} {
		if !jsontext.Pointer(f.text).IsValid() {
			return invalid("%q must be a JSON pointer", f.name).WithHint(`For example: "/index/root".`)
		}
	}
	return nil
}

// checkSize holds definitions that grow by patches, or come from Go, to the limit of written ones.
func (d Definition) checkSize() error {
	if data, _ := json.Marshal(d); len(data) > strictjson.MaxBytes {
		return fault.New(fault.Invalid, "too-large", "the definition is over the limit of 1 MiB").
			WithHint("Move long settings to a file that the server reads.")
	}
	return nil
}

func (d Definition) checkURL() error {
	parts, _ := parseTemplate(d.URL)
	written := parts.written()
	if d.URL == "" || strings.HasPrefix(written, hole) {
		return nil
	}
	// A digit can stand for a reference anywhere in a URL, the port included.
	address, err := url.Parse(strings.ReplaceAll(written, hole, "0"))
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return invalid(`"url" must be an http:// or https:// address`).WithHint("For example: https://example.com/mcp")
	}
	return nil
}

func (d Definition) checkHeaders() error {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(d.Headers)) {
		switch {
		case name == "" || !text.IsAlphanumericOr(name, "_!#$%&'*+-.^`|~"):
			label, _, _ := strings.Cut(name, ":")
			return invalid("%q is not a header's name", text.Line(label, 80)).WithHint(`Write headers as {"Name": "value"}.`)
		case seen[strings.ToLower(name)]:
			return invalid("the header %q is given twice, in different letter cases", name).WithHint("Keep one of them.")
		case strings.ContainsAny(d.Headers[name], "\r\n"):
			return invalid("the header %q holds a line break", name).WithHint("A header's value is one line.")
		}
		seen[strings.ToLower(name)] = true
	}
	return nil
}
