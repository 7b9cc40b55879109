package mcpprep_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/mcpprep/mcpprep"

// layers lists the top-level directories from top to bottom; "" is the root package.
var layers = []string{"cmd", "", "worker", "jobs", "preparation", "sources", "installations", "generations", "internal"}

func layerOf(pkg string) int {
	top, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(pkg, module), "/"), "/")
	return slices.Index(layers, top)
}

func TestImportsPointDown(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		pkg, imports, _ := strings.Cut(line, " ")
		if layerOf(pkg) < 0 {
			t.Errorf("%s is in no layer", pkg)
		}
		if strings.HasPrefix(pkg, module+"/internal/bench") || strings.HasPrefix(pkg, module+"/internal/testkit") {
			continue // tools that look at the product from outside
		}
		for _, imported := range strings.Fields(imports) {
			if why := forbidden(pkg, imported); why != "" {
				t.Errorf("%s imports %s, but %s", pkg, imported, why)
			}
		}
	}
}

func forbidden(pkg, imported string) string {
	from, to := layerOf(pkg), layerOf(imported)
	switch {
	case strings.HasPrefix(imported, "github.com/hibiken/asynq") && !strings.HasPrefix(pkg, module+"/worker/fleet"):
		return "asynq stays behind worker/fleet"
	case !strings.HasPrefix(imported, module):
		return ""
	case to < from:
		return "imports point down"
	case layers[from] == "cmd" && !slices.Contains([]string{"cmd", "", "internal"}, layers[to]):
		return "the ways in call only the root package"
	case (layers[from] == "worker" || layers[from] == "jobs") && !slices.Contains([]string{"worker", "jobs", "internal"}, layers[to]):
		return "jobs and workers know no kind of work"
	}
	return ""
}
