package formats

import (
	"testing"
	"testing/fstest"
)

func FuzzReadOffersOnlyValidDefinitions(f *testing.F) {
	files := []string{"server.json", "manifest.json", "package.json", "pyproject.toml", "other.json"}
	f.Add(uint8(0), `{"name": "a/b", "version": "1.0.0", "packages": [{"registryType": "npm", "identifier": "b", "version": "1.0.0", "transport": {"type": "stdio"},
		"packageArguments": [{"type": "named", "name": "--x", "value": "{v}", "variables": {"v": {"default": "1"}}}]}], "remotes": [{"type": "streamable-http", "url": "https://example.com"}]}`)
	f.Add(uint8(1), `{"manifest_version": "0.2", "name": "b", "server": {"type": "node", "mcp_config": {"command": "node", "args": ["${__dirname}/a.js", "${user_config.k}"]}}, "user_config": {"k": {"type": "string"}}}`)
	f.Add(uint8(2), `{"name": "b", "version": "1.0.0", "bin": {"b": "a.js"}}`)
	f.Add(uint8(3), "[project]\nname = 'b'\nversion = '1'\n[project.scripts]\nb = 'b:main'\n")
	f.Fuzz(func(t *testing.T, which uint8, content string) {
		file := files[int(which)%len(files)]
		servers, _ := Read(Tree{Files: fstest.MapFS{file: {Data: []byte(content)}}}, file)
		for _, server := range servers {
			if err := server.Definition.Validate(); err != nil && server.Unsupported == "" && server.Download == "" {
				t.Fatalf("%+v is offered: %v", server, err)
			}
		}
	})
}
