package formats

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/server"
)

type packageJSON struct {
	Name, Version, Description, MCPName scalar
	Private                             scalar
	// Bin is one path, or paths by name. Workspaces is a list, or an object with one.
	Bin, Workspaces               jsontext.Value
	Dependencies, DevDependencies map[string]jsontext.Value
}

func readPackageJSON(tree Tree, file string, data []byte) ([]Server, error) {
	var manifest packageJSON
	if err := decodeObject(file, data, &manifest); err != nil {
		return nil, err
	}
	programs, err := manifest.programs()
	if err != nil {
		return nil, fmt.Errorf(`%s: "bin" is neither a path nor paths by name`, file)
	}
	dir := path.Dir(file)
	locked := len(programs) > 0 && tree.Digest != "" && isLocked(tree, dir)
	var servers []Server
	for _, program := range slices.Sorted(maps.Keys(programs)) {
		found := Server{
			Label: program, Name: cmp.Or(string(manifest.Name), program), Version: string(manifest.Version),
			Description: string(manifest.Description), Doubtful: !manifest.usesMCP(),
		}
		if len(programs) > 1 {
			found.Program = program
		}
		recipe := &server.Recipe{Type: "npm", Package: string(manifest.Name), Version: found.Version, Bin: program}
		found.Definition.Installation = recipe
		switch {
		case locked:
			recipe.Type, recipe.Source, recipe.Path = "node-source", tree.Digest, recipePath(file)
		case manifest.Private == "true" || manifest.Name == "":
			found.refuse("it has no lock file to build from, and is not published")
		default:
			found.guessPublished("there is no lock file to build from")
		}
		servers = append(servers, found)
	}
	return servers, nil
}

// guessPublished offers the package of the source's name, which anyone may have published.
func (s *Server) guessPublished(why string) {
	recipe := s.Definition.Installation
	if isUnfilled(recipe.Version) {
		recipe.Version = ""
	}
	s.Guessed = true
	s.note("%s, so this is the %s package of the same name, which may be someone else's", why, recipe.Type)
}

func (p packageJSON) programs() (map[string]string, error) {
	var programs map[string]string
	switch p.Bin.Kind() {
	case 0:
		return nil, nil
	case '"':
		var only string
		err := json.Unmarshal(p.Bin, &only)
		return map[string]string{path.Base(string(p.Name)): only}, err
	}
	err := json.Unmarshal(p.Bin, &programs)
	return programs, err
}

func (p packageJSON) usesMCP() bool {
	names := slices.AppendSeq(slices.Collect(maps.Keys(p.Dependencies)), maps.Keys(p.DevDependencies))
	return p.MCPName != "" || slices.ContainsFunc(names, func(name string) bool {
		return strings.HasPrefix(name, "@modelcontextprotocol/") || name == "fastmcp" || name == "mcp-framework"
	})
}

// isLocked reports whether the package in dir has a lock: its own, or that of a workspace it is part of.
func isLocked(tree Tree, dir string) bool {
	for root := dir; ; root = path.Dir(root) {
		hasLock := slices.ContainsFunc(installations.NodeLocks(), func(lock string) bool { return tree.has(root, lock) })
		member := strings.TrimPrefix(dir, root+"/")
		if hasLock && (root == dir || readPackageIn(tree, root).hasWorkspace(member) || pnpmLocks(tree, root, member)) {
			return true
		}
		if root == "." {
			return false
		}
	}
}

// pnpmLocks reports whether the pnpm lock in root covers a workspace's member. pnpm lists them under importers.
func pnpmLocks(tree Tree, root, member string) bool {
	lock, err := tree.Files.Open(path.Join(root, "pnpm-lock.yaml"))
	if err != nil {
		return false
	}
	defer lock.Close()
	section := ""
	for lines := bufio.NewScanner(lock); lines.Scan(); {
		key, _, isKey := strings.Cut(lines.Text(), ":")
		if name, nested := strings.CutPrefix(key, "  "); isKey && !nested {
			section = key
		} else if section == "importers" && strings.Trim(name, `'"`) == member {
			return true
		}
	}
	return false
}

func (p packageJSON) hasWorkspace(dir string) bool {
	var workspaces struct{ Packages []string }
	if decode("workspaces", p.Workspaces, &workspaces.Packages) != nil && decode("workspaces", p.Workspaces, &workspaces) != nil {
		return false
	}
	member := false
	for _, pattern := range workspaces.Packages {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		pattern = path.Clean(pattern)
		matches, _ := path.Match(pattern, dir)
		if prefix, _, deep := strings.Cut(pattern, "**"); matches || deep && strings.HasPrefix(dir, prefix) {
			member = !excludes
		}
	}
	return member
}

func lacksNodeModules(tree Tree, dir string) bool {
	return len(readPackageIn(tree, dir).Dependencies) > 0 && !tree.has(dir, "node_modules")
}

// readPackageIn gives an empty package for a missing or broken file, which is reported when it is read for itself.
func readPackageIn(tree Tree, dir string) packageJSON {
	var manifest packageJSON
	file := path.Join(dir, "package.json")
	if data, err := tree.read(file); err != nil || decodeObject(file, data, &manifest) != nil {
		return packageJSON{}
	}
	return manifest
}

// ProgramFile returns the file in a tree that a node-source recipe starts, or "".
func ProgramFile(tree Tree, recipe server.Recipe) string {
	programs, _ := readPackageIn(tree, cmp.Or(recipe.Path, ".")).programs()
	if recipe.Type != "node-source" || programs[recipe.Bin] == "" {
		return ""
	}
	return path.Join(recipe.Path, programs[recipe.Bin])
}
