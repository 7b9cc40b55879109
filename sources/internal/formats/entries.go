package formats

import (
	"bytes"
	"path"

	"github.com/go-json-experiment/json/jsontext"
)

// Entries returns the paths that a package.json in a tree gives as its programs and modules. One may be a pattern.
func Entries(tree Tree, file string) (paths []string) {
	var named struct{ Bin, Main, Module, Exports, Imports jsontext.Value }
	if data, err := tree.read(file); err != nil || decodeObject(file, data, &named) != nil {
		return nil
	}
	for _, value := range []jsontext.Value{named.Bin, named.Main, named.Module, named.Exports, named.Imports} {
		tokens := jsontext.NewDecoder(bytes.NewReader(value))
		for token, err := tokens.ReadToken(); err == nil; token, err = tokens.ReadToken() {
			if kind, read := tokens.StackIndex(tokens.StackDepth()); token.Kind() == '"' && (kind != '{' || read%2 == 0) {
				paths = append(paths, path.Join(path.Dir(file), token.String()))
			}
		}
	}
	return paths
}
