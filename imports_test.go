package mcpprep_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/mcpprep/mcpprep"

// ranks lists every package of the product from top to bottom. Each imports only later ones.
var ranks = strings.Fields(`
	cmd/mcpprep cmd/mcpprep/internal/cli cmd/mcpprep/internal/gateway
	.
	internal/connect
	internal/kinds
	internal/upkeep
	internal/hosts
	preparation/packing preparation/goals preparation preparation/advice preparation/custody preparation/install preparation/step
	preparation/trial preparation/probe preparation/lockfile
	internal/launch internal/owners internal/relay
	internal/mcpconn/oauth internal/mcpconn internal/mcpconn/internal/link
	internal/clients internal/clients/internal/runner internal/clients/internal/document
	generations/pack generations/manifest
	internal/indexes internal/indexes/freshness internal/indexes/freshness/internal/worktree
	sources/releases sources sources/internal/formats sources/internal/repository sources/internal/tree
	internal/catalog
	installations installations/internal/mcpb installations/internal/npm installations/internal/python
	installations/internal/golang installations/internal/oci
	installations/internal/runtimes installations/internal/build installations/internal/tool
	generations/beside generations/data generations
	worker/fleet worker/schedule worker jobs
	internal/logs internal/secrets internal/server
	internal/home internal/confine
	internal/base/archive internal/base/database internal/base/process internal/base/strictjson internal/base/revision internal/base/rawjson
	internal/base/rank internal/base/frame internal/base/jsonc internal/base/jsonptr
	internal/base/scratch internal/base/atomicfile internal/base/filelock internal/base/secret internal/base/text internal/base/pep440
	internal/base/digest internal/base/crashpoint internal/base/disk internal/base/fault internal/base/wait internal/base/gitignore
`)

func TestImportsPointDown(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		pkg, _ := within(paths[0])
		if strings.HasPrefix(pkg, "internal/dev/") {
			continue // tools that look at the product from outside
		}
		if !slices.Contains(ranks, pkg) {
			t.Errorf("%s has no rank", pkg)
		}
		for _, imported := range paths[1:] {
			if why := forbidden(pkg, imported); why != "" {
				t.Errorf("%s imports %s, but %s", pkg, imported, why)
			}
		}
	}
}

// within returns a package's path in the module, and whether it is there.
func within(path string) (string, bool) {
	if path == module {
		return ".", true
	}
	return strings.CutPrefix(path, module+"/")
}

func forbidden(pkg, path string) string {
	imported, ours := within(path)
	under := func(pkg string, dirs ...string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return pkg == dir || strings.HasPrefix(pkg, dir+"/") })
	}
	switch {
	case under(path, "github.com/hibiken/asynq") && pkg != "worker/fleet":
		return "asynq stays behind worker/fleet"
	case !ours:
		return ""
	case slices.Index(ranks, imported) <= slices.Index(ranks, pkg):
		return "imports point down"
	case under(pkg, "cmd") && !under(imported, "cmd", ".", "internal/base"):
		return "the ways in call only the root package"
	}
	return ""
}
