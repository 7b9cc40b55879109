package formats

import (
	"encoding/json"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf16"
)

var someDigest = "sha256:" + strings.Repeat("0", 64)

func readOne(t *testing.T, file, content string, packed bool) []Server {
	t.Helper()
	servers, err := Read(Tree{Files: fstest.MapFS{file: {Data: []byte(content)}}, Digest: someDigest, Packed: packed}, file)
	if err != nil {
		t.Fatalf("%s: %v", content, err)
	}
	return servers
}

// summary is a server's definition as JSON without quotes, or why it is unsupported.
func summary(server Server) string {
	if server.Unsupported != "" {
		return server.Unsupported
	}
	data, _ := json.Marshal(server.Definition)
	return strings.NewReplacer(`"`, "", someDigest, "SOURCE").Replace(string(data))
}

func TestServerJSONPackages(t *testing.T) {
	const npm, plain = `"registryType": "npm", "identifier": "notes", `, "installation:{type:npm,package:notes}"
	for item, want := range map[string]string{
		`"registry_name": "npm", "name": "notes", "version": "1.0.0", "environment_variables": [{"name": "A", "is_required": true}]`: "{installation:{type:npm,package:notes,version:1.0.0},env_vars:[A]}",
		`"registry_type": "pypi", "identifier": "notes", "version": "{{VERSION}}"`:                                                   "{installation:{type:pypi,package:notes}}",

		npm + `"environmentVariables": [{"name": "PORT", "default": 80}, {"name": "X", "default": "example", "isSecret": true},
			{"name": "A", "value": "{a}", "variables": {"a": {"isRequired": true}}}, {"name": "B", "value": "${B}"},
			{"name": "URL", "value": "http://{host}/{other}", "variables": {"host": {"default": "h"}}}]`: "{" + plain + ",env_vars:[A],optional_env_vars:[B,HOST,X],env:{PORT:80,URL:http://${HOST:-h}/{other}}}",

		npm + `"packageArguments": [{"type": "positional", "value": "${text}"}, {"type": "positional", "valueHint": "path", "isRequired": true},
			{"type": "named", "name": "--mode=", "default": "fast"}, {"type": "named", "name": "--optional"},
			{"type": "named", "name": "--on", "format": "boolean", "default": true}, {"type": "named", "name": "--off", "format": "boolean", "default": false},
			{"type": "named", "name": "--api-key", "isRequired": true}]`: "{args:[$${text},${NOTES_PATH},--mode=fast,--on,--api-key,${API_KEY}]," + plain + ",env_vars:[API_KEY,NOTES_PATH]}",

		npm + `"runtimeArguments": [{"value": "-y"}, {"value": "notes@latest"}, {"value": "serve"}]`: "{args:[serve]," + plain + "}",

		`"registryType": "pypi", "identifier": "notes", "runtimeArguments": [{"name": "-p", "value": "3.13"}, {"value": "serve"}, {"name": "--x", "value": "y"}]`: "{args:[serve,--x,y],installation:{type:pypi,package:notes}}",
		`"registryType": "pypi", "identifier": "notes", "runtimeArguments": [{"value": "--from"}, {"value": "notes"}, {"value": "notes-cli"}]`:                    "{installation:{type:pypi,package:notes,bin:notes-cli}}",

		`"registryType": "oci", "registryBaseUrl": "https://example.com", "identifier": "x/notes:1.2", "runtimeArguments": [{"value": "run"},
			{"name": "-v", "value": "/:/host"}, {"name": "-e"}, {"value": "A"}, {"name": "-e", "value": "B=1"}]`: "{installation:{type:oci,package:example.com/x/notes,version:1.2},optional_env_vars:[A],env:{B:1}}",

		npm + `"transport": {"type": "sse"}`:                                 "it is started locally but speaks sse, not stdio",
		npm + `"packageArguments": {}`:                                       `package 1: the value at "/packageArguments" has the wrong type`,
		`"registryType": "mcpb", "identifier": "https://example.com/x.mcpb"`: "the bundle has no fileSha256 to check it against",
	} {
		servers := readOne(t, "server.json", `{"name": "x/notes", "packages": [{`+item+`}]}`, false)
		if got := summary(servers[0]); got != want {
			t.Errorf("%s\n got %s\nwant %s", item, got, want)
		}
	}
}

func TestServerJSONRemotes(t *testing.T) {
	for item, want := range map[string]string{
		`"transport_type": "sse", "url": "https://h/sse", "headers": [{"name": "Authorization"}, {"name": "X-Mode", "value": "a"}]`: "{kind:sse,url:https://h/sse,headers:{X-Mode:a}}",
		`"url": "https://{tenant}.h/mcp", "variables": {"tenant": {}}`:                                                              "{kind:http,env_vars:[NOTES_TENANT],url:https://${NOTES_TENANT}.h/mcp}",
		`"url": "https://h", "headers": [{"name": "Authorization", "value": "Bearer {key}", "isRequired": true}]`:                   "{kind:http,env_vars:[NOTES_KEY],url:https://h,headers:{Authorization:Bearer ${NOTES_KEY}}}",
		`"url": "https://h", "headers": [{"name": "X-API-Key", "value": "hunter2", "isRequired": true}]`:                            "{kind:http,env_vars:[NOTES_X_API_KEY],url:https://h,headers:{X-API-Key:${NOTES_X_API_KEY}}}",
		`"url": "https://me:hunter2@h"`: `"url" holds a URL with a password`,
	} {
		server := readOne(t, "server.json", `{"name": "x/notes", "remotes": [{`+item+`}]}`, false)[0]
		if got := summary(server); got != want || strings.Contains(server.Definition.URL, "hunter2") {
			t.Errorf("%s\n got %s\nwant %s", item, got, want)
		}
	}
}

func TestNoOptionReachesAnInstaller(t *testing.T) {
	for _, item := range []string{`"identifier": "--global"`, `"identifier": "x", "version": "-f"`, `"identifier": "x", "version": "file:.."`} {
		if server := readOne(t, "server.json", `{"packages": [{"registryType": "npm", `+item+`}]}`, false)[0]; server.Unsupported == "" {
			t.Errorf("%s gives %s", item, summary(server))
		}
	}
}

func TestBundleSettingsBecomeVariables(t *testing.T) {
	manifest := `{"dxt_version": "0.1", "name": "Notes", "version": "1.0.0", "server": {"type": "node", "entry_point": "a.js", "mcp_config": {
		"args": ["${__dirname}/a.js", "--size=${user_config.size}", "${user_config.dirs}", "${__dirname}${/}x"], "env": {"REPLACED": "1"},
		"platform_overrides": {"` + runtime.GOOS + `": {"env": {"KEY": "${user_config.key}", "ON": "${user_config.on}", "OPT": "${user_config.opt}", "FIXED": "1"}}}}},
		"user_config": {"size": {"default": -1}, "dirs": {"multiple": true, "default": ["${DESKTOP}", "b"]},
			"key": {"required": true, "sensitive": true}, "on": {"default": false, "required": true}, "opt": {}}}`
	want := "{args:[--size=${SIZE:--1},${HOME}/Desktop,b,${installation}/x],cwd:${installation}," +
		"installation:{type:mcpb,package:Notes,version:1.0.0,source:SOURCE},env_vars:[KEY],optional_env_vars:[HOME,OPT,SIZE],env:{FIXED:1,ON:false}}"
	if got := summary(readOne(t, "manifest.json", manifest, true)[0]); got != want {
		t.Errorf(" got %s\nwant %s", got, want)
	}
	if got := summary(readOne(t, "manifest.json", manifest, false)[0]); !strings.Contains(got, "without its a.js") {
		t.Errorf("an unbuilt bundle gives %s", got)
	}
	alone, err := Read(Tree{Files: fstest.MapFS{"manifest.json": {Data: []byte(manifest)}}}, "manifest.json")
	if err != nil || alone[0].Unsupported == "" || alone[0].Definition.Env["ON"] != "false" {
		t.Errorf("a manifest by itself should still show its settings: %+v, %v", alone, err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for file, clean := range map[string]string{
		"server.json":    "{\n\"name\": \"x/é\",\n\"packages\": [{\"registryType\": \"npm\", \"identifier\": \"notes\"}]\n}",
		"saved (1).json": "{\n\"name\": \"notes\",\n\"bin\": \"cli.js\"\n}",
		"pyproject.toml": "[tool.poetry]\nname = 'notes'\n[tool.poetry.scripts]\nnotes = 'a:b'\n",
	} {
		wide := "\xff\xfe"
		for _, unit := range utf16.Encode([]rune(clean)) {
			wide += string([]byte{byte(unit), byte(unit >> 8)})
		}
		want := summary(readOne(t, file, clean, false)[0])
		for _, saved := range []string{"\ufeff" + clean, wide, strings.ReplaceAll(clean, "\n", "\r\n\r\n"), strings.ReplaceAll(clean, "\n}", ", // end\n}")} {
			if got := readOne(t, file, saved, false); len(got) != 1 || summary(got[0]) != want || !strings.Contains(want, "package:notes") {
				t.Errorf("%q gives %+v, want %s", saved, got, want)
			}
		}
	}
}
