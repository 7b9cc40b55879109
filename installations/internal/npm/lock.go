package npm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/tool"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
)

// packageLock is a package-lock.json. Its entries are npm's to define, so they pass through whole.
type packageLock struct {
	Name            string                    `json:"name,omitempty"`
	LockfileVersion int                       `json:"lockfileVersion"`
	Packages        map[string]map[string]any `json:"packages"`
}

func readPackageLock(file string) (lock packageLock, err error) {
	data, err := text.ReadFile(file, build.MaxLock)
	if err != nil {
		return lock, err
	}
	if err := json.Unmarshal(data, &lock); err != nil {
		return lock, fmt.Errorf("reading %s: %w", file, err)
	}
	return lock, nil
}

// portableLock returns a lock without what differs between mirrors or over
// time. Only dependencies on a repository or tarball keep an address.
func portableLock(file string) ([]byte, error) {
	lock, err := readPackageLock(file)
	if err != nil {
		return nil, err
	}
	for _, entry := range lock.Packages {
		delete(entry, "deprecated")
		delete(entry, "funding")
		delete(entry, "license")
		resolved, _ := entry["resolved"].(string)
		if address, err := url.Parse(resolved); err == nil && address.User != nil && !strings.Contains(address.Scheme, "ssh") {
			address.User = nil
			entry["resolved"] = address.String()
		}
	}
	return rawjson.Indented(lock)
}

func parseGivenLock(data []byte, recipe server.Recipe) (lock packageLock, err error) {
	if json.Unmarshal(data, &lock) != nil || lock.Packages["node_modules/"+recipe.Package]["version"] != recipe.Version {
		return lock, build.InvalidLock(recipe)
	}
	return lock, nil
}

func (l packageLock) hasOptional() bool {
	for _, entry := range l.Packages {
		if entry["optional"] == true {
			return true
		}
	}
	return false
}

// packageName returns the package behind a lock's entry, which may stand under an alias.
func packageName(location string, entry map[string]any) string {
	if name, ok := entry["name"].(string); ok {
		return name
	}
	parts := strings.Split(location, "node_modules/")
	return parts[len(parts)-1]
}

// placeholderHost stands for whichever registry the user has set.
const placeholderHost = "registry.invalid"

// restore installs the recipe's lock, which names no registry.
func (n Package) restore(ctx context.Context, b *build.Build) error {
	given, err := b.GivenLock()
	if err != nil {
		return err
	}
	lock, err := parseGivenLock(given, b.Recipe)
	if err != nil {
		return err
	}
	npm, err := n.project(b)
	if err != nil {
		return err
	}
	file := filepath.Join(b.Dir, "package-lock.json")
	// npm drops an optional package that it can't fetch without a word, so a wrong guess would go unnoticed.
	if !lock.hasOptional() {
		err := installByAddress(ctx, npm, lock, file)
		if !tool.Refused(err) || tool.Said(err, "command failed") {
			return errors.Join(explain(err, "install", b.Recipe), os.WriteFile(file, given, 0o644))
		}
	}
	if err := os.WriteFile(file, given, 0o644); err != nil {
		return err
	}
	return npmCI(ctx, npm, b.Recipe)
}

// installByAddress gives each package the address that most registries use. npm then takes it from its
// cache by digest, or downloads it at once. Without an address it first asks for the package's whole listing:
// on an empty cache, the memory server's 99 packages take 198 requests instead of 99, and 1.3 times the CPU time.
func installByAddress(ctx context.Context, npm tool.Tool, lock packageLock, file string) error {
	registries, err := scopeRegistries(ctx, npm, lock.scopes())
	if err != nil {
		return err
	}
	if err := os.WriteFile(file, lock.addressed(registries), 0o644); err != nil {
		return err
	}
	return npm.Run(ctx, "ci", "--package-lock-only=false", "--prefer-offline=true", "--prefer-online=false", "--replace-registry-host="+placeholderHost)
}

// scopeRegistries returns the scopes that have a registry of their own, whose packages no other may be asked for.
func scopeRegistries(ctx context.Context, npm tool.Tool, scopes []string) (map[string]string, error) {
	if len(scopes) == 0 {
		return nil, nil
	}
	args := []string{"config", "get", "--json=false", "global"} // Of a single key, npm prints the value alone.
	for _, scope := range scopes {
		args = append(args, scope+":registry")
	}
	answer, err := npm.Ask(ctx, args...)
	registries := map[string]string{}
	for line := range strings.Lines(string(answer)) {
		scope, value, _ := strings.Cut(strings.TrimSpace(line), ":registry=")
		if address, err := url.Parse(value); err == nil && address.Host != "" {
			address.User = nil
			registries[scope] = strings.TrimSuffix(address.String(), "/")
		}
	}
	return registries, err
}

func (l packageLock) scopes() []string {
	var scopes []string
	for location, entry := range l.Packages {
		if scope := server.NpmScope(packageName(location, entry)); scope != "" {
			scopes = append(scopes, scope)
		}
	}
	return server.SortedSet(scopes)
}

// addressed leaves alone a package that has an address, or no digest to check a guess against.
func (l packageLock) addressed(scopeRegistries map[string]string) []byte {
	for location, entry := range l.Packages {
		if entry["resolved"] == nil && entry["integrity"] != nil {
			name := packageName(location, entry)
			scope, _, _ := strings.Cut(name, "/")
			registry := cmp.Or(scopeRegistries[scope], "https://"+placeholderHost)
			entry["resolved"] = fmt.Sprintf("%s/%s/-/%s-%v.tgz", registry, name, path.Base(name), entry["version"])
		}
	}
	data, _ := json.Marshal(l) // It holds only decoded JSON.
	return data
}
