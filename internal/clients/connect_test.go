package clients

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
)

func TestEachClientGetsVariablesInItsOwnWay(t *testing.T) {
	ed := scratch(t)
	server := Server{Name: "s", Definition: server.Definition{EnvVars: []string{"NEED"}, OptionalEnvVars: []string{"MAY"}}}
	for client, want := range map[string][]string{
		"claude-code": {`"type": "stdio"`, `"NEED": "${NEED}"`, `"MAY": "${MAY:-}"`},
		"codex":       {"[mcp_servers.s]", `env_vars = ["NEED", "MAY"]`},
		"copilot-cli": {`"type": "local"`, `"tools": ["*"]`},
		"vscode":      {`"servers"`, `"NEED": "${env:NEED}"`},
		"opencode":    {`"command": ["/opt/bin/mcpprep", "--home", "` + ed.Home + `", "run", "s"]`, `"environment"`, `"NEED": "{env:NEED}"`},
		"zed":         {`"context_servers"`, "zed passes no variables on: set NEED with"},
	} {
		file := must(Choice{Client: client}.Files())[0]
		report := must(ed.Connect(t.Context(), file, []Server{server}))
		wantParts(t, content(file)+report.Changes[0].Reason, want...)
		if again := must(ed.Connect(t.Context(), file, []Server{server})); again.Changes[0].Action != Unchanged {
			t.Errorf("%s, the second time: %+v", client, again.Changes)
		}
		must(ed.Disconnect(t.Context(), []File{file}, nil))
		if disk.Exists(file.Path) {
			t.Errorf("%s's file, which connect created, is left with %q", client, content(file))
		}
	}
}

func TestAProjectsFileNamesNoPathOfThisMachine(t *testing.T) {
	ed := scratch(t)
	file := must(Choice{Client: "cursor", Project: t.TempDir()}.Files())[0]
	must(ed.Connect(t.Context(), file, []Server{{Name: "s"}}))
	wantContent(t, file, "{\n  \"mcpServers\": {\n    \"s\": {\n      \"type\": \"stdio\",\n      \"command\": \"mcpprep\",\n      \"args\": [\"run\", \"s\"]\n    }\n  }\n}\n")
}

func TestConnectWritesNothingBesideAConflict(t *testing.T) {
	ed := scratch(t)
	for _, theirs := range []string{
		`{"command": "npx"}`,
		`{"command": "mcpprep", "args": ["run", "other"]}`,
		`{"command": "mcpprep", "args": ["--home", "` + t.TempDir() + `", "run", "b"]}`,
	} {
		text := `{"mcpServers": {"b": ` + theirs + `}}`
		file := userFile(t, "cursor", text)
		if _, err := ed.Connect(t.Context(), file, servers("a", "b")); !fault.Is(err, fault.Conflict) {
			t.Errorf("%s gave %v", theirs, err)
		}
		wantContent(t, file, text)
	}
}

func TestConnectRepairsAMovedProgramAndKeepsTheRest(t *testing.T) {
	ed := scratch(t)
	file := userFile(t, "zed", `{"context_servers": {"mine": {"command": "/old/mcpprep", "args": ["run", "a", "--", "x"], "env": {"API_TOKEN": "t"}}}}`)
	if dangling := ed.Dangling("", func(_, _ string) bool { return true }); len(dangling) != 1 || !strings.Contains(dangling[0].Message, "/old/mcpprep") {
		t.Errorf("dangling: %+v", dangling)
	}
	must(ed.Connect(t.Context(), file, servers("a")))
	wantContent(t, file, `{"context_servers": {"mine": {"command": "/opt/bin/mcpprep", "args": ["--home", "`+ed.Home+`", "run", "a", "--", "x"], "env": {"API_TOKEN": "t"}}}}`)
	if naming := ed.Naming("", "a"); len(naming) != 1 || naming[0].Name != "mine" || len(ed.Naming("", "b")) != 0 {
		t.Errorf("naming: %+v", naming)
	}
}

func TestLinkAndModeStayAndABackupIsKept(t *testing.T) {
	ed := scratch(t)
	target := filepath.Join(t.TempDir(), "dotfile.json")
	write(t, target, "{}")
	link := File{Client: "cursor", Path: filepath.Join(t.TempDir(), "mcp.json")}
	if os.Chmod(target, 0o640) != nil || os.Symlink(must(filepath.Rel(filepath.Dir(link.Path), target)), link.Path) != nil {
		t.Fatal("could not link")
	}
	must(ed.Connect(t.Context(), link, servers("a")))
	wantParts(t, content(File{Path: target}), `"run", "a"`)
	wantContent(t, File{Path: link.Path + backupSuffix}, "{}")
	if must(os.Lstat(link.Path)).Mode()&os.ModeSymlink == 0 || must(os.Stat(target)).Mode() != 0o640 {
		t.Error("the link or the mode changed")
	}

	if err := os.Chmod(target, 0o444); err != nil {
		t.Fatal(err)
	}
	if _, err := ed.Connect(t.Context(), link, servers("b")); !fault.HasReason(err, "read-only-config") {
		t.Errorf("a read-only file gave %v", err)
	}
}

func TestAClientThatWritesMeanwhileLosesNothing(t *testing.T) {
	ed := scratch(t)
	file := userFile(t, "cursor", `{"n": 0}`)
	interfere := func(times int) edit {
		return func(c *config, rec *record) ([]Change, error) {
			if times--; times >= 0 {
				write(t, file.Path, strings.Replace(content(file), `"n": `, `"n": 1`, 1))
			}
			_, err := c.add(rec, "a", []string{"x"})
			return nil, err
		}
	}
	if _, err := ed.edit(t.Context(), userFile(t, "cursor", `{"n": 1}`), interfere(editAttempts)); !fault.Is(err, fault.Busy) {
		t.Fatalf("a client that never stops gave %v", err)
	}
	wantContent(t, file, `{"n": 1`+strings.Repeat("1", editAttempts)+`}`)
	must(ed.edit(t.Context(), file, interfere(1)))
	wantParts(t, content(file), `"n": 11`+strings.Repeat("1", editAttempts)+",", `"a"`)
}

func TestDisconnectKeepsWhatChangedSince(t *testing.T) {
	ed := scratch(t)
	file := userFile(t, "zed", "{\n  \"theme\": \"light\"\n}\n")
	must(ed.Connect(t.Context(), file, servers("a")))
	write(t, file.Path, strings.Replace(content(file), "light", "dark", 1))
	must(ed.Disconnect(t.Context(), []File{file}, nil))
	wantContent(t, file, "{\n  \"theme\": \"dark\"\n}\n")
}

func TestADryRunWritesNothingAndShowsNoSecret(t *testing.T) {
	ed := scratch(t)
	ed.DryRun, ed.Home = true, filepath.Join(ed.Home, "absent")
	text := `{"primaryApiKey":"hunter1","mcpServers":{"x":{"command":"x","args":["--token","hunter2"],"env":{"DB":"pg://u:hunter3@h"}}}}`
	file := userFile(t, "claude-code", text)
	diff := must(ed.Connect(t.Context(), file, servers("a"))).Diff
	wantParts(t, diff, "\n+{", `"API_TOKEN": "${API_TOKEN}"`)
	wantContent(t, file, text)
	if strings.Contains(diff, "hunter") || disk.Exists(ed.Home) || disk.Exists(file.Path+backupSuffix) {
		t.Errorf("a dry run left a trace, or showed a secret:\n%s", diff)
	}
}

func TestNothingToDoCreatesNoHome(t *testing.T) {
	ed := scratch(t)
	ed.Home = filepath.Join(ed.Home, "absent")
	must(ed.Disconnect(t.Context(), []File{userFile(t, "cursor", "{}")}, nil))
	if disk.Exists(ed.Home) {
		t.Error("a home was created")
	}
}

func TestConnectsAtOnceAllArrive(t *testing.T) {
	ed := scratch(t)
	file := userFile(t, "codex", "")
	var group sync.WaitGroup
	for _, name := range strings.Split("abcdefgh", "") {
		group.Go(func() { must(ed.Connect(t.Context(), file, servers(name))) })
	}
	group.Wait()
	if entries := must(load(file)).entries; len(entries) != 8 {
		t.Errorf("%d entries in\n%s", len(entries), content(file))
	}
}

func TestEjectSpellsTodaysDefinitions(t *testing.T) {
	ed := scratch(t)
	var all []Server
	for name, definition := range map[string]string{
		"local":  `{"installation": {"type": "npm", "package": "pkg", "version": "2.0.0"}, "args": ["${data}/db", "${TEAM}"], "env": {"LEVEL": "info"}, "env_vars": ["TEAM"]}`,
		"remote": `{"kind": "http", "url": "https://example.test/mcp", "headers": {"Authorization": "Bearer ${T}"}, "env_vars": ["T"]}`,
	} {
		all = append(all, Server{Name: name, Definition: decodeDefinition(definition), Data: "/data"})
	}
	offered := func(_ string, selection server.Selection) ([]Server, error) {
		for _, server := range all {
			if len(selection.Names) == 1 && selection.Names[0] == server.Name {
				return []Server{server}, nil
			}
		}
		return all, nil
	}
	for _, connect := range []func(File){
		func(file File) { must(ed.Connect(t.Context(), file, all)) },
		func(file File) { must(ed.ConnectGateway(t.Context(), file, server.Selection{}, false, all)) },
	} {
		file := userFile(t, "vscode", "")
		connect(file)
		must(ed.Eject(t.Context(), []File{file}, nil, offered))
		wantParts(t, content(file), `"command": "npx"`, `"args": ["-y", "--ignore-scripts", "pkg@2.0.0", "/data/db", "${env:TEAM}"]`, `"LEVEL": "info"`,
			`"type": "http"`, `"Authorization": "Bearer ${env:T}"`)
		if strings.Contains(content(file), "mcpprep") {
			t.Errorf("still there:\n%s", content(file))
		}
	}

	file := userFile(t, "claude-desktop", "")
	must(ed.Connect(t.Context(), file, all))
	connected := content(file)
	for _, change := range must(ed.Eject(t.Context(), []File{file}, nil, offered)).Changes {
		if change.Action != Skipped || change.Reason == "" {
			t.Errorf("%+v", change)
		}
	}
	wantContent(t, file, connected)
}

func TestLMStudiosFileIsWhereItsHomeIs(t *testing.T) {
	scratch(t)
	home := os.Getenv("HOME")
	for _, step := range []struct{ file, content, want string }{
		{"/unrelated", "", "/.lmstudio/mcp.json"},
		{"/.cache/lm-studio/settings.json", "{}", "/.cache/lm-studio/mcp.json"},
		{"/.lmstudio-home-pointer", home + "/models\n", "/models/mcp.json"},
	} {
		write(t, home+step.file, step.content)
		if got := must(Choice{Client: "lm-studio"}.Files())[0].Path; got != home+step.want {
			t.Errorf("with %s, it is %s", step.file, got)
		}
	}
}

func TestEjectNeverChangesWhatAnArgumentMeans(t *testing.T) {
	ed := scratch(t)
	for _, c := range []struct{ client, arg, want string }{
		{"cursor", "${LEVEL}", `"args": ["/data/info"]`},
		{"cursor", "${TEAM:-}", `"args": ["${env:TEAM}"]`},
		{"cursor", "${TEAM:-core}", "cursor has nothing to put in place of ${TEAM:-core}"},
		{"kiro", "${TEAM:-core}", "kiro has nothing to put in place of"},
		{"claude-code", "${TEAM:-core}", `"args": ["${TEAM:-core}"]`},
		{"claude-code", "${TEAM:-${data}}", "has nothing to put in place of"},
		{"claude-code", "$${TEAM}", "has nothing to put in place of"},
	} {
		definition := server.Definition{Command: "x", Args: []string{c.arg}, Env: map[string]string{"LEVEL": "${data}/info"}, OptionalEnvVars: []string{"TEAM"}}
		all := []Server{{Name: "s", Definition: definition, Data: "/data"}}
		file := userFile(t, c.client, "{}")
		must(ed.Connect(t.Context(), file, all))
		report := must(ed.Eject(t.Context(), []File{file}, nil, func(string, server.Selection) ([]Server, error) { return all, nil }))
		wantParts(t, content(file)+report.Changes[0].Reason, c.want)
	}
}
