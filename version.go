package mcpprep

import "runtime/debug"

// version is set by the linker in a release build.
var version string

// Version says which build of mcpprep this is.
func Version() string {
	if version != "" {
		return version
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(build.Deps, &build.Main) {
			if module.Path == "github.com/mcpprep/mcpprep" && module.Version != "" {
				return module.Version
			}
		}
	}
	return "(devel)"
}
