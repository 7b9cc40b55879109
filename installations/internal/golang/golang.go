package golang

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	goruntime "runtime"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/runtimes"
	"github.com/mcpprep/mcpprep/installations/internal/tool"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Package compiles a main package. A module's version fixes its dependencies, so there is no lock.
type Package struct{}

// unvendored overrules a -mod=vendor in GOFLAGS, under which go fetches no module.
const unvendored = "-mod=mod"

// Runtime is none: the server is a program.
func (Package) Runtime(*build.Installer, server.Recipe) (*runtimes.Kind, error) { return nil, nil }

func findGo(i *build.Installer) (tool.Tool, error) {
	program, err := tool.Find("go", "Install Go (https://go.dev/dl)")
	return i.Tool(program, tool.Nowhere).With("GO111MODULE=on", "GOWORK=off", "GOOS="+goruntime.GOOS, "GOARCH="+goruntime.GOARCH), err
}

// ConfiguredRegistry asks go for its proxies.
func (Package) ConfiguredRegistry(ctx context.Context, i *build.Installer) (server.Registry, error) {
	goTool, err := findGo(i)
	if err != nil {
		return server.Registry{}, err
	}
	answer, err := goTool.Ask(ctx, "env", "GOPROXY")
	return server.Registry{URL: strings.TrimSpace(string(answer))}, tool.Explain(err, "go could not read its settings")
}

// tool returns a go that asks the installer's proxies. The user's own setting stays if it names them, for its logins.
func (g Package) tool(ctx context.Context, i *build.Installer) (tool.Tool, error) {
	goTool, err := findGo(i)
	if err != nil || i.Registry.URL == "" {
		return goTool, err
	}
	if configured, err := g.ConfiguredRegistry(ctx, i); err != nil || server.SamePlace(configured.URL, i.Registry.URL) {
		return goTool, err
	}
	return goTool.With("GOPROXY=" + i.Registry.URL), nil
}

// Lookup tries each prefix of the package's path as its module, longest first, as go install does.
func (g Package) Lookup(ctx context.Context, i *build.Installer, recipe server.Recipe) (build.Release, error) {
	goTool, err := g.tool(ctx, i)
	if err != nil {
		return build.Release{}, err
	}
	query := cmp.Or(recipe.Version, "latest")
	if _, err := semver.NewVersion(query); err == nil && strings.Contains(query, ".") {
		query = "v" + strings.TrimPrefix(query, "v")
	}
	var failure error
	for module := recipe.Package; module != "."; module = path.Dir(module) {
		answer, err := goTool.Ask(ctx, "list", unvendored, "-m", "-json", module+"@"+query)
		if err == nil {
			var found struct {
				Version string
				Time    time.Time
			}
			err = json.Unmarshal(answer, &found)
			return build.Release{Version: found.Version, Published: found.Time.UTC()}, err
		}
		failure = cmp.Or(failure, err)
		// A shorter path may be another module, so it must not answer for one that couldn't be reached.
		if !tool.Refused(err) || tool.Said(err, unreachable.Phrases...) {
			failure = err
			break
		}
	}
	return build.Release{}, g.explain(failure, "look up", recipe)
}

// Fill runs go install.
func (g Package) Fill(ctx context.Context, b *build.Build) error {
	goTool, err := g.tool(ctx, b.Installer)
	if err != nil {
		return err
	}
	b.PathDirs = []string{filepath.Join(b.Dir, "bin")}
	b.Installed.Trimmed = true
	err = goTool.With("GOBIN="+b.PathDirs[0]).Run(ctx, "install", unvendored, "-trimpath", b.Recipe.Package+"@"+b.Recipe.Version)
	return g.explain(err, "install", b.Recipe)
}

// Entry starts the compiled program.
func (Package) Entry(recipe server.Recipe, _ server.Runtime, dir string) (server.Invocation, error) {
	files, err := os.ReadDir(filepath.Join(dir, "bin"))
	if err != nil {
		return server.Invocation{}, err
	}
	bins := map[string]string{}
	for _, file := range files {
		bins[file.Name()] = filepath.Join(dir, "bin", file.Name())
	}
	command, err := build.ChooseBin(recipe, bins, path.Base(recipe.Package))
	return server.Invocation{Command: command, PackageDir: dir}, err
}

// Docs points to pkg.go.dev.
func (Package) Docs(recipe server.Recipe, _ string) build.Docs {
	return build.Docs{Homepage: "https://pkg.go.dev/" + recipe.Package + "@" + recipe.Version}
}

var unreachable = tool.Unreachable("go env GOPROXY", "dial tcp", "i/o timeout", `": EOF`, "connection reset", "tls:", ": 429 ", ": 502 ", ": 503 ")

func (Package) explain(err error, verb string, recipe server.Recipe) error {
	return tool.Explain(err, "go could not "+verb+" "+recipe.Label(),
		unreachable,
		tool.DigestMismatch("The module changed after it was published. Tell its publisher.", "checksum mismatch"),
		tool.Symptom{
			Phrases: []string{"is not a main package"}, Reason: "no-bin", Finding: "it is a library",
			Hint: "Name the package that holds the program; it is often under cmd/.",
		},
		tool.Symptom{
			Phrases: []string{"requires go >="}, Reason: "runtime-mismatch", Finding: "it needs a newer Go",
			Hint: "Install that version (https://go.dev/dl), or let go fetch it with GOTOOLCHAIN=auto.",
		},
		tool.Symptom{
			Phrases: []string{"no matching versions", "unknown revision", "invalid version"}, Reason: "unknown-version",
			Finding: "it has no such version", Hint: "go list -m -versions MODULE lists what is published.",
		},
		tool.Symptom{
			Phrases: []string{"not found", "does not contain package", "unrecognized import path", "no such file"}, Reason: "unknown-package",
			Finding: "there is no such package at that version", Hint: "Check the spelling. A private module needs GOPRIVATE.",
		},
	)
}
