package clients

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpprep/mcpprep/internal/server"
)

func fileWith(client, entry string) string {
	if client == "codex" {
		return "[mcp_servers]\ns = " + entry + "\n"
	}
	return fmt.Sprintf(`{%q: {"s": %s}}`, must(lookUp(client)).key, entry)
}

// outcomes adopts a file, and says of each entry what became of it.
func outcomes(t *testing.T, ed Editor, file File) string {
	_, report := adopt(t, ed, file)
	var lines []string
	for _, change := range report.Changes {
		lines = append(lines, change.Name+" "+string(change.Action))
	}
	return strings.Join(lines, ", ")
}

func TestAFieldThatIsNotUnderstoodLeavesTheEntryAlone(t *testing.T) {
	ed := scratch(t)
	for _, c := range []struct{ client, entry, reason string }{
		{"codex", `{url = "https://h.test/mcp", oauth_resource = "hunter2"}`, `signs in to it in its own way ("oauth_resource")`},
		{"codex", `{url = "https://h.test/mcp", bearer_token = "hunter2"}`, `"bearer_token"`},
		{"codex", `{command = "x", environment_id = "box"}`, `another machine ("environment_id")`},
		{"codex", `{command = "x", env_vars = [{name = "A", source = "remote"}]}`, "doesn't come from this machine"},
		{"cline", `{"url": "https://h.test/mcp", "transportType": "http"}`, `"transportType"`},
		{"cline", `{"transport": {"type": "sse", "url": "https://h.test"}, "oauth": {"tokens": {}}}`, "signs in"},
		{"cline", `{"transport": {"type": "stdio", "command": "x"}, "disabled": true}`, "disabled"},
		{"cline", `{"transport": {"type": "stdio", "command": "x", "shell": true}}`, `"shell"`},
		{"vscode", `{"command": "x", "sandboxEnabled": true}`, `confines it, and a probe would not ("sandboxEnabled")`},
		{"vscode", `{"command": "x", "dev": {"debug": {"type": "node"}}}`, `"dev"`},
		{"vscode", `{"command": "x", "env": {"A": null}}`, `takes the variable "A" away`},
		{"opencode", `{"type": "local", "command": ["$HOME/bin/x"]}`, "can't start this command; write {env:HOME}"},
		{"zed", `{"command": "x", "remote": true}`, "another machine"},
		{"zed", `{"command": {"path": "x", "shell": true}}`, `"shell"`},
		{"gemini", `{"httpUrl": "https://h.test/mcp", "url": "https://h.test/sse"}`, `"url"`},
		{"gemini", `{"httpUrl": "https://h.test/mcp", "targetAudience": "a"}`, `"targetAudience"`},
		{"opencode", `{"type": "remote", "url": "https://h.test/mcp", "protocol": "2026-07-28"}`, `"protocol"`},
		{"windsurf", `{"url": "https://h.test/mcp", "transport": "http"}`, `"transport"`},
		{"claude-code", `{"command": "x", "envFile": "/a/.env"}`, `"envFile"`},
		{"cursor", `{"command": "x", "url": "https://h.test/mcp"}`, `"url"`},
		{"cursor", `{"command": "x", "type": "http"}`, `"type"`},
		{"cursor", `{"url": "https://h.test/mcp", "args": ["a"]}`, `"args"`},
	} {
		text := fileWith(c.client, c.entry)
		file := userFile(t, c.client, text)
		survey, report := adopt(t, ed, file)
		if change := report.Changes[0]; len(survey.Servers) > 0 || !strings.Contains(change.Reason, c.reason) || strings.Contains(change.Reason, "hunter2") {
			t.Errorf("%s %s: %+v", c.client, c.entry, change)
		}
		wantContent(t, file, text)
	}
}

func TestHarmlessFieldsStayAndTheEntryIsTaken(t *testing.T) {
	ed := scratch(t)
	for _, c := range []struct{ client, entry, rewritten string }{
		{"codex", `{command = "x", environment_id = "local", required = true, enabled_tools = ["a"], startup_timeout_sec = 9}`, "required = true"},
		{"vscode", `{"command": "x", "dev": {"watch": "dist/**"}}`, `"dev": {"watch": "dist/**"}`},
		{"cline", `{"command": "x", "transportType": "stdio", "autoApprove": [], "timeout": 60}`, `"transportType": "stdio"`},
		{"cline", `{"transport": {"type": "stdio", "command": "x"}, "disabled": false}`, `{"transport": {"type": "stdio", "command": "/opt/bin/mcpprep", "args"`},
		{"cline", `{"transport": {"type": "streamableHttp", "url": "https://h.test", "headers": {"X-Key": "k"}}}`, `{"transport": {"type": "stdio", "command": "/opt/bin/mcpprep", "env": {"S_X_KEY": "k"}, "args"`},
		{"vscode", `{"command": "x", "sandboxEnabled": false, "gallery": true, "version": "1"}`, `"gallery": true`},
		{"claude-code", `{"_note": "", "description": "", "type": "http", "url": "https://h.test", "env": { }}`, `"type": "stdio"`},
		{"gemini", `{"command": "x", "trust": true, "includeTools": ["a"]}`, `"trust": true`},
	} {
		text := fileWith(c.client, c.entry)
		file := userFile(t, c.client, text)
		if got := outcomes(t, ed, file); got != "s adopted" {
			t.Errorf("%s %s: %s", c.client, c.entry, got)
		}
		wantParts(t, content(file), c.rewritten)
		must(ed.Disconnect(t.Context(), []File{file}, nil))
		wantContent(t, file, text)
	}
}

func TestAPasswordBehindAShortFlagStaysInTheEntry(t *testing.T) {
	ed := scratch(t)
	for _, args := range []string{`"-phunter2"`, `"-P", "hunter2"`, `"-u", "me:hunter2"`, `"-U", "me", "-w", "hunter"`} {
		file := userFile(t, "cursor", fileWith("cursor", `{"command": "x", "args": ["-t", "stdio", `+args+`]}`))
		survey, _ := adopt(t, ed, file)
		if recorded := fmt.Sprint(survey.Servers[0].Definition.Args); !strings.HasPrefix(recorded, "[-t stdio") || strings.Contains(recorded+records(ed), "hunter") {
			t.Errorf("%s: %s is on record", args, recorded)
		}
		wantParts(t, content(file), "hunter", `"run"`)
	}
}

func TestVSCodePutsAnEntrysPathLast(t *testing.T) {
	scratch(t)
	t.Setenv("PATH", "/own")
	c := must(load(userFile(t, "vscode", fileWith("vscode", `{"command": "npx", "env": {"PATH": "/added"}}`))))
	if path := c.surroundings(c.entries[0]).Env["PATH"]; path != "/own:/added" {
		t.Error(path)
	}
}

func TestFieldsMeanWhatTheyMeanToTheClient(t *testing.T) {
	scratch(t)
	found := func(client, entry string) server.Definition {
		return Inspect([]File{userFile(t, client, fileWith(client, entry))}, nil).Servers[0].Definition
	}
	if d := found("claude-code", `{"command": "x", "cwd": "/srv"}`); d.Cwd != "" {
		t.Errorf("Claude Code ignores cwd, and the definition has %q", d.Cwd)
	}
	if d := found("cline", `{"url": "https://h.test/events"}`); d.Kind != server.SSE {
		t.Errorf("Cline speaks SSE unless told otherwise, and the definition has %q", d.Kind)
	}
	if d := found("codex", `{command = "x", env_vars = ["A", {name = "B"}]}`); fmt.Sprint(d.OptionalEnvVars) != "[A B]" {
		t.Errorf("Codex passes on A and B, and the definition has %v", d.OptionalEnvVars)
	}
}

func TestWhatClaudeCodeHasSwitchedOffIsLeftAlone(t *testing.T) {
	ed, project := scratch(t), t.TempDir()
	user := userFile(t, "claude-code", fmt.Sprintf(`{"mcpServers": {"a": {"command": "a"}, "b": {"command": "b"}}, "projects": {
		%q: {"mcpServers": {"c": {"command": "c"}}, "disabledMcpServers": ["a", "c", "d"], "disabledMcpjsonServers": ["e"]},
		"/other": {"mcpServers": {"c": {"command": "c"}}, "disabledMcpServers": ["g"]}}}`, project))
	wantParts(t, outcomes(t, ed, user), "a skipped, b adopted, c skipped, c adopted")

	shared := must(Choice{Client: "claude-code", Project: project}.Files())[0]
	write(t, shared.Path, `{"mcpServers": {"d": {"command": "d"}, "e": {"command": "e"}, "f": {"command": "f"}, "g": {"command": "g"}}}`)
	write(t, filepath.Join(project, ".claude/settings.local.json"), `{"disabledMcpjsonServers": ["f"]}`)
	wantParts(t, outcomes(t, ed, shared), "d skipped, e skipped, f skipped, g adopted")
}

func TestWhatGeminiHasSwitchedOffIsLeftAlone(t *testing.T) {
	ed := scratch(t)
	const entries = `"mcpServers": {"a": {"command": "a"}, "b": {"command": "b"}, "C": {"command": "c"}, "d": {"command": "d"}}}`
	user := userFile(t, "gemini", `{"mcp": {"excluded": [" A"], "allowed": ["a", "c", "d"]}, `+entries)
	write(t, filepath.Join(filepath.Dir(user.Path), "mcp-server-enablement.json"), `{"c": {"enabled": false}}`)
	shared := must(Choice{Client: "gemini", Project: t.TempDir()}.Files())[0]
	write(t, shared.Path, "{"+entries)
	for _, file := range []File{user, shared} {
		wantParts(t, outcomes(t, ed, file), "a skipped, b skipped, C skipped, d adopted")
	}
}

func TestBothOfOpenCodesForms(t *testing.T) {
	ed := scratch(t)
	text := `{"mcp": {"timeout": {"startup": 5}, "old": {"type": "local", "command": ["a"]}, "off": {"type": "local", "command": ["b"]},
		"servers": {"new": {"type": "local", "command": ["c"]}, "off": {"type": "local", "command": ["d"], "disabled": true}}}}`
	file := userFile(t, "opencode", text)
	if got := outcomes(t, ed, file); got != "new adopted, off skipped, old adopted, off skipped" {
		t.Error(got)
	}
	must(ed.Connect(t.Context(), file, servers("added")))
	if e, _ := must(load(file)).find("", "added"); e.path.String() != "mcp.servers.added" {
		t.Errorf("it went to %q", e.path)
	}
	must(ed.Disconnect(t.Context(), []File{file}, nil))
	wantContent(t, file, text)

	file = userFile(t, "opencode", `{"mcp": {"servers": {"type": "local", "command": ["a"]}}}`)
	wantParts(t, outcomes(t, ed, file), "servers adopted")
}

func TestMovedFilesAreFound(t *testing.T) {
	scratch(t)
	home := os.Getenv("HOME")
	t.Setenv("CLINE_DATA_DIR", home+"/cline")
	write(t, home+"/.codeium/windsurf/mcp_config.json", "{}")
	for _, c := range []struct{ client, project, path string }{
		{"cline", "", home + "/cline/settings/cline_mcp_settings.json"},
		{"windsurf", "", home + "/.config/devin/mcp_config.json"},
		{"windsurf", home + "/p", home + "/p/.devin/mcp_config.json"},
		{"opencode", "", home + "/.config/opencode/opencode.json"},
		{"opencode", home + "/p", home + "/p/.opencode/opencode.jsonc"},
	} {
		write(t, c.path, "{}")
		if got := must(Choice{Client: c.client, Project: c.project}.Files())[0].Path; got != c.path {
			t.Errorf("%s's file is %s, want %s", c.client, got, c.path)
		}
		if got := must(lookUp(c.client)).projectOf(c.path); got != c.project {
			t.Errorf("%s belongs to %q", c.path, got)
		}
	}
}
