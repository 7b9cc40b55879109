// Package lockfile reads and writes a project's mcpprep.lock. It knows the
// format, and how to make a definition portable; it looks nothing up.
package lockfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/strictjson"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/indexes"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
)

const (
	// Name is the file's name in a project.
	Name     = "mcpprep.lock"
	schema   = "mcpprep/lock-1"
	maxBytes = 64 << 20
)

var errConflict = errors.New("merge conflict markers")

// File is a lock file. It holds no secret, absolute path or registry address.
type File struct {
	Schema  string            `json:"schema"`
	Servers map[string]Server `json:"servers"`
}

// Server is one locked server.
type Server struct {
	// Spec says where a captured source can be had again, or which range of a package to track.
	Spec string `json:"spec,omitempty"`
	// Commit is where a repository still has the captured files after its branch has moved.
	Commit     string            `json:"commit,omitempty"`
	Definition server.Definition `json:"definition"`
	Settings   indexes.Settings  `json:"settings,omitzero"`
	// Tools maps each tool to its digest. It is null for a server that was never probed.
	Tools map[string]string `json:"tools"`
	// Dependencies is the installer's own lock: as it is if that is a JSON object, else as a list of lines.
	Dependencies json.RawMessage `json:"dependencies,omitempty"`
}

// New returns an empty lock file.
func New() File { return File{Schema: schema, Servers: map[string]Server{}} }

// Path returns where a project's lock file is.
func Path(project string) string { return filepath.Join(project, Name) }

// Read returns a project's lock file, with every definition checked.
func Read(project string) (File, error) {
	file, err := load(project)
	if err != nil {
		return file, err
	}
	return file, file.checkVersions()
}

// load is Read for lock, which can repair a version.
func load(project string) (File, error) {
	if project == "" {
		return File{}, launch.NoProject(Name)
	}
	path := Path(project)
	data, err := text.ReadFile(path, maxBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return New(), fault.New(fault.NotFound, "no-lock-file", "%s has no %s", project, Name).WithHint("Write one with: mcpprep lock NAME...")
	}
	if err != nil {
		return New(), err
	}
	return parse(path, data)
}

func parse(path string, data []byte) (File, error) {
	var file File
	if err := strictjson.DecodeLarge(path, data, maxBytes, &file); err != nil || file.Schema != schema {
		return New(), diagnose(path, data, err)
	}
	if file.Servers == nil {
		file.Servers = map[string]Server{}
	}
	return file, file.checkForm()
}

// diagnose looks for the likely reasons before it blames the syntax.
func diagnose(path string, data []byte, err error) error {
	var head struct{ Schema string }
	_ = json.Unmarshal(data, &head)
	switch {
	case hasMarkers(data):
		return fault.New(fault.Invalid, "invalid-lock-file", "%s has %w", path, errConflict).WithHint("Merge it with: mcpprep lock")
	case strings.HasPrefix(head.Schema, "mcpprep/lock-") && head.Schema != schema:
		return fault.New(fault.Unsupported, "newer-lock-file", "%s was written by a newer mcpprep", path).WithHint("Upgrade mcpprep.")
	case err != nil:
		return err
	}
	return fault.New(fault.Invalid, "invalid-lock-file", "%s lacks \"schema\": %q", path, schema).WithHint("Write it again with mcpprep lock.")
}

// Validate refuses what lock would never have written.
func (f File) Validate() error {
	if err := f.checkForm(); err != nil {
		return err
	}
	return f.checkVersions()
}

func (f File) checkVersions() error {
	if edited := slices.DeleteFunc(f.Names(), func(name string) bool { return !f.Servers[name].isEdited() }); len(edited) > 0 {
		return f.editedByHand(edited...)
	}
	return nil
}

func (f File) checkForm() error {
	for _, name := range f.Names() {
		definition := f.Servers[name].Definition
		err := cmp.Or(server.ValidateName(name), definition.Validate(), checkSettings(f.Servers[name].Settings))
		if err == nil && definition.EnvClient != nil && !definition.EnvClient.IsPortable() {
			err = errors.New(`"env_client" may only name a file within ${project}`)
		}
		if err != nil {
			return fault.New(fault.Invalid, "invalid-lock-file", "%s, server %s: %v", Name, text.Line(name, 80), err).
				WithHint("Correct it, or take the file back from git.")
		}
	}
	return nil
}

// checkSettings keeps a file from a repository from naming a path here, or starting a download.
func checkSettings(settings indexes.Settings) error {
	if settings != (indexes.Settings{Resolve: settings.Resolve, Resources: settings.Resources}) {
		return errors.New(`its "settings" may only be "resolve" and "resources"`)
	}
	_, err := settings.Checked()
	return err
}

// Names returns the servers' names, sorted.
func (f File) Names() []string { return slices.Sorted(maps.Keys(f.Servers)) }

func (f File) has(name string) bool {
	_, found := f.Servers[name]
	return found
}

// Bytes returns the file as it is written: the same for the same servers, and one fact a line.
func (f File) Bytes() ([]byte, error) { return rawjson.Indented(f) }

// SetDependencies embeds an installer's lock.
func (s *Server) SetDependencies(lock []byte) (err error) {
	if bytes.HasPrefix(lock, []byte("{")) && json.Valid(lock) {
		s.Dependencies = lock
		return nil
	}
	s.Dependencies, err = json.Marshal(strings.Split(strings.TrimSuffix(string(lock), "\n"), "\n"))
	return err
}

// DependencyLock returns the installer's lock, or nil: the same bytes however the file was indented or its strings escaped.
func (s Server) DependencyLock() ([]byte, error) {
	if len(s.Dependencies) == 0 || string(s.Dependencies) == "null" {
		return nil, nil
	}
	if s.Dependencies[0] == '{' {
		lock := jsontext.Value(s.Dependencies).Clone()
		err := lock.Format(jsontext.WithIndent("  "))
		return append(lock, '\n'), err
	}
	var lines []string
	if err := json.Unmarshal(s.Dependencies, &lines); err != nil {
		return nil, fault.New(fault.Invalid, "invalid-lock-file", `%s: "dependencies" is neither an object nor a list of lines`, Name).
			WithHint("Write it again with mcpprep lock.")
	}
	return []byte(strings.Join(lines, "\n") + "\n"), nil
}

// Entries returns what the file would put in the project's scope.
func (f File) Entries(project string) ([]server.Entry, error) {
	entries := []server.Entry{}
	for _, name := range f.Names() {
		locked := f.Servers[name]
		entry := locked.entry(name, project)
		lock, err := locked.DependencyLock()
		if err != nil {
			return nil, err
		}
		if lock != nil && entry.Definition.Installation != nil {
			entry.Definition.Installation.Lock = digest.Bytes(lock)
		}
		entry.Revision = entry.Definition.Revision()
		entries = append(entries, entry)
	}
	return entries, nil
}

// entry lacks the dependency lock, and so the revision.
func (s Server) entry(name, project string) server.Entry {
	return server.Entry{
		Scope: project, Name: name, Definition: s.Definition.Normalize(), Enabled: true,
		Spec: strings.ReplaceAll(s.Spec, ProjectPlaceholder, project),
	}
}
