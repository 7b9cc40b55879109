package clients

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mcpprep/mcpprep/internal/clients/internal/document"
)

// A switchedOff returns why a client doesn't start an entry that looks enabled, or nil.
type switchedOff func(e entry) error

// settings is one file in which a client may switch servers off.
type settings struct {
	path string
	doc  *document.Document
}

// readSettings takes a file that can't be read for an empty one, as the clients do.
func readSettings(path string) settings {
	data, _ := readFile(path)
	doc, err := document.Parse(document.JSON, data)
	if err != nil {
		doc, _ = document.Parse(document.JSON, nil)
	}
	return settings{path, doc}
}

func (s settings) decode(path document.Path, into any) {
	if data, err := s.doc.JSON(path); err == nil {
		_ = json.Unmarshal(data, into)
	}
}

func (s settings) names(path ...string) (names []string) {
	s.decode(path, &names)
	return names
}

func (s settings) disabledBy(field string) error {
	return fmt.Errorf("it is disabled by %s in %s", field, s.path)
}

// userSettings returns the client's user-level file, which c may be.
func (c *config) userSettings() settings {
	if c.Project == "" {
		return settings{c.Path, c.doc}
	}
	if files := c.client.files(""); len(files) > 0 {
		return readSettings(files[0].Path)
	}
	return readSettings("")
}

// claudeSwitches reads the lists that Claude Code keeps for each project. A user's
// entry counts as disabled if it is in any project, since the catalog would offer it there.
func claudeSwitches(c *config) switchedOff {
	type use struct{ project, name string }
	off := map[use]error{}
	user := c.userSettings()
	projects, _ := user.doc.Keys(document.Path{"projects"})
	for _, project := range projects {
		for _, name := range user.names("projects", project, "disabledMcpServers") {
			off[use{project, name}] = user.disabledBy("disabledMcpServers")
			off[use{"", name}] = user.disabledBy("the disabledMcpServers of " + project)
		}
	}
	if c.Project == "" {
		return func(e entry) error { return off[use{e.scope, e.name}] }
	}
	const rejected = "disabledMcpjsonServers"
	for _, name := range user.names("projects", c.Project, rejected) {
		off[use{c.Project, name}] = user.disabledBy(rejected)
	}
	for _, path := range []string{
		cmp.Or(resolvePlace("$CLAUDE_CONFIG_DIR/settings.json"), resolvePlace("~/.claude/settings.json")),
		filepath.Join(c.Project, ".claude/settings.json"), filepath.Join(c.Project, ".claude/settings.local.json"),
	} {
		file := readSettings(path)
		for _, name := range file.names(rejected) {
			off[use{c.Project, name}] = file.disabledBy(rejected)
		}
	}
	return func(e entry) error { return off[use{c.Project, e.name}] }
}

// geminiSwitches reads Gemini CLI's lists, in which letter case doesn't count, and Qwen Code's, which take patterns.
func geminiSwitches(c *config) switchedOff {
	user := c.userSettings()
	enablement := readSettings(filepath.Join(filepath.Dir(user.path), "mcp-server-enablement.json"))
	normal := func(name string) string { return strings.ToLower(strings.TrimSpace(name)) }
	return func(e entry) error {
		isIt := func(name string) bool {
			matches, _ := filepath.Match(name, e.name)
			return matches || normal(name) == normal(e.name)
		}
		for _, file := range []settings{{c.Path, c.doc}, user} {
			if slices.ContainsFunc(file.names("mcp", "excluded"), isIt) {
				return file.disabledBy("mcp.excluded")
			}
			if allowed := file.names("mcp", "allowed"); len(allowed) > 0 && !slices.ContainsFunc(allowed, isIt) {
				return file.disabledBy("mcp.allowed")
			}
		}
		var enabled *bool
		if enablement.decode(document.Path{normal(e.name), "enabled"}, &enabled); enabled != nil && !*enabled {
			return fmt.Errorf("it is disabled in %s", enablement.path)
		}
		return nil
	}
}
