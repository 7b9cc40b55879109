package clients

import (
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/clients/internal/document"
)

// A client is a program that starts MCP servers from a config file.
type client struct {
	id string
	// user and project list where its files may be; a new one is created at the
	// first. ~ is the user's home, $APP the platform's config directory and $XDG
	// that of the XDG convention.
	user, project []string
	// moved replaces user with the places of the first variable that is set. $LMSTUDIO is set by that client's own rules.
	moved []string
	// renamed goes before user once its directory exists: the client has taken a new name.
	renamed string

	syntax document.Syntax
	// inYAML changes the row for those of the client's files that are YAML.
	inYAML func(*client)
	// key holds the entries. Without one, they stand at the top level.
	key string
	// otherKeys may stand in its place. Dots lead down.
	otherKeys []string
	// listed entries stand in a list, and nameField entries repeat their key. Both have a field called name.
	listed, nameField bool
	// keyOptional files may leave the key out.
	keyOptional bool
	// newerKey holds further entries within key, and new ones if it is there.
	newerKey string
	// localScopes holds further entries, by project directory, in the user's file.
	localScopes string

	// keys are the other fields that an adopted entry may have.
	keys keys
	// nests says that an entry may keep what it starts in an object called transport.
	nests bool
	// switches reads where else the client disables entries.
	switches func(*config) switchedOff

	// stdioType is the type field of a local entry, where one is expected.
	stdioType string
	// commandList entries give the program and its arguments as one list.
	commandList bool
	// command, env and headers rename those fields.
	command, env, headers string
	// extra fields are required in every entry.
	extra document.Object
	// remote is how the client spells a remote server.
	remote    remoteFields
	variables variables
	reserved  string
	// fillsTilde clients read ~ as the user's home. For appendsPath ones, an entry's PATH comes after their own.
	fillsTilde, appendsPath bool

	// registry files list servers, one a line, and are only read.
	registry bool
	// keepsRemotes is for a client of which some releases start no local server.
	keepsRemotes bool
}

// remoteFields are the URL's field, the types of the two transports, and the type
// of an entry that names none, where the client doesn't find that out.
// Some clients have a sseURL field of its own, or a typeKey that isn't called type.
type remoteFields struct{ url, http, sse, untyped, sseURL, typeKey string }

func table() []client {
	const store = "$APP/Code/User/globalStorage/"
	typed, untyped := remoteFields{url: "url", http: "http", sse: "sse"}, remoteFields{url: "url"}
	return []client{
		{id: "amazon-q", user: []string{"~/.aws/amazonq/mcp.json"}, project: []string{".amazonq/mcp.json"},
			key: "mcpServers", remote: remoteFields{url: "url", http: "http", sse: "http"}, variables: editorVariables},
		{id: "claude-code", user: []string{"~/.claude.json"}, moved: []string{"$CLAUDE_CONFIG_DIR/.claude.json"}, project: []string{".mcp.json"},
			key: "mcpServers", keyOptional: true, localScopes: "projects", stdioType: "stdio", remote: typed, variables: shellVariables, reserved: "workspace",
			switches: claudeSwitches, keys: keys{shared: "alwaysLoad", remote: "transport", unread: "cwd"}},
		{id: "claude-desktop", user: []string{"$APP/Claude/claude_desktop_config.json"},
			key:  "mcpServers",
			keys: keys{unread: "cwd"}},
		{id: "cline", user: []string{"~/.cline/data/settings/cline_mcp_settings.json", store + "saoudrizwan.claude-dev/settings/cline_mcp_settings.json"},
			moved: []string{"$CLINE_MCP_SETTINGS_PATH", "$CLINE_DATA_DIR/settings/cline_mcp_settings.json", "$CLINE_DIR/data/settings/cline_mcp_settings.json"},
			key:   "mcpServers", remote: remoteFields{url: "url", http: "streamableHttp", sse: "sse", untyped: "sse"}, variables: editorVariables,
			nests: true, keys: keys{shared: "metadata", local: "cwd"}},
		{id: "codex", user: []string{"~/.codex/config.toml"}, moved: []string{"$CODEX_HOME/config.toml"}, project: []string{".codex/config.toml"},
			syntax: document.TOML, key: "mcp_servers", headers: "http_headers", remote: untyped, variables: variables{list: "env_vars"},
			keys: keys{
				shared: "required startup_readiness startup_timeout_sec startup_timeout_ms tool_timeout_sec supports_parallel_tool_calls " +
					`default_tools_approval_mode enabled_tools disabled_tools omit_tools_from tool_input_schema_max_bytes environment_id="local"`,
				local: "cwd env_vars", remote: "bearer_token_env_var"}},
		// A config.yaml is never created, since it would hide the config.json of Continue's older releases.
		{id: "continue", user: []string{"~/.continue/mcpServers/mcp.json", "~/.continue/config.yaml"}, project: []string{".continue/mcpServers/mcp.json"},
			moved: []string{"$CONTINUE_GLOBAL_DIR/mcpServers/mcp.json", "$CONTINUE_GLOBAL_DIR/config.yaml"},
			key:   "mcpServers", remote: typed, inYAML: func(c *client) {
				c.listed, c.headers, c.remote.http, c.variables = true, "requestOptions.headers", "streamable-http", variables{form: "${{ secrets.%s }}"}
				c.keys = keys{shared: "serverName faviconUrl connectionTimeout", local: "cwd"}
			}},
		{id: "copilot-cli", user: []string{"~/.copilot/mcp-config.json"}, moved: []string{"$COPILOT_HOME/mcp-config.json"}, project: []string{".github/mcp.json"},
			key: "mcpServers", keyOptional: true, stdioType: "local", extra: document.Object{{Key: "tools", Value: document.List{"*"}}}, remote: typed, variables: bareShellVariables,
			keys: keys{local: "cwd"}},
		{id: "cursor", user: []string{"~/.cursor/mcp.json"}, project: []string{".cursor/mcp.json"},
			key: "mcpServers", stdioType: "stdio", remote: untyped, variables: editorVariables,
			keys: keys{local: "cwd envFile", remote: "transport"}},
		{id: "droid", user: []string{"~/.factory/mcp.json"}, project: []string{".factory/mcp.json"},
			key: "mcpServers", stdioType: "stdio", remote: typed, variables: shellVariables,
			keys: keys{shared: "enabledTools timeoutMs"}},
		{id: "gemini", user: []string{"~/.gemini/settings.json"}, moved: []string{"$GEMINI_CLI_HOME/.gemini/settings.json"}, project: []string{".gemini/settings.json"},
			key: "mcpServers", remote: typed, variables: bareShellVariables,
			switches: geminiSwitches, keys: keys{shared: "includeTools excludeTools", local: "cwd"}},
		// Goose fails on a name in env_keys that has no value, so connect adds none.
		{id: "goose", user: []string{"$XDG/goose/config.yaml"}, moved: []string{"$GOOSE_PATH_ROOT/config/config.yaml"},
			syntax: document.YAML, key: "extensions", nameField: true, stdioType: "stdio", command: "cmd", env: "envs", variables: variables{inherited: true},
			extra: document.Object{textField("description", ""), {Key: "enabled", Value: document.Bool(true)}}, remote: remoteFields{url: "uri", http: "streamable_http", sse: "sse"},
			keys: keys{shared: "bundled available_tools display_name", local: "cwd env_keys", remote: "envs={} env_keys=[] socket=null"}},
		{id: "kilo", user: []string{"$XDG/kilo/kilo.jsonc", "$XDG/kilo/kilo.json"}, project: []string{"kilo.jsonc", "kilo.json", ".kilo/kilo.jsonc", ".kilo/kilo.json"},
			key: "mcp", stdioType: "local", commandList: true, env: "environment", remote: remoteFields{url: "url", http: "remote", sse: "remote"}, variables: variables{form: "{env:%s}", optional: "{env:%s}", userOnly: true}},
		{id: "kimi", user: []string{"~/.kimi-code/mcp.json"}, moved: []string{"$KIMI_CODE_HOME/mcp.json"}, project: []string{".kimi-code/mcp.json"},
			key: "mcpServers", remote: remoteFields{url: "url", sse: "sse", untyped: "http", typeKey: "transport"},
			keys: keys{shared: "enabledTools startupTimeoutMs toolTimeoutMs", local: "cwd"}},
		{id: "kiro", user: []string{"~/.kiro/settings/mcp.json"}, project: []string{".kiro/settings/mcp.json"},
			key: "mcpServers", remote: untyped, variables: variables{form: "${%s}"}},
		{id: "lemonclaw", project: []string{".lemonclaw/mcp.json"},
			extra: document.Object{{Key: "transport", Value: document.String("stdio")}}, remote: untyped, keepsRemotes: true,
			keys: keys{shared: "auto_connect", remote: "transport"}},
		{id: "lingtai", project: []string{"mcp_registry.jsonl"},
			registry: true},
		{id: "lm-studio", user: []string{"~/.lmstudio/mcp.json"}, moved: []string{"$LMSTUDIO/mcp.json"},
			key: "mcpServers", remote: untyped},
		{id: "mcporter", user: []string{"~/.mcporter/mcporter.json", "~/.mcporter/mcporter.jsonc"}, moved: []string{"$MCPORTER_CONFIG"}, project: []string{"config/mcporter.json"},
			key: "mcpServers", remote: remoteFields{url: "baseUrl"}, variables: shellVariables,
			keys: keys{shared: "lifecycle logging allowedTools blockedTools", local: "cwd"}},
		{id: "opencode", user: []string{"$XDG/opencode/opencode.json", "$XDG/opencode/opencode.jsonc"}, project: []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"},
			key: "mcp", stdioType: "local", commandList: true, env: "environment", remote: remoteFields{url: "url", http: "remote", sse: "remote"}, variables: variables{form: "{env:%s}", optional: "{env:%s}"},
			newerKey: "servers", keys: keys{shared: "codemode", local: "cwd protocol", unread: "env"}},
		{id: "qwen", user: []string{"~/.qwen/settings.json"}, moved: []string{"$QWEN_HOME/settings.json"}, project: []string{".qwen/settings.json"},
			key: "mcpServers", remote: remoteFields{url: "httpUrl", sseURL: "url", untyped: "sse"}, variables: variables{form: "${%s}", bare: true},
			switches: geminiSwitches, keys: keys{shared: "includeTools excludeTools discoveryTimeoutMs", local: "cwd"}},
		{id: "roo", user: []string{store + "rooveterinaryinc.roo-cline/settings/mcp_settings.json"}, project: []string{".roo/mcp.json"},
			key: "mcpServers", remote: remoteFields{url: "url", http: "streamable-http", sse: "sse"}, variables: editorVariables,
			keys: keys{shared: "watchPaths", local: "cwd"}},
		{id: "vscode", user: []string{"$APP/Code/User/mcp.json"}, project: []string{".vscode/mcp.json"},
			key: "servers", stdioType: "stdio", remote: typed, variables: variables{form: "${env:%s}", optional: "${env:%s}"},
			fillsTilde: true, appendsPath: true, keys: keys{shared: "gallery version", local: "cwd envFile dev sandboxEnabled=false"}},
		{id: "warp", user: []string{"~/.warp/.mcp.json"}, project: []string{".warp/.mcp.json"},
			key: "mcpServers", otherKeys: []string{"mcp_servers", "servers", "mcp.servers"}, keyOptional: true, remote: untyped, variables: variables{form: "${%s}"}},
		{id: "windsurf", user: []string{"~/.codeium/windsurf/mcp_config.json", "~/.codeium/mcp_config.json"},
			renamed: "$XDG/devin/mcp_config.json", project: []string{".devin/mcp_config.json", ".devin/mcp_config.local.json"},
			key: "mcpServers", remote: remoteFields{url: "serverUrl"}, variables: editorVariables},
		{id: "zed", user: []string{"$XDG/zed/settings.json"}, project: []string{".zed/settings.json"},
			key: "context_servers", remote: untyped,
			keys: keys{shared: `source="custom"`, local: "remote=false settings={}"}},
	}
}

// IDs lists the clients that mcpprep knows.
func IDs() []string {
	var ids []string
	for _, c := range table() {
		ids = append(ids, c.id)
	}
	return ids
}

func lookUp(id string) (client, error) {
	for _, c := range table() {
		if strings.EqualFold(c.id, id) {
			return c, nil
		}
	}
	return client{}, fault.New(fault.Invalid, "unknown-client", "%q is not a client that mcpprep knows", id).
		WithHint("Name one of: %s.", strings.Join(IDs(), ", "))
}
