package runner

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/mcpprep/mcpprep/internal/server"
)

func describe(start Start, err error) string {
	switch r := start.Recipe; {
	case err != nil:
		return err.Error()
	case r == nil:
		return fmt.Sprint("command ", start.Command, " ", start.Args)
	default:
		return strings.Join(strings.Fields(fmt.Sprintln(r.Type, start.Repository, r.Package, r.Version, r.Bin, start.Args)), " ")
	}
}

func TestParse(t *testing.T) {
	scratch(t)
	for line, want := range map[string]string{
		"npx -y @scope/pkg@1.2.3 --flag x":          "npm @scope/pkg 1.2.3 [--flag x]",
		"/opt/node/bin/npx pkg@latest":              "npm pkg []",
		"npx --yes --package=pkg@^2 -- tool -y":     "npm pkg ^2 tool [-y]",
		"CMD.exe /C npx.cmd -y pkg a":               "npm pkg [a]",
		"bunx pkg":                                  "npm pkg []",
		"pnpm dlx pkg@next":                         "npm pkg next []",
		"uvx pkg@latest --repository .":             "pypi pkg [--repository .]",
		"uvx --from pkg==1.0 tool":                  "pypi pkg 1.0 tool []",
		"pipx run --spec pkg>=2 tool a":             "pypi pkg >=2 tool [a]",
		"uvx --from git+https://host/o/r@v1 tool a": "https://host/o/r#v1 tool [a]",
		"npx github:o/r":                            "https://github.com/o/r []",
		"docker run -i --rm -e A host:5000/i:1 a":   "oci host:5000/i 1 [a]",
		"docker run -i -v /a:/b image":              "command docker [run -i -v /a:/b image]",
		"node server.js":                            "command node [server.js]",
		"cmd /c node server.js":                     "command node [server.js]",
		"npx -y mcp-remote@latest https://host/sse": "npm mcp-remote [https://host/sse]",
		"sh -c mcp-remote":                          "mcp-remote is a bridge to a server that runs elsewhere",
		"npx -y @smithery/cli run x":                "@smithery/cli is a bridge to a server that runs elsewhere",
		"npx -y @jetbrains/mcp-proxy":               "npm @jetbrains/mcp-proxy []",
		"npx --registry=https://u:p@host pkg":       "its runner's --registry flag may hold a credential",
		"uvx --with-editable . pkg":                 "a recipe has nothing like its runner's --with-editable flag",
		"npm exec pkg -- --flag":                    "npm pkg [--flag]",
		"npm exec pkg --flag":                       "npm exec takes the flags after its package for its own",
		"bunx --bun pkg":                            "a recipe has nothing like its runner's --bun flag",
		"uvx --with pkg python -m pkg":              "it starts Python itself, and not a package's program",
		"bash -lc npx":                              "it starts npx in a way that mcpprep can't follow, such as through a shell",
		"op run -- uvx pkg":                         "it starts uvx in a way that mcpprep can't follow, such as through a shell",
		"pnpm --silent dlx pkg":                     "it starts pnpm dlx in a way that mcpprep can't follow, such as through a shell",
		"uv run server.py":                          "command uv [run server.py]",
		"npx -y ./local":                            "what it runs is not a published package",
		"npx -y owner/repo":                         "what it runs is not a published package",
		"npx -y":                                    "its runner is given no package",
		"npx -p":                                    "its runner is given no package",
	} {
		if got := describe(Parse(strings.Fields(line), Surroundings{})); got != want {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestParseSplitsOnlyARunnersCommand(t *testing.T) {
	if got := describe(Parse([]string{"npx -y pkg", "a"}, Surroundings{})); got != "npm pkg [a]" {
		t.Error(got)
	}
	if got := describe(Parse([]string{"/My Apps/server", "a"}, Surroundings{})); got != "command /My Apps/server [a]" {
		t.Error(got)
	}
}

func TestSpelledRecipesParseBack(t *testing.T) {
	scratch(t)
	const a, b = "https://a.test/", "https://b.test/"
	for _, want := range []Start{
		{Recipe: &server.Recipe{Type: "npm", Package: "@scope/pkg", Version: "1.0.0", AllowScripts: true}},
		{
			Recipe:   &server.Recipe{Type: "npm", Package: "pkg", Version: "1.0.0", Bin: "tool", With: []string{"extra@2"}, Before: "2025-01-01"},
			Registry: server.Registry{URL: a, Scopes: map[string]string{"@team": b}},
		},
		{Recipe: &server.Recipe{Type: "pypi", Package: "pkg", Version: "1.0", AllowScripts: true}},
		{
			Recipe:   &server.Recipe{Type: "pypi", Package: "pkg", Version: "1.0", Bin: "tool", With: []string{"sdk>=1,<2"}},
			Registry: server.Registry{URL: a, Extra: []string{b}}, Runtime: "3.12",
		},
		{Recipe: &server.Recipe{Type: "oci", Package: "host/image", Version: "sha256:abc"}, Passed: []string{"TOKEN"}},
	} {
		words, _ := Spell(want)
		got, err := Parse(words, Surroundings{})
		if got.Args = nil; err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%v gave %+v, %+v, %v", words, got, got.Recipe, err)
		}
	}
}

// scratch keeps the machine's own settings out, and returns the user's home.
func scratch(t *testing.T) string {
	t.Helper()
	for name := range shell().Env {
		for _, prefix := range []string{"npm_", "uv_", "pip_", "xdg_"} {
			if strings.HasPrefix(strings.ToLower(name), prefix) {
				t.Setenv(name, "")
			}
		}
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	npm := t.TempDir()
	if err := errors.Join(os.Mkdir(npm+"/bin", 0o755), os.WriteFile(npm+"/bin/npx", nil, 0o755),
		os.WriteFile(npm+"/package.json", []byte(`{"name": "npm", "version": "11.0.0"}`), 0o644)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", npm+"/bin")
	return home
}

func TestSettingsAreCarriedOverOrNamed(t *testing.T) {
	type files = map[string]string
	npm := func(version string) files {
		return files{"p/index.js": "", "npm/bin/npx": "", "npm/package.json": `{"name": "npm", "version": "` + version + `"}`}
	}
	for _, c := range []struct {
		line, env string
		// files lie in the user's home, and the entry starts in its directory p.
		files files
		want  string
	}{
		{"npx pkg", "NPM_Config_Registry=https://a.test", nil, "from https://a.test map[] [], scripts true"},
		{"npx --registry https://b.test pkg", "npm_config_registry=https://a.test", nil, "from https://b.test "},
		{"npx pkg", "npm_config_registry=https://a.test", files{"p/.npmrc": "registry=https://b.test"}, "from https://a.test "},
		{"npx pkg", "", files{"p/.npmrc": "\ufeff; ours\r\n\r\n@t:registry = \"https://b.test\" # here\r\nsave-exact=true\r\n"}, "map[@t:https://b.test]"},
		{"npx pkg", "", files{"p/.npmrc": "//b.test/:_authToken=hunter2"}, "nothing like the login in"},
		{"npx pkg", "", files{"p/.npmrc": "legacy-peer-deps=true"}, "nothing like legacy-peer-deps in"},
		{"npx pkg", "npm_config_userconfig=/other", nil, "nothing like its variable npm_config_userconfig"},
		{"npx pkg", "npm_config_registry=" + Unknown, nil, "only the client knows"},
		{"npx pkg", "HOME=/other", nil, "other settings than yours"},
		{"npx --ignore-scripts pkg", "", nil, "scripts false, picked false"},
		{"npx pkg", "", files{".npmrc": "ignore-scripts=true"}, "scripts false, picked false"},
		{"npx --ignore-scripts=false pkg", "", files{".npmrc": "ignore-scripts=true"}, "scripts true"},
		{"../npm/bin/npx pkg", "", npm("11.19.1"), "scripts true, picked false"},
		{"../npm/bin/npx pkg", "", npm("12.0.0"), "scripts false, picked true"},
		{"../npm/bin/npx --dangerously-allow-all-scripts pkg", "", npm("12.0.0"), "scripts true, picked false"},
		{"../npm/bin/npx --dangerously-allow-all-scripts --ignore-scripts pkg", "", npm("12.0.0"), "scripts false, picked false"},
		{"../shims/npx pkg", "", files{"p/index.js": "", "shims/npx": ""}, "scripts false, picked true"},
		{"npx -p extra -p @a/tool@1 tool", "", nil, "@a/tool with [extra]"},
		{"npx pkg@1", "", files{"p/node_modules/pkg/package.json": `{"version": "1.2.0"}`}, "the project's own copy"},
		{"npx pkg@2", "", files{"p/node_modules/pkg/package.json": `{"version": "1.2.0"}`}, "scripts true"},
		{"npx tool", "", files{"p/node_modules/.bin/tool": ""}, "the project's own copy"},
		{"pnpm dlx pkg", "", nil, "scripts false, picked true"},
		{"bunx pkg", "", files{".bunfig.toml": "[install]\nregistry = 'https://b.test'"}, ".bunfig.toml that a recipe doesn't follow"},
		{"yarn dlx pkg", "YARN_NPM_REGISTRY_SERVER=https://b.test", nil, "its variable YARN_NPM_REGISTRY_SERVER"},
		{"uvx -i https://b.test pkg", "UV_DEFAULT_INDEX=https://a.test", nil, "from https://a.test "},
		{"uvx --extra-index-url https://b.test pkg", "UV_INDEX=https://a.test", nil, "[https://a.test https://b.test]"},
		{"uvx --index https://b.test pkg", "UV_INDEX=https://a.test", nil, "[https://b.test]"},
		{"uvx pkg", "PIP_INDEX_URL=https://a.test", files{"p/uv.toml": "index-url = 'https://b.test'"}, "from  map[] []"},
		{"uvx pkg", "UV_INDEX_STRATEGY=unsafe-best-match", nil, "its variable UV_INDEX_STRATEGY"},
		{"uvx --with a[x,y],b>=1,<2 pkg", "UV_PYTHON=python3.12", nil, "pkg with [a[x,y] b>=1,<2] on 3.12"},
		{"uvx --python .venv pkg", "", nil, "neither a version"},
		{"uvx pkg", "", files{".local/share/uv/tools/pkg/uv-receipt.toml": ""}, "uv tool install"},
		{"pipx run pkg", "PIP_INDEX_URL=https://a.test", nil, "from https://a.test "},
		{"pipx run pkg", "PIP_EXTRA_INDEX_URL=https://a.test", nil, "its variable PIP_EXTRA_INDEX_URL"},
		{"pipx run pkg", "", files{".config/pip/pip.conf": "[global]\nindex-url = https://b.test"}, "pip.conf that a recipe doesn't follow"},
		{"docker run -i image", "DOCKER_HOST=ssh://other", nil, "command docker"},
	} {
		home := scratch(t)
		for name, content := range c.files {
			file := filepath.Join(home, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(content), 0o755)); err != nil {
				t.Fatal(err)
			}
		}
		name, value, _ := strings.Cut(c.env, "=")
		start, err := Parse(strings.Fields(c.line), Surroundings{Env: map[string]string{name: value}, Dir: filepath.Join(home, "p")})
		got := describe(start, err)
		if r := start.Recipe; err == nil && r != nil {
			got = fmt.Sprintf("%s with %v on %s from %s %v %v, scripts %v, picked %v", r.Package, r.With, start.Runtime,
				start.Registry.URL, start.Registry.Scopes, start.Registry.Extra, r.AllowScripts, start.PicksScripts)
		}
		if !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s %s %v\n got %s\nwant %s", c.env, c.line, c.files, got, c.want)
		}
	}
}
