package formats

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpprep/mcpprep/internal/base/strictjson"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Tree is a captured source.
type Tree struct {
	Files fs.FS
	// Digest names the artifact that holds Files. It is empty where a manifest
	// came without the files around it, so that nothing can be built from them.
	Digest string
	// Packed marks a bundle, which its publisher has built.
	Packed bool
}

// Server is one way to get a server that a file describes.
type Server struct {
	// Label tells it from the others in its file.
	Label string
	// Name, Version and Description are as the file gives them.
	Name, Version, Description string
	// Program is set where a package has several.
	Program    string
	Definition server.Definition
	// Command is the program that a bundle starts.
	Command string
	// Download is the URL of the bundle that completes the definition.
	Download string
	// Registry is where the package is published, unless that is its ecosystem's public one.
	Registry server.Registry
	// Listed marks what a server.json lists: something that was published, not the files beside it.
	Listed bool
	// Unsupported says why it can't be installed.
	Unsupported string
	// Notes say what the definition leaves out or assumes.
	Notes []string
	// Guessed marks a published package that only shares its name with the source.
	Guessed bool
	// Doubtful marks a program that shows no sign of being an MCP server.
	Doubtful bool
}

func (s *Server) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// refuse keeps the first reason, which is the one that causes the others.
func (s *Server) refuse(format string, args ...any) {
	if s.Unsupported == "" {
		s.Unsupported = fmt.Sprintf(format, args...)
	}
}

// A reader returns nothing, and no error, for a file that describes no server.
type reader func(tree Tree, file string, data []byte) ([]Server, error)

func readerFor(file string) reader {
	switch strings.ToLower(path.Base(file)) {
	case "server.json":
		return readServerJSON
	case "manifest.json":
		return readBundleManifest
	case "package.json":
		return readPackageJSON
	case "pyproject.toml":
		return readPyproject
	}
	return nil
}

// Recognizes reports whether a file's name is that of a format.
func Recognizes(file string) bool { return readerFor(file) != nil }

// Read returns the servers that a file describes. A file with an unusual name is told by its content.
func Read(tree Tree, file string) ([]Server, error) {
	data, err := tree.read(file)
	if err != nil {
		return nil, err
	}
	read := readerFor(file)
	if read == nil {
		read = readByContent
	}
	servers, err := read(tree, file, data)
	for i := range servers {
		servers[i].validate()
	}
	return servers, err
}

// validate refuses what the catalog or an installer would.
func (s *Server) validate() {
	s.Definition = s.Definition.Normalize()
	settings := s.Definition
	if recipe := settings.Installation; recipe != nil {
		if err := recipe.Validate(); err != nil {
			s.refuse("%v", err)
			// A sound recipe stands in, so that the rest is judged by itself.
			settings.Installation = &server.Recipe{Type: "npm", Package: "any"}
		}
	}
	if err := settings.Validate(); err != nil {
		s.refuse("%v", err)
		// What is refused may be a secret, which must not be shown.
		s.Definition.Args, s.Definition.Env, s.Definition.URL, s.Definition.Headers = nil, nil, "", nil
	}
}

func readByContent(tree Tree, file string, data []byte) ([]Server, error) {
	if strings.EqualFold(path.Ext(file), ".toml") {
		return readPyproject(tree, file, data)
	}
	for _, read := range []reader{readBundleManifest, readPackageJSON} {
		if servers, err := read(tree, file, data); err == nil && len(servers) > 0 {
			return servers, nil
		}
	}
	return readServerJSON(tree, file, data)
}

func (t Tree) read(file string) ([]byte, error) {
	content, err := t.Files.Open(file)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return text.Read(content, file, strictjson.MaxBytes)
}

func (t Tree) has(elements ...string) bool {
	_, err := fs.Stat(t.Files, path.Join(elements...))
	return err == nil
}

// recipePath returns the directory of a file as a recipe spells it.
func recipePath(file string) string {
	dir, _ := path.Split(file)
	return strings.TrimSuffix(dir, "/")
}

// decodeObject reads a JSON file. Other programs use the same file names, so one that isn't an object is left alone.
func decodeObject(file string, data []byte, value any) error {
	clean, err := strictjson.Clean(file, data, strictjson.MaxBytes)
	if err != nil || jsontext.Value(clean).Kind() != '{' {
		return err
	}
	return decode(file, clean, value)
}

// decode matches names without regard to case, _ and -, which covers the schemas before and after camelCase.
func decode(what string, data []byte, value any) error {
	err := json.Unmarshal(data, value, json.MatchCaseInsensitiveNames(true))
	if mismatch, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("%s: the value at %q has the wrong type", what, mismatch.JSONPointer)
	}
	return err
}

type scalar = strictjson.Scalar
