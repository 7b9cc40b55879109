package sources

import (
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Floats reports whether a spec leaves it to the network which version it means.
// A name that was prepared from such a source keeps its version until it is updated.
func (s Spec) Floats() bool {
	return s.Kind != Local && s.Version == "" && s.Ref == "" && s.page == "" && s.digest == ""
}

// SameSource reports whether two specs differ at most in their version or ref.
func (s Spec) SameSource(other Spec) bool {
	return s.Package == other.Package && s.Location == other.Location && s.Path == other.Path && s.page == other.page &&
		(s.Kind == other.Kind || s.Location != "")
}

// Follow is Resolve for a server that is in the catalog: of several candidates,
// it takes the one that the definition was made from.
func (f Finder) Follow(ctx context.Context, spec Spec, current server.Definition) (Candidate, error) {
	discovery, err := f.Discover(ctx, spec)
	if err != nil {
		return Candidate{}, err
	}
	matches := filter(discovery.Candidates, func(c Candidate) bool { return c.Continues(current) })
	if len(matches) > 1 && current.Installation != nil {
		matches = filter(matches, func(c Candidate) bool {
			recipe := c.Definition.Installation
			return recipe.Path == current.Installation.Path && recipe.Bin == current.Installation.Bin
		})
	}
	id := ""
	if len(matches) == 1 {
		id = matches[0].ID
	}
	return f.take(ctx, discovery, id, "prepare", spec.String())
}

// Continues reports whether the candidate is a version of the server that a definition starts.
func (c Candidate) Continues(current server.Definition) bool {
	ours, theirs := c.Definition.Installation, current.Installation
	if ours == nil || theirs == nil {
		return ours == theirs && c.Definition.URL == current.URL
	}
	// A bundle's own name shows only once it has been fetched.
	return ours.Type == theirs.Type && (ours.Package == theirs.Package || c.Download != "")
}

// Over returns current moved to the candidate's version. All that the user may
// have set stays, and variables that are new to the definition are added.
func (c Candidate) Over(current server.Definition) server.Definition {
	moved, offered := current.Normalize(), c.Definition
	recipe, next := moved.Installation, offered.Installation
	if recipe == nil || next == nil || recipe.Version == next.Version && recipe.Source == next.Source && recipe.Path == next.Path {
		return moved
	}
	recipe.Version, recipe.Source, recipe.Path = next.Version, next.Source, next.Path
	recipe.Bin, recipe.Lock, recipe.Before = cmp.Or(next.Bin, recipe.Bin), "", ""
	if moved.Confine != nil {
		return moved.Normalize() // an argument, a setting or a variable would be a grant
	}
	if len(moved.Args) == 0 {
		moved.Args = offered.Args
	}
	known := slices.Concat(current.EnvVars, current.OptionalEnvVars, slices.Collect(maps.Keys(current.Env)), slices.Collect(maps.Keys(current.EnvFrom)))
	isKnown := func(name string) bool { return slices.Contains(known, name) }
	moved.EnvVars = append(moved.EnvVars, slices.DeleteFunc(slices.Clone(offered.EnvVars), isKnown)...)
	moved.OptionalEnvVars = append(moved.OptionalEnvVars, slices.DeleteFunc(slices.Clone(offered.OptionalEnvVars), isKnown)...)
	moved.Env = map[string]string{}
	maps.Copy(moved.Env, offered.Env)
	maps.DeleteFunc(moved.Env, func(name, _ string) bool { return isKnown(name) })
	maps.Copy(moved.Env, current.Env)
	return moved.Normalize()
}

// Edited reports whether a spec names a directory that no longer holds what was
// captured under a digest. It retains nothing. A directory that is gone has no edit to take.
func (f Finder) Edited(ctx context.Context, spec Spec, captured string) bool {
	dir, isDirectory := spec.directory()
	if !isDirectory {
		return false
	}
	// One that can't be captured any more has changed too, and capturing it says how.
	files, err := f.listDirectory(ctx, dir)
	if err != nil {
		return true
	}
	now, err := hashTree(ctx, files, io.Discard)
	return err != nil || now != captured
}

// A capture's digest covers its files alone, so the commit is noted in a file beside it.
const commitSuffix = ".commit"

func (c capture) noteCommit() error {
	return atomicfile.Write(c.archive+commitSuffix, []byte(c.source.Commit), 0o644)
}

// Commit returns the commit that a capture was last taken from, or "" if this home knows of none.
func (f Finder) Commit(sum string) string {
	artifact, err := f.Store.Artifact(sum)
	if err != nil {
		return ""
	}
	commit, _ := os.ReadFile(artifact.Path + commitSuffix)
	return string(commit)
}

// AtCommit returns a repository's spec with a commit in place of its ref.
func (s Spec) AtCommit(commit string) Spec {
	s.Kind, s.Ref, s.page = Git, commit, ""
	return s
}
