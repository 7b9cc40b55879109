package lockfile

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
)

// ProjectPlaceholder stands for the project's directory in a lock file.
const ProjectPlaceholder = "${" + server.ProjectPlaceholder + "}"

// forOthers is Portable for what leaves this machine, and so refuses a secret.
func forOthers(entry server.Entry, project string) (Server, error) {
	if err := CheckShareable(entry); err != nil {
		return Server{}, err
	}
	return Portable(entry, project)
}

// CheckShareable refuses an entry that would take a secret into a lock file, a pack or a queue.
func CheckShareable(entry server.Entry) error {
	err := server.CheckShareable(entry.Definition)
	if err == nil {
		return nil
	}
	refusal := fault.From(err)
	return fault.New(refusal.Code, refusal.Reason, "%s can't be shared: %s", entry.Name, refusal.Message).
		WithHint("Change it with mcpprep prepare %s, or configure. The old value stays on record, so have a new one issued.\n%s", entry.Name, refusal.Hint)
}

// Portable returns an entry as another machine can use it: paths in the project
// become ${project}, and a command on PATH its bare name. Any other path is refused.
func Portable(entry server.Entry, project string) (Server, error) {
	definition := entry.Definition.Normalize()
	if at := definition.EnvClient; at != nil {
		if *at = at.RelativeTo(project); !at.IsPortable() {
			definition.EnvClient = nil
		}
		if at.Args && definition.EnvClient == nil {
			return Server{}, fault.New(fault.Invalid, "not-portable", "some of %s's arguments stay in a client's file outside the project", entry.Name).
				WithHint("Give it arguments of its own, with ${project} or ${VAR}: mcpprep prepare SPEC --name NAME -- ARGS")
		}
	}
	if onPath, err := exec.LookPath(filepath.Base(definition.Command)); err == nil && onPath == definition.Command && !strings.HasPrefix(onPath, project+"/") {
		definition.Command = filepath.Base(onPath)
	}
	server := Server{Definition: definition}
	texts := []*string{&server.Definition.Command, &server.Definition.Cwd, &server.Definition.EnvFile}
	if recipe := definition.Installation; recipe != nil {
		recipe.Lock, server.Spec = "", entry.Spec
		texts = append(texts, &server.Spec)
	}
	lists := [][]string{definition.Args}
	if definition.Index != nil {
		lists = append(lists, definition.Index.Build, definition.Index.Update)
	}
	for _, list := range lists {
		for i := range list {
			texts = append(texts, &list[i])
		}
	}
	mover := newMover(project)
	if policy := definition.Confine; policy != nil {
		mover.moveGrants(policy.Read)
		mover.moveGrants(policy.Write)
	}
	for _, text := range texts {
		*text = mover.move(*text)
	}
	for name, value := range definition.Env {
		definition.Env[name] = mover.move(value)
	}
	mover.checkCommands(definition)
	if mover.stuck != "" {
		return Server{}, fault.New(fault.Invalid, "not-portable", "%s names %s, which is outside the project", entry.Name, mover.stuck).
			WithHint("Move that into the project, or put a variable in its place: --env HOME and ${HOME}/..., say.")
	}
	return server, nil
}

// mover rewrites paths, and remembers one that it couldn't.
type mover struct {
	inProject, absolute *regexp.Regexp
	stuck               string
}

func newMover(project string) *mover {
	const start = `(^|[=:,\s]|file://)`
	return &mover{
		inProject: regexp.MustCompile(start + regexp.QuoteMeta(project) + `($|[/:,#])`),
		absolute:  regexp.MustCompile(start + `(/[^/:,\s]+)[^:,\s]*`),
	}
}

func (m *mover) move(text string) string {
	// A match uses up the separator that the next path in a list starts after.
	for moved := ""; moved != text; {
		moved, text = text, m.inProject.ReplaceAllString(text, "${1}$"+ProjectPlaceholder+"${2}")
	}
	m.check(text)
	return text
}

// moveGrants also takes a path in the user's home, which stands for the same place in anyone's.
func (m *mover) moveGrants(paths []string) {
	home, err := os.UserHomeDir()
	for i, path := range paths {
		if within, inHome := strings.CutPrefix(path, home+"/"); inHome && err == nil && !m.inProject.MatchString(path) {
			path = "~/" + within
		}
		paths[i] = m.move(path)
	}
	slices.Sort(paths)
}

// check takes a text for a path only if its first element exists here: /api/v1 is none.
func (m *mover) check(text string) {
	for _, match := range m.absolute.FindAllStringSubmatch(text, -1) {
		if _, err := os.Lstat(match[2]); err == nil {
			m.stuck = strings.TrimPrefix(match[0], match[1])
		}
	}
}

// checkCommands covers the commands in which no placeholder is filled in.
func (m *mover) checkCommands(definition server.Definition) {
	commands := slices.Collect(maps.Values(definition.EnvFrom))
	if definition.Installation != nil {
		commands = append(commands, definition.Installation.Setup...)
	}
	for _, word := range slices.Concat(commands...) {
		if word != "/bin/sh" {
			m.check(strings.ReplaceAll(word, "/dev/null", ""))
		}
	}
}
