package installations

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/fault"
	"github.com/mcpprep/mcpprep/internal/text"
)

// Entry is how to start what was installed. The definition's arguments follow Args.
type Entry struct {
	Command string            `json:"command"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	// PathDirs lead the server's PATH.
	PathDirs []string `json:"path_dirs,omitempty"`
	// PackageDir holds the package's own files.
	PackageDir string `json:"package_dir,omitempty"`
}

// FindEntry names the command in a directory that Install filled. It runs
// nothing. variables are the names of those that the definition gives the
// server, which a container would not otherwise inherit.
func FindEntry(recipe Recipe, runtime Runtime, dir string, variables []string) (Entry, error) {
	ecosystem, err := recipe.ecosystem()
	if err != nil {
		return Entry{}, err
	}
	entry, err := ecosystem.entry(recipe, runtime, dir)
	if err == nil && runtime.Name == containerRuntime.name {
		for _, name := range slices.Compact(slices.Sorted(slices.Values(variables))) {
			entry.Args = slices.Insert(entry.Args, len(entry.Args)-1, "--env", name) // The image comes last.
		}
	}
	return entry, err
}

// chooseBin picks from bins, a map of name to file, as npx does: the one asked
// for, else the only file, else the one named after the package.
func chooseBin(recipe Recipe, bins map[string]string, packageName string) (string, error) {
	names := slices.Sorted(maps.Keys(bins))
	choices := text.Line(strings.Join(names, ", "), 400)
	switch {
	case len(bins) == 0:
		return "", fault.New(fault.Failed, "no-bin", "%s has no program to run", recipe.label()).
			WithHint("It may be a library. Its README should name the package that holds the server.")
	case recipe.Bin != "" && bins[recipe.Bin] == "":
		return "", fault.New(fault.Failed, "unknown-bin", "%s has no program %q, only: %s", recipe.label(), recipe.Bin, choices).
			WithHint("Choose one with --bin NAME.")
	case recipe.Bin != "":
		return bins[recipe.Bin], nil
	case len(slices.Compact(slices.Sorted(maps.Values(bins)))) == 1:
		return bins[names[0]], nil
	case bins[packageName] != "":
		return bins[packageName], nil
	}
	return "", fault.New(fault.Failed, "ambiguous-bin", "%s has several programs: %s", recipe.label(), choices).
		WithHint("Choose one with --bin NAME.")
}

// program is what a file's first bytes say about how to start it.
type program struct {
	// interpreter is the shebang's program and arguments, with env seen through.
	interpreter []string
	// env holds the settings that the shebang gives to env.
	env    map[string]string
	binary bool
	// head is the start of the file.
	head string
}

func readProgram(path string) (program, error) {
	file, err := os.Open(path)
	if err != nil {
		return program{}, err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 4096))
	if err != nil {
		return program{}, err
	}
	p := program{head: strings.TrimPrefix(string(head), "\ufeff")}
	line, _, _ := strings.Cut(p.head, "\n")
	line, isScript := strings.CutPrefix(line, "#!")
	if !isScript {
		p.binary = strings.ContainsRune(p.head[:min(32, len(p.head))], 0) // ELF and Mach-O headers both hold one.
		return p, nil
	}
	words := strings.Fields(line)
	if len(words) > 0 && filepath.Base(words[0]) == "env" {
		for words = words[1:]; len(words) > 0 && (words[0][0] == '-' || strings.Contains(words[0], "=")); words = words[1:] {
			if name, value, ok := strings.Cut(words[0], "="); ok && isWord(name, "_") {
				if p.env == nil {
					p.env = map[string]string{}
				}
				p.env[name] = strings.Trim(value, `"'`)
			}
		}
	}
	p.interpreter = words
	return p, nil
}

// runsOn reports whether the shebang names one of a runtime's programs.
func (p program) runsOn(kind *runtimeKind) bool {
	return len(p.interpreter) > 0 && slices.Contains(kind.programs, filepath.Base(p.interpreter[0]))
}
