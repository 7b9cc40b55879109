package mcpb

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"regexp"
	goruntime "runtime"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/npm"
	"github.com/mcpprep/mcpprep/installations/internal/python"
	"github.com/mcpprep/mcpprep/installations/internal/runtimes"
	"github.com/mcpprep/mcpprep/installations/internal/tool"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Bundle unpacks an MCP bundle, which brings its dependencies unless it is of type uv.
type Bundle struct{}

// Runtime is the one that the bundle's command names, if any.
func (Bundle) Runtime(i *build.Installer, recipe server.Recipe) (*runtimes.Kind, error) {
	source, err := i.OpenSource(recipe)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	manifest, err := readManifest(source, recipe.Path)
	return manifest.runtime(), err
}

// Fill unpacks the bundle and readies what it brings.
func (Bundle) Fill(ctx context.Context, b *build.Build) error {
	if err := b.UnpackSource(b.Recipe.Path); err != nil {
		return err
	}
	return ready(ctx, b)
}

func ready(ctx context.Context, b *build.Build) error {
	manifest, err := readManifest(os.DirFS(b.Dir), "")
	if err != nil {
		return err
	}
	if platforms := manifest.Compatibility.Platforms; len(platforms) > 0 && !slices.Contains(platforms, goruntime.GOOS) {
		return fault.New(fault.Unsupported, "unsupported-platform", "%s is made for %q only", b.Recipe.Label(), platforms).
			WithHint("Ask its publisher for a %s bundle.", goruntime.GOOS)
	}
	switch file, own := manifest.ownProgram(b.Dir); {
	case manifest.usesUV():
		if err := compileBytecode(ctx, b); err != nil {
			return err
		}
		return python.InstallDependencies(ctx, b)
	case own: // Bundles packed on Windows have no modes.
		return os.Chmod(file, 0o755)
	case manifest.runtime() == runtimes.Python:
		if err := compileBytecode(ctx, b); err != nil {
			return err
		}
		b.Installed.Native, err = build.HoldsFile(b.Dir, ".so")
	case manifest.runtime() == runtimes.Node:
		b.Installed.Native, err = build.HoldsFile(b.Dir, ".node")
	}
	return err
}

// compileBytecode writes the bytecode of a bundle's own Python files. One that
// doesn't compile matters only if it is imported, which the probe finds out.
func compileBytecode(ctx context.Context, b *build.Build) error {
	if _, err := b.Installer.Tool(b.Runtime.Path, tool.Nowhere).Ask(ctx, "-I", "-m", "compileall", "-qq", b.Dir); !tool.Refused(err) {
		return err
	}
	return nil
}

// Entry starts the manifest's command.
func (Bundle) Entry(_ server.Recipe, runtime server.Runtime, dir string) (server.Invocation, error) {
	manifest, err := readManifest(os.DirFS(dir), "")
	if err != nil {
		return server.Invocation{}, err
	}
	words := manifest.commandLine(dir)
	entry := server.Invocation{Command: words[0], Args: words[1:], PackageDir: dir, PathDirs: runtime.PathDirs()}
	switch file, own := manifest.ownProgram(dir); {
	case manifest.usesUV():
		return manifest.uvEntry(dir)
	case runtime.Path != "":
		entry.Command = runtime.Path
	case own:
		entry.Command = file
	case words[0] == "" || strings.HasPrefix(file, dir+"/") && strings.Contains(words[0], "/"):
		return server.Invocation{}, invalidBundle("the bundle lacks its command %q", strings.TrimPrefix(words[0], dir+"/"))
	}
	return entry, nil
}

// Docs reads the bundle's README and manifest.
func (Bundle) Docs(_ server.Recipe, dir string) build.Docs {
	manifest, _ := readManifest(os.DirFS(dir), "")
	return build.Docs{Readme: build.Readme(dir), Homepage: manifest.Homepage}
}

// SourceNeed reads what the bundle's manifest, or the project in it, asks of the runtime.
func (Bundle) SourceNeed(source fs.FS, recipe server.Recipe, runtime server.Runtime) runtimes.Need {
	var declared struct {
		Compatibility struct{ Runtimes map[string]string }
	}
	_ = json.Unmarshal(build.ReadSmall(source, recipe.Path, "manifest.json"), &declared)
	bundled := declared.Compatibility.Runtimes[runtime.Name]
	if runtime.Name == runtimes.Node.Name {
		return cmp.Or(runtimes.Need(bundled), npm.Source{}.SourceNeed(source, recipe, runtime))
	}
	// Bundles write ">=3.8 <4" as npm would.
	bundled = regexp.MustCompile(`(\d) +([<>=!~])`).ReplaceAllString(bundled, "$1,$2")
	return cmp.Or(python.Source{}.SourceNeed(source, recipe, runtime), runtimes.Need(bundled))
}
