package launch

import (
	"bufio"
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/confine"
	"github.com/mcpprep/mcpprep/internal/server"
)

var (
	scriptEndings = strings.Fields(".js .mjs .cjs .ts .mts .py .rb .php .sh .jar")
	// A store needs its directory, for a journal or the file that replaces it.
	storeEndings = strings.Fields(".db .sqlite .sqlite3 .duckdb .jsonl")
	// codeSettings name places that code is loaded from.
	codeSettings     = strings.Fields("PATH PYTHONPATH PYTHONHOME NODE_PATH LD_LIBRARY_PATH CLASSPATH JAVA_HOME VIRTUAL_ENV PLAYWRIGHT_BROWSERS_PATH")
	certificatePaths = strings.Fields("SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE")
)

// A grant is a path of the user's that a confined server gets.
type grant struct {
	// path is as it was named, and real without links.
	path, real string
	write      bool
	// asked is set for those in the definition's confine field.
	asked bool
}

// grants works out what a definition gives its server, beyond the system and its own files.
type grants struct {
	name   string
	places places
	// userHome is as the environment names it. homes are it and then ours, without links.
	userHome string
	homes    []string
	system   confine.Policy
	// dir is what the server takes a relative path to start from.
	dir  string
	list []grant
	// withheld are the paths that were asked for, and can't be given as they are now.
	withheld []string
	// refusal is for the first path that was meant for the server, and that it may not have.
	refusal error
}

// grantsOf reads the definition's own words, and those of the client that starts it.
// It takes nothing from a variable's value or from a package, neither of which anyone has approved.
func (l Launcher) grantsOf(plan Plan, places places, command process.Command, clientArgs []string) *grants {
	g, definition := &grants{name: plan.Entry.Name, places: places}, plan.Entry.Definition
	g.userHome, _ = os.UserHomeDir()
	g.homes = slices.Compact([]string{disk.Real(g.userHome), disk.Real(l.Home.Dir), disk.Real(l.Home.DataRoot)})
	g.system = confine.System(g.homes...)
	g.dir, _ = filepath.Abs(command.Dir)
	if asked := definition.Confine; asked != nil {
		for i, text := range slices.Concat(asked.Read, asked.Write) {
			g.ask(g.absolute(g.expand(text)), i >= len(asked.Read))
		}
	}
	words := slices.Clone(definition.Args)
	if index := definition.Index; index != nil {
		words = slices.Concat(words, index.Build, index.Update)
	}
	for _, word := range slices.Concat(each(words, g.expand), clientArgs) {
		for _, path := range g.pathsIn(word) {
			g.named(path, true)
		}
	}
	if definition.Cwd != "" {
		g.named(g.absolute(g.expand(definition.Cwd)), false)
	}
	if definition.IsIndexed() && plan.Project != "" {
		g.named(plan.Project, true)
	}
	g.settings(definition, command.Env)
	g.program(plan.Manifest.Runtime.Path)
	if definition.Installation == nil {
		g.command(command)
	}
	g.dropPlanted()
	return g
}

// expand returns "" for a text that depends on a variable. HOME is how a lock file names the user's home.
func (g *grants) expand(text string) string {
	filled, _ := server.Expand(text, func(name string) (string, bool) {
		if name == "HOME" {
			return g.userHome, true
		}
		return g.places.lookup(name)
	})
	return filled
}

func (g *grants) absolute(path string) string {
	switch {
	case path == "":
		return ""
	case path == "~" || strings.HasPrefix(path, "~/"):
		return filepath.Join(g.userHome, path[1:])
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(g.dir, path)
}

// pathsIn takes a word for a list only if the whole names nothing: "Photos, 2020" must not grant "Photos".
func (g *grants) pathsIn(word string) []string {
	paths := each(server.PathsIn(word), g.absolute)
	if whole := len(paths) - 1; whole > 0 && disk.Exists(paths[whole]) {
		return paths[whole:]
	}
	return paths
}

func (g *grants) coversHome(resolved string) bool {
	return slices.ContainsFunc(g.homes, func(home string) bool { return confine.Covers(resolved, home) })
}

// isOurs reports whether a path lies among mcpprep's own files.
func (g *grants) isOurs(resolved string) bool { return covered(g.homes[1:], resolved) }

func covered(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return confine.Covers(dir, path) })
}

func (g *grants) refuse(path string) {
	g.refusal = cmp.Or[error](g.refusal, fault.New(fault.Invalid, "grant-too-wide",
		"%s can't be confined and have %s, which would open your home or mcpprep's to it", g.name, path).
		WithHint("Name only the directories that it needs, or do without: --no-confine"))
}

func (g *grants) ask(path string, write bool) {
	resolved := disk.Real(path)
	switch isOwn := covered([]string{g.places.installation, g.places.data, g.places.index}, path); {
	case path == "":
	case g.coversHome(resolved) || g.isOurs(resolved) && !isOwn:
		g.refuse(path)
	case !isOwn && !disk.Exists(path):
		g.withheld = append(g.withheld, path)
	default:
		g.list = append(g.list, grant{path, resolved, write, true})
	}
}

// add takes a path that nobody asked for by name, and so passes over what can't be given.
func (g *grants) add(path string, write bool) {
	resolved, err := filepath.EvalSymlinks(path)
	decided := slices.ContainsFunc(g.list, func(other grant) bool {
		return other.real == resolved && (other.asked || other.write || !write)
	})
	if err == nil && path != "" && !decided && !g.coversHome(resolved) && !g.isOurs(resolved) && !covered(g.system.Read, resolved) {
		g.list = append(g.list, grant{path, resolved, write, false})
	}
}

// named grants a directory for writing, and a file for reading. needed refuses one that is too wide, instead of passing over it.
func (g *grants) named(path string, needed bool) {
	info, err := os.Stat(path)
	switch ending := strings.ToLower(filepath.Ext(path)); {
	case err == nil && info.IsDir():
		// As a setting or a flag's value, / is commonly part of an address.
		if needed && path != "/" && g.coversHome(disk.Real(path)) {
			g.refuse(path)
		}
		g.add(path, true)
	case slices.Contains(storeEndings, ending):
		g.store(path)
	case err != nil:
	case slices.Contains(scriptEndings, ending):
		g.script(path)
	default:
		g.add(path, info.Mode()&os.ModeSocket != 0)
	}
}

func (g *grants) store(path string) {
	if dir := filepath.Dir(path); g.coversHome(disk.Real(dir)) || dir == os.TempDir() {
		g.add(path, true)
	} else {
		g.add(dir, true)
	}
}

func (g *grants) settings(definition server.Definition, env []string) {
	for _, name := range slices.Sorted(maps.Keys(definition.Env)) {
		for _, path := range g.pathsIn(g.expand(definition.Env[name])) {
			switch {
			case slices.Contains(codeSettings, name):
				g.add(path, false)
			case name == server.MemoryVariable:
				g.store(path)
			default:
				g.named(path, definition.Env[name] == "${project}")
			}
		}
	}
	// These come from the user's environment, and not from a file that the server may be able to write.
	for _, name := range certificatePaths {
		g.add(g.absolute(os.Getenv(name)), false)
	}
	if graph := os.Getenv(server.MemoryVariable); graph != "" && overridden(definition, env) {
		g.store(g.absolute(graph))
	}
}

// script grants a program's source with the package around it.
func (g *grants) script(path string) {
	g.add(path, false)
	if before, _, found := strings.Cut(path, "/node_modules/"); found {
		g.add(before+"/node_modules", false)
		return
	}
	for dir := filepath.Dir(path); dir != "/" && !g.coversHome(disk.Real(dir)); dir = filepath.Dir(dir) {
		if disk.Exists(dir, "package.json") || disk.Exists(dir, "pyproject.toml") {
			g.add(dir, false)
			return
		}
	}
}

// program grants an executable and, if it is in a bin directory, what is installed with it. The
// rest of its prefix stays closed: ~/.local and ~/.cargo hold credentials too.
func (g *grants) program(path string) {
	if path == "" {
		return
	}
	for _, file := range slices.Compact([]string{path, disk.Real(path)}) {
		if covered(g.system.Read, file) {
			continue
		}
		g.add(file, false)
		if prefix := filepath.Dir(filepath.Dir(file)); filepath.Base(filepath.Dir(file)) == "bin" && !g.coversHome(prefix) {
			for _, part := range []string{"bin", "lib", "lib64", "libexec", "ssl", "pyvenv.cfg"} {
				g.add(filepath.Join(prefix, part), false)
			}
		}
	}
}

// command grants a plain command, and the interpreter that its first line names.
func (g *grants) command(command process.Command) {
	path, err := process.LookPath(command.Path, command.Env, command.Dir)
	if err != nil {
		return
	}
	g.program(path)
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	first, _ := bufio.NewReaderSize(file, 256).ReadSlice('\n')
	line, isScript := strings.CutPrefix(string(first), "#!")
	if !isScript {
		return
	}
	g.script(disk.Real(path))
	for _, word := range strings.Fields(line) {
		if interpreter, err := process.LookPath(word, command.Env, command.Dir); err == nil {
			g.program(interpreter)
		}
	}
}

// dropPlanted leaves out a path that goes through a link where the server can write, since it could point that anywhere.
func (g *grants) dropPlanted() {
	writable := []string{disk.Real(g.places.data)}
	for _, given := range g.list {
		if given.write {
			writable = append(writable, given.real)
		}
	}
	g.list = slices.DeleteFunc(g.list, func(given grant) bool {
		planted := given.path != given.real && followsLinkIn(writable, given.path)
		if planted && given.asked {
			g.withheld = append(g.withheld, given.path)
		}
		return planted
	})
}

// followsLinkIn reports whether the way to an absolute path takes a link that lies in one of dirs, even after other links.
func followsLinkIn(dirs []string, path string) bool {
	const maxLinks = 40 // the kernel's own limit
	at, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		if links++; links > maxLinks || covered(dirs, at) {
			return true
		}
		if filepath.IsAbs(target) {
			at = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return false
}

// paths returns the fewest paths that say what is granted.
func (g *grants) paths() (read, write []string) {
	list := slices.SortedStableFunc(slices.Values(g.list), func(a, b grant) int { return cmp.Compare(a.real, b.real) })
	for _, given := range list {
		if given.write && !covered(write, given.real) {
			write = append(write, given.real)
		}
	}
	for _, given := range list {
		if !covered(write, given.real) && !covered(read, given.real) {
			read = append(read, given.real)
		}
	}
	return read, write
}
