package formats

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpprep/mcpprep/internal/server"
)

// bundleManifest covers DXT and MCPB 0.1 to 0.4.
type bundleManifest struct {
	Name, Version, Description scalar
	Server                     struct {
		Type, EntryPoint string
		MCPConfig        struct {
			bundleCommand
			PlatformOverrides map[string]bundleCommand
		}
	}
	UserConfig    map[string]bundleSetting
	Compatibility struct{ Platforms []string }
}

type bundleCommand struct {
	Command string
	Args    []scalar
	Env     map[string]scalar
}

type bundleSetting struct {
	Default                       scalars
	Required, Sensitive, Multiple bool
}

// scalars is one value or a list of them.
type scalars []scalar

func (s *scalars) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() == '[' {
		return json.Unmarshal(data, (*[]scalar)(s))
	}
	*s = make(scalars, 1)
	return (*s)[0].UnmarshalJSON(data)
}

const userConfig = "user_config."

// bundle builds the definition of one manifest.
type bundle struct {
	Server
	settings map[string]bundleSetting
}

func readBundleManifest(tree Tree, file string, data []byte) ([]Server, error) {
	// Web apps and browser extensions have a manifest.json too.
	var signs struct{ ManifestVersion, DXTVersion, Server jsontext.Value }
	if err := decodeObject(file, data, &signs); err != nil || signs.Server.Kind() != '{' || signs.ManifestVersion == nil && signs.DXTVersion == nil {
		return nil, err
	}
	var manifest bundleManifest
	if err := decodeObject(file, data, &manifest); err != nil {
		return nil, err
	}
	if manifest.Name == "" {
		return nil, fmt.Errorf("%s has no name", file)
	}
	b := bundle{settings: manifest.UserConfig}
	b.Name, b.Version, b.Description = string(manifest.Name), string(manifest.Version), string(manifest.Description)
	b.Definition.Installation = &server.Recipe{Type: "mcpb", Package: b.Name, Version: b.Version, Source: tree.Digest, Path: recipePath(file)}
	b.Definition.Cwd = "${installation}"
	b.checkRunnable(tree, path.Dir(file), manifest)

	command := manifest.Server.MCPConfig.bundleCommand
	override := manifest.Server.MCPConfig.PlatformOverrides[runtime.GOOS]
	b.Command = cmp.Or(override.Command, command.Command)
	if override.Args != nil {
		command.Args = override.Args
	}
	if override.Env != nil {
		command.Env = override.Env
	}
	b.addArguments(command.Args)
	for _, name := range slices.Sorted(maps.Keys(command.Env)) {
		b.addVariable(name, string(command.Env[name]))
	}
	return []Server{b.Server}, nil
}

// BundleEntry returns the file in a tree that an mcpb recipe starts.
func BundleEntry(tree Tree, recipe server.Recipe) string {
	var manifest bundleManifest
	file := path.Join(recipe.Path, "manifest.json")
	if data, err := tree.read(file); err != nil || decodeObject(file, data, &manifest) != nil {
		return ""
	}
	return path.Join(recipe.Path, manifest.Server.EntryPoint)
}

func (b *bundle) checkRunnable(tree Tree, dir string, manifest bundleManifest) {
	server, platforms := manifest.Server, manifest.Compatibility.Platforms
	const useBundle = "use the packed .mcpb file"
	switch {
	case len(platforms) > 0 && !slices.Contains(platforms, runtime.GOOS):
		b.refuse("the bundle is for %s only", strings.Join(platforms, " and "))
	case !slices.Contains([]string{"node", "python", "binary", "uv"}, server.Type):
		b.refuse("mcpprep doesn't run bundles of type %q", server.Type)
	case tree.Packed:
	case tree.Digest == "" || !tree.has(dir, server.EntryPoint):
		b.refuse("the manifest comes without its %s; %s", cmp.Or(server.EntryPoint, "files"), useBundle)
	case server.Type == "node" && lacksNodeModules(tree, dir):
		b.refuse("the manifest comes without its node_modules; %s", useBundle)
	}
}

// addArguments keeps the arguments from the first setting on. Those before it
// start the server, and belong to the installation.
func (b *bundle) addArguments(arguments []scalar) {
	first := slices.IndexFunc(arguments, func(argument scalar) bool { return strings.Contains(string(argument), "${"+userConfig) })
	if first < 0 {
		return
	}
	for _, argument := range arguments[first:] {
		key, declared, isWhole := b.wholeSetting(string(argument))
		if !isWhole || !declared.Multiple || declared.Sensitive {
			b.Definition.Args = append(b.Definition.Args, b.fill(string(argument)))
			continue
		}
		// One variable can't become several arguments.
		for _, value := range declared.Default {
			b.Definition.Args = append(b.Definition.Args, substitute(string(value), "${", b.place))
		}
		b.note("the setting %s has no variable: its values are the arguments after --", key)
	}
}

func (b *bundle) addVariable(name, value string) {
	if _, declared, isWhole := b.wholeSetting(value); isWhole {
		b.setEnv(name, b.setting(declared))
	} else if strings.Contains(value, "${") {
		b.putEnv(name, b.fill(value))
	} else {
		b.setEnv(name, setting{fallback: value})
	}
}

// wholeSetting finds the setting that text consists of.
func (b *bundle) wholeSetting(text string) (key string, declared bundleSetting, ok bool) {
	key = strings.TrimSuffix(strings.TrimPrefix(text, "${"+userConfig), "}")
	declared, ok = b.settings[key]
	return key, declared, ok && text == "${"+userConfig+key+"}"
}

func (b *bundle) setting(declared bundleSetting) setting {
	values := make([]string, len(declared.Default))
	for i, value := range declared.Default {
		values[i] = substitute(string(value), "${", b.place)
	}
	return setting{fallback: strings.Join(values, ","), required: declared.Required, secret: declared.Sensitive}
}

func (b *bundle) fill(text string) string {
	return substitute(text, "${", func(id string) (string, bool) {
		key, isSetting := strings.CutPrefix(id, userConfig)
		if declared, known := b.settings[key]; isSetting && known {
			return b.reference(key, b.setting(declared)), true
		}
		return b.place(id)
	})
}

// place fills in the variables that a manifest has for places on the user's machine.
func (b *bundle) place(id string) (string, bool) {
	switch id {
	case "__dirname":
		return "${installation}", true
	case "pathSeparator", "/":
		return "/", true
	}
	folder, known := map[string]string{"HOME": "", "DESKTOP": "/Desktop", "DOCUMENTS": "/Documents", "DOWNLOADS": "/Downloads"}[id]
	if known {
		b.declare("HOME", false)
	}
	return "${HOME}" + folder, known
}
