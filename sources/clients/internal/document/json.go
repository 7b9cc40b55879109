package document

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/mcpprep/mcpprep/internal/strictjson"
)

type jsonTree struct {
	text []byte
	root *hujson.Value // nil if the text is blank or all comments
	// indexes has the members of each object that has been looked into, by name.
	indexes map[*hujson.Object]map[string]int
}

func parseJSON(text []byte) (tree, error) {
	if skipFiller(text, 0) == len(text) {
		return &jsonTree{text: text}, nil
	}
	if err := strictjson.CheckDepth("it", text); err != nil {
		return nil, err
	}
	// hujson wants a line break after a last comment; editors don't.
	root, err := hujson.Parse(append(slices.Clip(text), '\n'))
	if err != nil {
		located := &Error{Line: 1, Cause: err.Error()}
		_, _ = fmt.Sscanf(located.Cause, "hujson: line %d", &located.Line)
		located.Line = min(located.Line, 1+bytes.Count(bytes.TrimRight(text, "\r\n"), []byte("\n")))
		located.Cause = withoutLiteral(strings.SplitN(located.Cause, ": ", 3)[2])
		return nil, located
	}
	return &jsonTree{text: text, root: &root, indexes: map[*hujson.Object]map[string]int{}}, nil
}

// withoutLiteral drops the text that hujson quotes, which may be a secret.
func withoutLiteral(cause string) string {
	if strings.HasPrefix(cause, "invalid literal") {
		return "not a valid string, number, true, false or null"
	}
	return cause
}

// afterComment steps over the comment that starts at offset, if one does.
func afterComment(text []byte, offset int) int {
	switch rest := text[offset:]; {
	case bytes.HasPrefix(rest, []byte("//")):
		return endOfLine(text, offset)
	case bytes.HasPrefix(rest, []byte("/*")):
		if i := bytes.Index(rest[2:], []byte("*/")); i >= 0 {
			return offset + i + 4
		}
	}
	return offset
}

// skipFiller steps over white space and comments.
func skipFiller(text []byte, offset int) int { return skip(text, offset, " \t\r\n") }

func skip(text []byte, offset int, blanks string) int {
	for {
		offset = len(text) - len(bytes.TrimLeft(text[offset:], blanks))
		next := afterComment(text, offset)
		if next == offset {
			return offset
		}
		offset = next
	}
}

func nameOf(m hujson.ObjectMember) string { return m.Name.Value.(hujson.Literal).String() }

func spanOf(v hujson.Value) span { return span{v.StartOffset, v.EndOffset} }

// member returns the object that holds the value at path, and its index there.
func (t *jsonTree) member(path Path) (*hujson.Object, int) {
	holder := t.value(path.parent())
	if holder == nil {
		return nil, -1
	}
	object, isObject := holder.Value.(*hujson.Object)
	if !isObject {
		return nil, -1
	}
	if i, found := t.index(object)[path[len(path)-1]]; found {
		return object, i
	}
	return nil, -1
}

// index gives each name's last member, which is the one that clients use.
func (t *jsonTree) index(object *hujson.Object) map[string]int {
	if t.indexes[object] == nil {
		t.indexes[object] = map[string]int{}
		for i, m := range object.Members {
			t.indexes[object][nameOf(m)] = i
		}
	}
	return t.indexes[object]
}

func (t *jsonTree) value(path Path) *hujson.Value {
	if len(path) == 0 {
		return t.root
	}
	if object, i := t.member(path); i >= 0 {
		return &object.Members[i].Value
	}
	return nil
}

func (t *jsonTree) keys(path Path) ([]string, error) {
	var keys []string
	for depth := 0; depth <= len(path); depth++ {
		value := t.value(path[:depth])
		if value == nil {
			return nil, nil
		}
		object, isObject := value.Value.(*hujson.Object)
		if !isObject {
			return nil, t.notObject(path[:depth], value)
		}
		index := t.index(object)
		if depth < len(path) && len(index) == len(object.Members) {
			continue
		}
		keys = keys[:0]
		for i, m := range object.Members {
			name := nameOf(m)
			if index[name] != i && (depth == len(path) || name == path[depth]) {
				return nil, errorAt(t.text, object.Members[index[name]].Name.StartOffset, "the key %q is repeated", name)
			}
			keys = append(keys, name)
		}
	}
	return keys, nil
}

func (t *jsonTree) notObject(path Path, value *hujson.Value) error {
	if len(path) == 0 {
		return errorAt(t.text, value.StartOffset, "the document is not an object")
	}
	return errorAt(t.text, value.StartOffset, "%s is not an object", path)
}

func (t *jsonTree) standard(path Path) ([]byte, error) {
	value := t.value(path)
	if value == nil {
		return []byte("null"), nil
	}
	plain := value.Clone()
	plain.Minimize()
	return plain.Pack(), nil
}

func (t *jsonTree) find(path Path) (place, bool) {
	value := t.value(path)
	if value == nil {
		return place{}, false
	}
	p := place{value: spanOf(*value)}
	if len(path) > 0 {
		object, i := t.member(path)
		p.names = []span{spanOf(object.Members[i].Name)}
	}
	if list, isList := value.Value.(*hujson.Array); isList {
		for _, element := range list.Elements {
			p.elements = append(p.elements, spanOf(element))
		}
	}
	return p, true
}
