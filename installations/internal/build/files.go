package build

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
)

// The sizes past which a package's files are not read.
const (
	MaxManifest = 1 << 20
	MaxReadme   = 4 << 20
	MaxLock     = 32 << 20
)

// Docs is what a package says about itself. Either field may be empty, and
// neither is yet safe for a terminal.
type Docs struct {
	Readme   string `json:"readme,omitempty"`
	Homepage string `json:"homepage,omitempty"`
}

// Readme returns the README of the first of dirs that has one. Links are not followed.
func Readme(dirs ...string) string {
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, name := range []string{"readme.md", "readme.markdown", "readme.rst", "readme.txt", "readme"} {
			for _, entry := range entries {
				if !strings.EqualFold(entry.Name(), name) || !entry.Type().IsRegular() {
					continue
				}
				if content, err := text.ReadFile(dir+"/"+entry.Name(), MaxReadme); err == nil {
					return string(content)
				}
			}
		}
	}
	return ""
}

// HoldsFile reports whether any file under dir has the extension.
func HoldsFile(dir, extension string) (found bool, err error) {
	err = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasSuffix(name, extension) {
			found = true
			return fs.SkipAll
		}
		return err
	})
	return found, err
}

// ReadSmall returns a manifest's text, or nil.
func ReadSmall(tree fs.FS, dir, name string) []byte {
	file, err := tree.Open(path.Join(dir, name))
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := text.Read(file, name, MaxManifest)
	return data
}

// ChooseBin picks from bins, a map of name to file, as npx does: the one asked
// for, else the only file, else the one named after the package.
func ChooseBin(recipe server.Recipe, bins map[string]string, packageName string) (string, error) {
	names := slices.Sorted(maps.Keys(bins))
	choices := text.Line(strings.Join(names, ", "), 400)
	switch {
	case len(bins) == 0:
		return "", fault.New(fault.Failed, "no-bin", "%s has no program to run", recipe.Label()).
			WithHint("It may be a library. Its README should name the package that holds the server.")
	case recipe.Bin != "" && bins[recipe.Bin] == "":
		return "", fault.New(fault.Failed, "unknown-bin", "%s has no program %q, only: %s", recipe.Label(), recipe.Bin, choices).
			WithHint("Choose one with --bin NAME.")
	case recipe.Bin != "":
		return bins[recipe.Bin], nil
	case len(slices.Compact(slices.Sorted(maps.Values(bins)))) == 1:
		return bins[names[0]], nil
	case bins[packageName] != "":
		return bins[packageName], nil
	}
	return "", fault.New(fault.Failed, "ambiguous-bin", "%s has several programs: %s", recipe.Label(), choices).
		WithHint("Choose one with --bin NAME.")
}

// Program is what a file's first bytes say about how to start it.
type Program struct {
	// Interpreter is the shebang's program and arguments, with env seen through.
	Interpreter []string
	// Env holds the settings that the shebang gives to env.
	Env    map[string]string
	Binary bool
	// Head is the start of the file.
	Head string
}

// ReadProgram reads the start of a file.
func ReadProgram(path string) (Program, error) {
	file, err := os.Open(path)
	if err != nil {
		return Program{}, err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 4096))
	return parseProgram(string(text.WithoutMark(head))), err
}

func parseProgram(head string) Program {
	p := Program{Head: head}
	line, _, _ := strings.Cut(p.Head, "\n")
	line, isScript := strings.CutPrefix(line, "#!")
	if !isScript {
		p.Binary = strings.ContainsRune(p.Head[:min(32, len(p.Head))], 0) // ELF and Mach-O headers both hold one.
		return p
	}
	words := strings.Fields(line)
	if len(words) > 0 && filepath.Base(words[0]) == "env" {
		for words = words[1:]; len(words) > 0 && (words[0][0] == '-' || strings.Contains(words[0], "=")); words = words[1:] {
			if name, value, ok := strings.Cut(words[0], "="); ok && text.IsWord(name, "_") {
				if p.Env == nil {
					p.Env = map[string]string{}
				}
				p.Env[name] = strings.Trim(value, `"'`)
			}
		}
	}
	p.Interpreter = words
	return p
}

// RunsOn reports whether the shebang names one of the programs.
func (p Program) RunsOn(programs []string) bool {
	return len(p.Interpreter) > 0 && slices.Contains(programs, filepath.Base(p.Interpreter[0]))
}
