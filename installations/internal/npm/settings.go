package npm

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/runtimes"
	"github.com/mcpprep/mcpprep/installations/internal/tool"
	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
)

const maxNpmrc = 1 << 20

// ConfiguredRegistry reads npm's settings.
func (ecosystem) ConfiguredRegistry(ctx context.Context, i *build.Installer) (server.Registry, error) {
	node, err := runtimes.Node.Find(ctx, i.LookupWith.Path)
	if err != nil {
		return server.Registry{}, err
	}
	npm, err := findNpm(node)
	if err != nil {
		return server.Registry{}, err
	}
	settings := readNpmSettings(node, npm).registry()
	if settings.URL != "" {
		return settings, nil
	}
	// Only npm knows its default.
	unpointed, err := newNpm(new(build.Installer), server.Recipe{}, node, tool.Nowhere)
	if err != nil {
		return settings, err
	}
	answer, err := unpointed.Ask(ctx, "config", "get", "registry", "--json=false")
	settings.URL = strings.TrimSpace(string(answer))
	return settings, tool.Explain(err, "npm could not read its settings")
}

// npmSettings are read here, not asked of npm config: that takes a start of npm,
// and hides every address that holds a login or a UUID.
type npmSettings map[string]string

// readNpmSettings reads what npm does outside a project: variables, then the user's, the global and npm's own file.
func readNpmSettings(node server.Runtime, npm string) npmSettings {
	settings, builtin := npmSettings{}, npmSettings{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		if key, ok := strings.CutPrefix(strings.ToLower(name), "npm_config_"); ok && value != "" {
			settings[strings.ReplaceAll(key, "_", "-")] = expandNpm(value)
		}
	}
	if script, err := filepath.EvalSymlinks(npm); err == nil {
		builtin.fillFrom(filepath.Join(script, "../../npmrc"))
	}
	setting := func(key, otherwise string) string { return cmp.Or(settings[key], builtin[key], otherwise) }
	onPath, _ := process.LookPath("node", os.Environ(), "")
	program, _ := filepath.EvalSymlinks(cmp.Or(node.Path, onPath))
	settings.fillFrom(setting("userconfig", "~/.npmrc"))
	prefix := setting("prefix", cmp.Or(os.Getenv("PREFIX"), filepath.Join(program, "../..")))
	settings.fillFrom(setting("globalconfig", filepath.Join(prefix, "etc/npmrc")))
	settings.fill(builtin)
	return settings
}

func (s npmSettings) fill(weaker npmSettings) {
	for key, value := range weaker {
		s[key] = cmp.Or(s[key], value)
	}
}

func (s npmSettings) fillFrom(file string) {
	content, _ := text.ReadFile(disk.ExpandHome(file), maxNpmrc) // npm too passes over a file that it can't read.
	read := npmSettings{}
	for line := range strings.Lines(string(content)) {
		if strings.HasPrefix(line, "[") { // What a section holds is no setting.
			break
		}
		key, value, _ := strings.Cut(line, "=")
		read[iniText(key)] = iniText(value)
	}
	s.fill(read)
}

// iniText takes the quotes or the comment off a key or a value.
func iniText(raw string) string {
	raw = strings.TrimSpace(raw)
	if last := len(raw) - 1; last > 0 && raw[0] == raw[last] && strings.ContainsAny(raw[:1], `"'`) {
		return expandNpm(raw[1:last])
	}
	if comment := strings.IndexAny(raw, ";#"); comment >= 0 {
		raw = raw[:comment]
	}
	return expandNpm(strings.TrimSpace(raw))
}

var npmVariable = regexp.MustCompile(`\$\{[^${}?]+\??\}`)

func expandNpm(value string) string {
	return npmVariable.ReplaceAllStringFunc(value, func(reference string) string {
		found, set := os.LookupEnv(strings.Trim(reference, "${}?"))
		if set || strings.HasSuffix(reference, "?}") {
			return found
		}
		return reference
	})
}

// registry has no URL where npm's own default holds.
func (s npmSettings) registry() server.Registry {
	registry := server.Registry{URL: s["registry"], Scopes: map[string]string{}}
	for key, address := range s {
		if scope, ok := strings.CutSuffix(key, ":registry"); ok && strings.HasPrefix(scope, "@") && address != "" {
			registry.Scopes[scope] = address
		}
	}
	return registry
}

// tighten returns the earliest of a cutoff and the user's own limits, which --before would overrule.
func (s npmSettings) tighten(cutoff time.Time) time.Time {
	limits := []time.Time{cutoff}
	if before := (server.Recipe{Before: s["before"]}).Cutoff(); !before.IsZero() {
		limits = append(limits, before)
	}
	if age, err := time.ParseDuration(s["min-release-age"] + "h"); err == nil {
		limits = append(limits, time.Now().Add(-24*age)) // It is in days.
	}
	return slices.MinFunc(limits, time.Time.Compare)
}

// wantedRegistry lays a server's own places over the user's settings. A scope that was
// set since is followed, lest its private names be sought in public, unless the recipe names it.
func wantedRegistry(own, settings server.Registry, recipe server.Recipe) server.Registry {
	wanted := own.Over(settings)
	if own.URL == "" {
		return wanted
	}
	for name := range server.NpmDependencies(recipe) {
		if scope := server.NpmScope(name); wanted.Scopes[scope] != "" && own.Scopes[scope] == "" {
			wanted.Scopes[scope] = wanted.URL
		}
	}
	return wanted
}

// registryFlags overrule only the settings that differ, so that the others keep their logins.
func registryFlags(wanted, settings server.Registry) (flags []string) {
	if !server.SamePlace(wanted.URL, settings.URL) {
		flags = append(flags, "--registry="+wanted.URL)
	}
	for scope, address := range wanted.Scopes {
		if !server.SamePlace(address, settings.Scopes[scope]) {
			flags = append(flags, "--"+scope+":registry="+address)
		}
	}
	return flags
}
