package confine

import (
	"maps"
	"slices"

	"github.com/mcpprep/mcpprep/internal/base/disk"
)

// Shield returns the policy that keeps a child from changing some directories, given a copy of each.
// Where the system allows it, their paths lead to the copies. Elsewhere they are frozen.
func Shield(copies map[string]string) Policy {
	if canMount() {
		return Policy{Instead: copies}
	}
	return Policy{Frozen: slices.Sorted(maps.Keys(copies))}
}

func allWithoutLinks(paths []string) []string {
	paths = slices.Clone(paths)
	for i, path := range paths {
		paths[i] = disk.Real(path)
	}
	return paths
}
