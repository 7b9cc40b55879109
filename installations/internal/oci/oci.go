package oci

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/runtimes"
	"github.com/mcpprep/mcpprep/installations/internal/tool"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Image runs a container image by its digest. The engine keeps the image, so the directory stays empty.
type Image struct{}

// Runtime is the container engine.
func (Image) Runtime(*build.Installer, server.Recipe) (*runtimes.Kind, error) {
	return runtimes.Container, nil
}

func (m Image) reference(recipe server.Recipe) string {
	if recipe.Exact() {
		return recipe.Package + "@" + recipe.Version
	}
	return recipe.Package + ":" + cmp.Or(recipe.Version, "latest")
}

// Lookup pulls the image: the one way to learn a tag's digest that Docker and Podman share.
func (m Image) Lookup(ctx context.Context, i *build.Installer, recipe server.Recipe) (build.Release, error) {
	runtime, err := runtimes.Container.Find(ctx, i.LookupWith.Path)
	if err != nil {
		return build.Release{}, err
	}
	engine := i.Tool(runtime.Path, tool.Nowhere)
	if err := engine.Run(ctx, "pull", m.reference(recipe)); err != nil {
		return build.Release{}, m.explain(err, recipe)
	}
	answer, err := engine.Ask(ctx, "image", "inspect", "--format", "{{range .RepoDigests}}{{println .}}{{end}}", m.reference(recipe))
	if err != nil {
		return build.Release{}, m.explain(err, recipe)
	}
	// An image has a digest for each repository it was pulled from, and engines lengthen or shorten their names.
	var sums []string
	for known := range strings.FieldsSeq(string(answer)) {
		name, sum, _ := strings.Cut(known, "@")
		if digest.Valid(sum) && (strings.HasSuffix("/"+name, "/"+recipe.Package) || strings.HasSuffix(recipe.Package, "/"+name)) {
			sums = append(sums, sum)
		}
	}
	if len(sums) > 0 {
		return build.Release{Version: preferList(ctx, engine, recipe.Package, sums)}, ctx.Err()
	}
	return build.Release{}, fault.New(fault.Failed, "unknown-version", "the engine knows no digest for %s", m.reference(recipe)).
		WithHint("Name the image by its digest: oci:%s@sha256:HEX.", recipe.Package)
}

// preferList picks the digest that suits every processor. Podman also knows an image by the one for this machine's.
func preferList(ctx context.Context, engine tool.Tool, name string, sums []string) string {
	if len(sums) == 1 {
		return sums[0]
	}
	for _, sum := range sums {
		var list struct{ Manifests []json.RawMessage }
		answer, err := engine.Ask(ctx, "manifest", "inspect", name+"@"+sum)
		if err == nil && json.Unmarshal(answer, &list) == nil && len(list.Manifests) > 0 {
			return sum
		}
	}
	return sums[0]
}

// Fill pulls the image unless the engine has it, and gives it a tag of its own.
// Or it would dangle once its tag has moved on, and the next prune would take it.
func (m Image) Fill(ctx context.Context, b *build.Build) error {
	engine := b.Installer.Tool(b.Runtime.Path, tool.Nowhere)
	var err error
	if m.Lost(ctx, b.Recipe, b.Runtime) {
		err = engine.Run(ctx, "pull", m.reference(b.Recipe))
	}
	if err == nil {
		err = engine.Run(ctx, "tag", m.reference(b.Recipe), b.Recipe.Package+":mcpprep-"+digest.Short(b.Recipe.Version))
	}
	return m.explain(err, b.Recipe)
}

// Lost reports whether the engine lacks the image, or doesn't answer.
func (m Image) Lost(ctx context.Context, recipe server.Recipe, runtime server.Runtime) bool {
	_, err := new(build.Installer).Tool(runtime.Path, tool.Nowhere).Ask(ctx, "image", "inspect", m.reference(recipe))
	return tool.Refused(err)
}

// Entry runs the image on the engine that the environment names now.
func (m Image) Entry(recipe server.Recipe, runtime server.Runtime, _ string) (server.Invocation, error) {
	entry := server.Invocation{
		Command: runtime.Path,
		// With --init, a signal ends even a server that installs no handler. Launching never installs.
		Args:     []string{"run", "--interactive", "--rm", "--init", "--pull=never", m.reference(recipe)},
		Env:      map[string]string{},
		PathDirs: runtime.PathDirs(),
	}
	for _, name := range server.EngineVariables {
		if value := os.Getenv(name); value != "" && name != "CONTAINER_HOST" { // It may hold a password.
			entry.Env[name] = value
		}
	}
	return entry, nil
}

// Docs are none.
func (Image) Docs(server.Recipe, string) build.Docs { return build.Docs{} }

func (m Image) explain(err error, recipe server.Recipe) error {
	return tool.Explain(err, "could not pull "+m.reference(recipe),
		tool.Symptom{
			Phrases: []string{"docker daemon", "docker API", "cannot connect to podman"}, Reason: "missing-runtime",
			Finding: "the container engine doesn't answer", Hint: "Start it, and check that docker info works for this user.",
		},
		tool.Symptom{
			Phrases: []string{"manifest unknown", "no matching manifest"}, Reason: "unknown-version",
			Finding: "the registry has no such tag for this system", Hint: "Check the tag or digest.",
		},
		tool.Symptom{
			Phrases: []string{"denied", "unauthorized", "not found"}, Reason: "unknown-package",
			Finding: "the registry has no such image, or wants a login", Hint: "Check the spelling. A private image needs docker login.",
		},
		tool.Unreachable("the engine's proxy settings", "dial tcp", "timeout", "toomanyrequests", "tls:"),
	)
}

// PassVariables has the container take the named variables from the engine's command.
func PassVariables(entry server.Invocation, names []string) server.Invocation {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		entry.Args = slices.Insert(entry.Args, len(entry.Args)-1, "--env", name) // The image comes last.
	}
	return entry
}
