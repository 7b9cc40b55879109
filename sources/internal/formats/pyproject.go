package formats

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/mcpprep/mcpprep/internal/server"
)

type pyproject struct {
	Project struct {
		pythonPackage
		Dependencies []string
	}
	// Poetry had a table of its own before it took up the standard one.
	Tool struct {
		Poetry struct {
			pythonPackage
			Dependencies map[string]any
		}
	}
}

type pythonPackage struct {
	Name, Version, Description string
	Scripts                    map[string]any
}

func readPyproject(tree Tree, file string, data []byte) ([]Server, error) {
	var manifest pyproject
	if err := toml.Unmarshal(data, &manifest); err != nil {
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := located.Position()
			return nil, fmt.Errorf("%s, line %d: %w", file, line, err)
		}
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	project, poetry := manifest.Project, manifest.Tool.Poetry
	programs := server.SortedKeys(project.Scripts, poetry.Scripts)
	usesMCP := slices.ContainsFunc(slices.AppendSeq(project.Dependencies, maps.Keys(poetry.Dependencies)), isMCPRequirement)
	var servers []Server
	for _, program := range programs {
		found := Server{
			Label: program, Name: cmp.Or(project.Name, poetry.Name), Version: cmp.Or(project.Version, poetry.Version),
			Description: cmp.Or(project.Description, poetry.Description), Doubtful: !usesMCP,
		}
		if len(programs) > 1 {
			found.Program = program
		}
		recipe := &server.Recipe{Type: "pypi", Package: found.Name, Version: found.Version, Bin: program}
		found.Definition.Installation = recipe
		if tree.Digest == "" {
			found.guessPublished("the file comes without its code")
		} else {
			recipe.Type, recipe.Source, recipe.Path = "python-source", tree.Digest, recipePath(file)
		}
		servers = append(servers, found)
	}
	return servers, nil
}

func isMCPRequirement(requirement string) bool {
	name := strings.ToLower(strings.TrimSpace(requirement))
	if end := strings.IndexAny(name, " [<>=!~;@("); end >= 0 {
		name = name[:end]
	}
	return name == "mcp" || name == "fastmcp"
}
