package lockfile

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Own returns the env_file, env_from commands and env settings that a person gave a project's server on
// this machine. One that entered its history with a sync, or that they have locked since, is the lock file's.
func Own(ctx context.Context, l launch.Launcher, entry server.Entry) (own server.Definition) {
	current := entry.Definition
	if entry.Scope == "" || !hasVariables(current) {
		return own
	}
	history, _ := l.Catalog.History(ctx, entry.Scope, entry.Name)
	tracked, _ := l.Catalog.Tracked(ctx, entry.Scope, entry.Name)
	setHere := func(has func(server.Definition) bool) (byPerson bool) {
		for _, row := range history {
			if !has(row.Definition) {
				break
			}
			if row.Revision == tracked.Tracking.Locked {
				return false
			}
			byPerson = row.Cause != server.CauseSync
		}
		return byPerson
	}
	if current.EnvFile != "" && setHere(func(d server.Definition) bool { return d.EnvFile == current.EnvFile }) {
		own.EnvFile = current.EnvFile
	}
	own.EnvFrom, own.Env = map[string]server.Argv{}, map[string]string{}
	for name, command := range current.EnvFrom {
		if setHere(func(d server.Definition) bool { return slices.Equal(d.EnvFrom[name], command) }) {
			own.EnvFrom[name] = command
		}
	}
	// Whoever never synced the server is its author, and their settings are meant for the file.
	if !slices.ContainsFunc(history, func(row server.Entry) bool { return row.Cause == server.CauseSync }) {
		return own
	}
	for name, value := range current.Env {
		if setHere(func(d server.Definition) bool { was, isSet := d.Env[name]; return isSet && was == value }) {
			own.Env[name] = value
		}
	}
	return own
}

func hasVariables(d server.Definition) bool { return d.EnvFile != "" || len(d.EnvFrom)+len(d.Env) > 0 }

// WithOwn lets a locked server keep what the person at this machine gave it.
func WithOwn(locked, own server.Definition) server.Definition {
	locked = locked.Normalize() // a copy
	locked.EnvFile = cmp.Or(own.EnvFile, locked.EnvFile)
	for name := range own.EnvFrom {
		locked.EnvFrom = withKeyOf(locked.EnvFrom, own.EnvFrom, name)
	}
	for name := range own.Env {
		takeVariable(&locked, own, name)
	}
	return locked
}

// withoutOwn puts what the file has in place of a person's own.
func withoutOwn(definition, own, locked server.Definition) server.Definition {
	definition = definition.Normalize() // a copy
	if own.EnvFile != "" {
		definition.EnvFile = locked.EnvFile
	}
	for name := range own.EnvFrom {
		definition.EnvFrom = withKeyOf(definition.EnvFrom, locked.EnvFrom, name)
	}
	for name := range own.Env {
		takeVariable(&definition, locked, name)
	}
	return definition
}

// takeVariable makes d say of a variable what another definition says.
func takeVariable(d *server.Definition, from server.Definition, name string) {
	listedAsIn := func(names, others []string) []string {
		if slices.Contains(others, name) {
			return server.SortedSet(append(names, name))
		}
		return slices.DeleteFunc(names, func(listed string) bool { return listed == name })
	}
	d.EnvVars, d.OptionalEnvVars = listedAsIn(d.EnvVars, from.EnvVars), listedAsIn(d.OptionalEnvVars, from.OptionalEnvVars)
	d.Env, d.EnvFrom = withKeyOf(d.Env, from.Env, name), withKeyOf(d.EnvFrom, from.EnvFrom, name)
}

// withKeyOf returns m with another map's value for a key, or without the key if that has none.
func withKeyOf[V any](m, from map[string]V, key string) map[string]V {
	merged := map[string]V{}
	maps.Copy(merged, m)
	delete(merged, key)
	if value, found := from[key]; found {
		merged[key] = value
	}
	return merged
}
