package mcpb

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/installations/internal/build"
	"github.com/mcpprep/mcpprep/installations/internal/python"
	"github.com/mcpprep/mcpprep/installations/internal/runtimes"
	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/strictjson"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
)

type bundleManifest struct {
	Homepage      string
	Compatibility struct{ Platforms []string }
	Server        struct {
		Type       string
		EntryPoint string `json:"entry_point"`
		Config     struct {
			command
			Overrides map[string]command `json:"platform_overrides"`
		} `json:"mcp_config"`
	}
}

type command struct {
	Command string
	// Args are text, but publishers also write numbers and booleans.
	Args []any
}

func readManifest(tree fs.FS, dir string) (manifest bundleManifest, err error) {
	file, err := tree.Open(path.Join(dir, "manifest.json"))
	if err != nil {
		return manifest, invalidBundle("the bundle has no manifest.json")
	}
	defer file.Close()
	data, err := text.Read(file, "manifest.json", build.MaxManifest)
	if err != nil {
		return manifest, err
	}
	if data, err = strictjson.Clean("manifest.json", data, build.MaxManifest); err != nil {
		return manifest, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&manifest); err != nil {
		return manifest, invalidBundle("the bundle's manifest.json: %w", err)
	}
	return manifest, nil
}

func invalidBundle(format string, args ...any) error {
	return fault.New(fault.Invalid, "invalid-bundle", format, args...).WithHint("Check it with mcpb validate, or tell its publisher.")
}

// commandLine returns the command for this system, up to the first argument
// that takes a user's setting. The definition holds the rest.
func (m bundleManifest) commandLine(dir string) []string {
	config, override := m.Server.Config.command, m.Server.Config.Overrides[goruntime.GOOS]
	if override.Args != nil {
		config.Args = override.Args
	}
	home, _ := os.UserHomeDir()
	fill := strings.NewReplacer("${__dirname}", dir, "${HOME}", home, "${/}", "/", "${pathSeparator}", "/",
		"${DESKTOP}", home+"/Desktop", "${DOCUMENTS}", home+"/Documents", "${DOWNLOADS}", home+"/Downloads")
	words := []string{fill.Replace(cmp.Or(override.Command, config.Command, m.Server.EntryPoint))}
	for _, value := range config.Args {
		arg := fmt.Sprint(value)
		if strings.Contains(arg, "${user_config.") {
			break
		}
		words = append(words, fill.Replace(arg))
	}
	return words
}

func (m bundleManifest) usesUV() bool { return m.Server.Type == "uv" || m.commandLine("")[0] == "uv" }

func (m bundleManifest) runtime() *runtimes.Kind {
	switch command := m.commandLine("")[0]; {
	case m.usesUV(), slices.Contains(runtimes.Python.Programs, command):
		return runtimes.Python
	case slices.Contains(runtimes.Node.Programs, command):
		return runtimes.Node
	}
	return nil
}

// ownProgram returns the command's file if the bundle brings it.
func (m bundleManifest) ownProgram(dir string) (string, bool) {
	file := m.commandLine(dir)[0]
	if !filepath.IsAbs(file) {
		file = filepath.Join(dir, file)
	}
	info, err := os.Stat(file)
	return file, err == nil && info.Mode().IsRegular() && strings.HasPrefix(filepath.Clean(file), dir+"/")
}

// uvEntry does what "uv run" would, with the environment that is already built.
func (m bundleManifest) uvEntry(dir string) (server.Invocation, error) {
	script := filepath.Join(dir, m.Server.EntryPoint)
	if !filepath.IsLocal(m.Server.EntryPoint) || !disk.Exists(script) {
		return server.Invocation{}, invalidBundle("the bundle lacks its entry point %q", m.Server.EntryPoint)
	}
	entry := python.ScriptEntry(dir, script)
	words := m.commandLine(dir)
	if at := slices.IndexFunc(words, func(word string) bool { return filepath.Clean(word) == script || filepath.Join(dir, word) == script }); at >= 0 {
		entry.Args = append(entry.Args, words[at+1:]...)
	}
	// uv would install the project itself, which makes its packages importable.
	entry.Env = map[string]string{"PYTHONPATH": dir + ":" + filepath.Join(dir, "src")}
	return entry, nil
}
