package clients

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/base/secret"
	"github.com/mcpprep/mcpprep/internal/clients/internal/runner"
	"github.com/mcpprep/mcpprep/internal/server"
)

// A reading is an entry divided into what goes to the catalog and what stays in
// the client's file.
type reading struct {
	definition server.Definition
	// repository is the git source that the definition's recipe is to come from.
	repository string
	setup      Setup
	// shim is a runner that has yet to be asked which install scripts it runs.
	shim string
	// kept are the last arguments, from the first that must stay in the entry.
	kept []string
	// values are the declared variables' values, as the client's file spells them.
	values map[string]string
	// renamed maps each header to the variable that takes its place in the entry.
	renamed map[string]string
}

// understand reads an entry that doesn't start mcpprep. Its error says why the
// entry is best left alone.
func (c *config) understand(e entry) (reading, error) {
	r := reading{values: map[string]string{}}
	var err error
	switch {
	case e.problem != nil:
		err = e.problem
	case len(e.words) > 0:
		err = c.understandLocal(e, &r)
	case e.url != "":
		err = c.understandRemote(e, &r)
	default:
		err = errors.New("it has neither a command nor a URL")
	}
	if len(r.values) > 0 || len(r.kept) > 0 || r.definition.EnvFile != "" {
		r.definition.EnvClient = &server.ClientEntry{Client: c.Client, File: c.Path, Name: e.name, Project: e.scope, Args: len(r.kept) > 0}
	}
	r.definition = r.definition.Normalize()
	return r, err
}

// validate applies the catalog's rules early, so that a dry run knows of them.
func (r reading) validate() error {
	d := r.definition
	if r.repository != "" {
		d.Installation, d.Command = nil, r.repository // the recipe is not known yet
	}
	return d.Validate()
}

// spec is what prepare would be given for the same server, if anything.
func (r reading) spec() string {
	switch recipe := r.definition.Installation; {
	case r.repository != "" || recipe == nil:
		return r.repository
	case recipe.Version == "":
		return recipe.Type + ":" + recipe.Package
	case recipe.Type == "oci" && !digest.Valid(recipe.Version):
		return "oci:" + recipe.Package + ":" + recipe.Version
	default:
		return recipe.Type + ":" + recipe.Package + "@" + recipe.Version
	}
}

func (c *config) understandLocal(e entry, r *reading) error {
	start, err := runner.Parse(e.words, c.surroundings(e))
	if err != nil {
		return err
	}
	if runner.IsMCPRemote(start.Recipe) {
		if err := c.checkBridged(start.Args); err != nil {
			return err
		}
	}
	settings := e.env
	if start.Recipe != nil && start.Recipe.Type == "oci" {
		passed, movable := c.containerSettings(e, start.Passed)
		if movable {
			settings = passed
		} else {
			start = runner.Plain(e.words)
		}
	}
	r.setup = Setup{Registry: start.Registry, Runtime: start.Runtime, PicksScripts: start.PicksScripts}
	r.shim = start.Shim
	first := c.firstKept(start.Args)
	r.definition.Installation, r.repository = start.Recipe, start.Repository
	r.definition.Args, r.kept = slices.Clone(start.Args[:first]), start.Args[first:]
	if len(r.kept) >= len(e.words) || secret.SuspectValue(start.Repository) || secret.SuspectValue(start.Command) && strings.Contains(start.Command, " ") {
		return errors.New("its command holds a credential or a variable; give the arguments in a list of their own")
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		c.takeSetting(r, name, settings[name])
	}
	for _, name := range e.forwarded {
		if _, isSet := settings[name]; !isSet {
			r.declare(name, true)
		}
	}
	if path := r.definition.Env[server.MemoryVariable]; path != "" && keepsGraphBesideCode(r.definition) {
		r.definition.Env[server.MemoryVariable] = "${data}/" + filepath.Base(path)
	}
	return c.takePaths(e, r, start.Command)
}

// firstKept finds the first argument that must stay in the entry. Those after it
// stay too, since run can only append, and order matters.
func (c *config) firstKept(args []string) int {
	first := slices.IndexFunc(args, func(arg string) bool { return c.isClients(arg) || c.untilde(arg) != arg })
	if suspect := secret.FirstSuspect(args); first < 0 || suspect >= 0 && suspect < first {
		first = suspect
	}
	switch {
	case first < 0:
		return len(args)
	case first > 0 && !strings.HasPrefix(args[first], "-") && awaitsValue(args[first-1]):
		return first - 1 // a flag stays with its value
	}
	return first
}

// isClients reports whether text is the client's to fill in. Text that only looks
// like a reference counts, because a definition would fill it in.
func (c *config) isClients(text string) bool {
	return strings.Contains(text, "${") || len(c.client.variables.references(text)) > 0
}

func (c *config) takeSetting(r *reading, name, value string) {
	switch {
	case c.isSetting(name, value):
		setSetting(&r.definition, name, value)
	case name == "PATH" || !server.IsVariable(name):
		// The client goes on passing it. The runtime is on record, so a probe needs no PATH.
	default:
		r.values[name] = value
		r.declare(name, value == "" || slices.ContainsFunc(c.client.variables.references(value), func(ref reference) bool {
			return ref.isOptional || !ref.isKnowable()
		}))
	}
}

// isSetting reports whether a variable's value may go on record.
func (c *config) isSetting(name, value string) bool {
	return server.IsVariable(name) && !secret.SuspectName(name) && !secret.SuspectValue(value) && !c.isClients(value)
}

func setSetting(d *server.Definition, name, value string) {
	if d.Env == nil {
		d.Env = map[string]string{}
	}
	d.Env[name] = value
}

func (r *reading) declare(name string, isOptional bool) {
	switch d := &r.definition; {
	case slices.Contains(d.EnvVars, name) || slices.Contains(d.OptionalEnvVars, name):
	case isOptional:
		d.OptionalEnvVars = append(d.OptionalEnvVars, name)
	default:
		d.EnvVars = append(d.EnvVars, name)
	}
}

// containerSettings returns the variables that docker hands to the container. It
// reports false if the command line holds a value that can't be put on record.
func (c *config) containerSettings(e entry, passed []string) (map[string]string, bool) {
	settings := map[string]string{}
	for _, pair := range passed {
		name, value, inline := strings.Cut(pair, "=")
		own, inEntry := e.env[name]
		references := c.client.variables.references(value)
		isReference := len(references) == 1 && references[0].source == value && references[0].fallback == ""
		switch {
		case !inline && inEntry:
			settings[name] = own
		case inline && !inEntry && (isReference || !secret.SuspectName(name) && !secret.SuspectValue(value)):
			settings[name] = value
		case inline || !slices.Contains(e.forwarded, name):
			return nil, false
		}
	}
	return settings, true
}

// takePaths fixes what the entry leaves to the directory in which its client
// starts it, since a probe starts elsewhere. AsShown moves it to another checkout.
func (c *config) takePaths(e entry, r *reading, command string) error {
	project := cmp.Or(e.scope, c.Project)
	d := &r.definition
	if d.Cwd = c.absolute(c.untilde(e.cwd), project); d.Cwd == "" && project != "" && e.cwd == "" && e.mentionsFileIn(project) {
		d.Cwd = project
	}
	d.EnvFile = c.absolute(e.envFile, project)
	if d.Command = command; strings.Contains(command, "/") || c.isClients(command) {
		if d.Command = c.absolute(c.untilde(command), cmp.Or(d.Cwd, project)); d.Command == "" {
			return c.unknownCommand(command)
		}
	}
	return nil
}

func (c *config) unknownCommand(command string) error {
	start, _, _ := strings.Cut(command, "/")
	if name, isBare := strings.CutPrefix(start, "$"); isBare && server.IsVariable(name) && c.client.variables.form != "" && !c.isClients(start) {
		return fmt.Errorf("%s doesn't fill in %s, so it can't start this command; write %s", c.Client, start, fmt.Sprintf(c.client.variables.form, name))
	}
	return fmt.Errorf("its command %s is not a full path, and what it means is up to the client", command)
}

// untilde fills in a leading ~ in a command, an argument or a directory, if the client does.
func (c *config) untilde(text string) string {
	if c.client.fillsTilde && (text == "~" || strings.HasPrefix(text, "~/")) {
		return os.Getenv("HOME") + text[1:]
	}
	return text
}

// absolute returns the path that text stands for, or "" if only the client knows.
func (c *config) absolute(text, project string) string {
	path, complete := c.client.variables.expand(text, project)
	switch {
	case path == "" || !complete || strings.Contains(path, "${") || path[0] == '$' || path[0] == '~':
		return ""
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	case project != "":
		return filepath.Join(project, path)
	}
	return ""
}

func (e entry) mentionsFileIn(dir string) bool {
	return slices.ContainsFunc(slices.AppendSeq(slices.Clone(e.words), maps.Values(e.env)), func(word string) bool {
		return word != "" && !filepath.IsAbs(word) && (strings.HasPrefix(word, "./") || strings.HasPrefix(word, "../") || disk.Exists(dir, word))
	})
}

// awaitsValue reports whether the next argument may belong to this one.
func awaitsValue(arg string) bool { return strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=") }
