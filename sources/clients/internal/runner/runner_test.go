package runner

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/mcpprep/mcpprep/installations"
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
		"npx -y mcp-remote@latest https://host/sse": "mcp-remote is a bridge to a server that runs elsewhere",
		"npx --registry=https://u:p@host pkg":       "a recipe has nothing like its runner's --registry flag",
		"uvx --with extra pkg":                      "a recipe has nothing like its runner's --with flag",
		"npx -y ./local":                            "what it runs is not a published package",
		"npx -y owner/repo":                         "what it runs is not a published package",
		"npx -y":                                    "its runner is given no package",
		"npx -p":                                    "its runner is given no package",
	} {
		if got := describe(Parse(strings.Fields(line))); got != want {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestParseSplitsOnlyARunnersCommand(t *testing.T) {
	if got := describe(Parse([]string{"npx -y pkg", "a"})); got != "npm pkg [a]" {
		t.Error(got)
	}
	if got := describe(Parse([]string{"/My Apps/server", "a"})); got != "command /My Apps/server [a]" {
		t.Error(got)
	}
}

func TestSpelledRecipesParseBack(t *testing.T) {
	for _, recipe := range []installations.Recipe{
		{Type: "npm", Package: "@scope/pkg", Version: "1.0.0"},
		{Type: "npm", Package: "pkg", Version: "1.0.0", Bin: "tool"},
		{Type: "pypi", Package: "pkg", Version: "1.0"},
		{Type: "pypi", Package: "pkg", Version: "1.0", Bin: "tool"},
		{Type: "oci", Package: "host/image", Version: "sha256:abc"},
	} {
		words, _ := Spell(recipe, []string{"TOKEN"})
		if start, err := Parse(words); err != nil || !reflect.DeepEqual(*start.Recipe, recipe) {
			t.Errorf("%v gave %+v, %v", words, start.Recipe, err)
		}
	}
}
