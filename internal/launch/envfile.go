package launch

import (
	"maps"
	"slices"

	"github.com/mcpprep/mcpprep/internal/clients"
	"github.com/mcpprep/mcpprep/internal/server"
)

// aheadOfEnvironment returns the values that an exported variable doesn't overrule: those of an entry that was moved
// to the gateway, and those of an adopted entry's env file. Its client puts that after the entry's own variables alone.
func (l Launcher) aheadOfEnvironment(plan Plan, moved map[string]string, options Options) variables {
	definition, ahead := plan.Entry.Definition, variables{}
	// A client that starts the server has made the environment from the file already.
	if !options.Inherit && definition.EnvFile != "" && clients.WasAdopted(l.Home.Dir, plan.Entry) {
		filed, _ := l.readFiled(plan) // readVariables reports an error
		maps.Copy(ahead, filed)
		var entry clients.Supplied
		if definition.EnvClient != nil {
			entry, _ = supply(plan)
		}
		for _, name := range declared(definition) {
			if _, isFiled := filed[name]; isFiled && entry.Env[name] != "" {
				ahead[name] = entry.Env[name]
			} else {
				delete(ahead, name)
			}
		}
	}
	for name, value := range moved {
		if value != "" {
			ahead[name] = value
		}
	}
	return ahead
}

// passFiled has a container take the variables of an env_file. An adopted entry's file went to the engine alone.
func (l Launcher) passFiled(plan Plan, args []string, values variables) []string {
	definition := plan.Entry.Definition
	isImage := definition.Installation != nil && definition.Installation.Type == "oci" && len(args) > 0
	if !isImage || definition.EnvFile == "" || clients.WasAdopted(l.Home.Dir, plan.Entry) {
		return args
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(args, name) && !slices.Contains(server.EngineVariables, name) {
			args = slices.Insert(slices.Clone(args), len(args)-1, "--env", name) // The image comes last.
		}
	}
	return args
}
