package tree

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/secret"
)

// holdsSecrets reports whether a file is one in which people keep their logins.
func holdsSecrets(name string) bool {
	base := filepath.Base(name)
	isHidden := func(dir string) bool { return strings.HasPrefix(filepath.Base(dir), ".") }
	inHidden := isHidden(filepath.Dir(name))
	switch {
	case base == ".npmrc":
		return contains(name, "_auth") || contains(name, "_password")
	case strings.HasSuffix(base, ".mcpprep-backup"), strings.HasSuffix(base, ".mcpprep-aside"):
		return true
	case strings.HasPrefix(base, ".env."):
		return !slices.Contains([]string{".example", ".sample", ".template"}, filepath.Ext(base))
	case base == ".yarnrc.yml", base == "bunfig.toml":
		return spellsSecret(smallFile(name))
	case slices.Contains([]string{".mcp.json", "mcporter.json", "opencode.json", "opencode.jsonc", "kilo.json", "kilo.jsonc", "mcp_registry.jsonl"}, base),
		base == "mcp.json" && isHidden(filepath.Dir(filepath.Dir(name))),
		inHidden && slices.Contains([]string{"mcp.json", "mcp_config.json", "mcp_config.local.json", "settings.json", "settings.local.json", "config.toml"}, base):
		// A client's file, whose lists are command lines.
		content := smallFile(name)
		words := strings.FieldsFunc(content, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"',[]", r) })
		return spellsSecret(content) || strings.Join(secret.InArguments(words), "") != ""
	}
	return slices.Contains([]string{".env", ".envrc", ".netrc", ".pypirc", ".git-credentials"}, base)
}

func spellsSecret(content string) bool {
	return secret.InText(strings.ReplaceAll(content, " = ", "=")) ||
		slices.ContainsFunc(secret.URLPasswords(content), func(password string) bool { return !strings.ContainsAny(password[:1], "${") })
}
