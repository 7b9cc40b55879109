package launch

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/indexes"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Line is a command line with its placeholders filled in, or a remote server's address.
type Line struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
	// Env holds the settings to add to the environment.
	Env map[string]string `json:"env"`
	// EnvVars names the variables to pass on, the optional ones too.
	EnvVars []string          `json:"env_vars"`
	Cwd     string            `json:"cwd"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`

	lookup lookup
}

type lookup = func(name string) (string, bool)

// places are the directories behind mcpprep's own placeholders.
type places struct {
	data, project, index, installation string
}

func (l Launcher) places(plan Plan) places {
	p := places{data: l.DataDir(plan.Entry), project: plan.Project}
	if plan.Manifest.Generation != "" {
		p.installation = l.Store.Dir(plan.Manifest.Generation)
	}
	if plan.Manifest.Index != nil {
		p.index = l.Store.Dir(plan.Manifest.Index.Generation)
	}
	return p
}

func (p places) lookup(name string) (string, bool) {
	dir := map[string]string{
		server.DataPlaceholder: p.data, server.ProjectPlaceholder: p.project,
		server.IndexPlaceholder: p.index, server.InstallationPlaceholder: p.installation,
	}[name]
	return dir, dir != ""
}

// Describe returns the plan's command line without reading any secret: a
// variable that has, or may get, a value stays as ${NAME}.
func (l Launcher) Describe(plan Plan) (Line, error) {
	definition := plan.Entry.Definition
	readLater := definition.EnvFile != "" || definition.EnvClient != nil
	references := variables{}
	for _, name := range declared(definition) {
		required := !slices.Contains(definition.OptionalEnvVars, name)
		if required || readLater || os.Getenv(name) != "" {
			references[name] = "${" + name + "}"
		}
	}
	return l.compose(plan, l.places(plan), os.Environ(), references, Options{})
}

// compose fills in a definition for a server that would otherwise get env.
func (l Launcher) compose(plan Plan, places places, env []string, values variables, options Options) (Line, error) {
	definition, entry := plan.Entry.Definition, plan.Manifest.Entry
	if options.Scratch || !overridden(definition, env) {
		definition = definition.WithGraphPath()
	}
	line := Line{Args: []string{}, Env: map[string]string{}, EnvVars: append([]string{}, declared(definition)...)}
	given := func(name string) (string, bool) {
		if dir, ok := places.lookup(name); ok {
			return dir, true
		}
		return values[name], slices.Contains(line.EnvVars, name)
	}
	located := strings.NewReplacer(manifest.InstallationDir, places.installation).Replace
	for name, value := range entry.Env {
		line.Env[name] = located(value)
	}
	filler := filler{lookup: given}
	maps.Copy(line.Env, filler.table(definition.Env))
	line.lookup = func(name string) (string, bool) {
		if _, isSetting := definition.Env[name]; isSetting {
			return line.Env[name], true
		}
		return given(name)
	}
	filler.lookup = line.lookup
	if definition.IsRemote() {
		line.URL, line.Headers = filler.text(definition.URL), filler.table(definition.Headers)
		return line, filler.err
	}

	line.Command, line.Cwd = located(entry.Command), filler.text(definition.Cwd)
	if line.Command == "" {
		line.Command = filler.text(definition.Command)
	}
	line.Args = append(line.Args, each(l.passFiled(plan, entry.Args, values), located)...)
	if options.Building == "" || definition.Kind != server.Indexed {
		line.Args = append(line.Args, each(definition.Args, filler.text)...)
	}
	if definition.IsIndexed() {
		line.Cwd = cmp.Or(line.Cwd, plan.Project)
	}
	if index := plan.Manifest.Index; index != nil && options.Building == "" {
		line.Args = append(line.Args, indexes.ServeArgs(definition, index.Settings, places.index, l.Store.Home())...)
	}
	l.addRuntime(&line, plan, env, each(entry.PathDirs, located))
	return line, filler.err
}

// addRuntime puts the recorded runtime first on PATH, and lets Node (from 22.1) reuse what it compiled during the probe.
func (l Launcher) addRuntime(line *Line, plan Plan, env, pathDirs []string) {
	if len(pathDirs) > 0 {
		path := []string{"PATH=" + cmp.Or(line.Env["PATH"], process.Getenv(env, "PATH"))}
		line.Env["PATH"] = process.Getenv(process.PrependPath(path, pathDirs...), "PATH")
	}
	const cache = "NODE_COMPILE_CACHE"
	if plan.Manifest.Runtime.Name == "node" && line.Env[cache] == "" && process.Getenv(env, cache) == "" {
		line.Env[cache] = l.Store.CacheDir(plan.Manifest.Generation)
	}
}

// declared returns the names whose values are read at launch.
func declared(definition server.Definition) []string {
	return server.SortedSet(slices.Concat(definition.EnvVars, definition.OptionalEnvVars, slices.Collect(maps.Keys(definition.EnvFrom))))
}

// VariableNames returns every name that a definition gives its server.
func VariableNames(definition server.Definition) []string {
	return server.SortedSet(slices.AppendSeq(declared(definition), maps.Keys(definition.Env)))
}

// filler expands many texts and keeps the first error.
type filler struct {
	lookup lookup
	err    error
}

func (f *filler) text(template string) string {
	filled, err := server.Expand(template, f.lookup)
	f.err = cmp.Or(f.err, err)
	return filled
}

func (f *filler) table(templates map[string]string) map[string]string {
	filled := make(map[string]string, len(templates))
	for name, template := range templates {
		filled[name] = f.text(template)
	}
	return filled
}

func each(texts []string, change func(string) string) []string {
	changed := make([]string, len(texts))
	for i, text := range texts {
		changed[i] = change(text)
	}
	return changed
}
