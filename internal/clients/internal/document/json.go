package document

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpprep/mcpprep/internal/base/jsonc"
	"github.com/mcpprep/mcpprep/internal/base/strictjson"
)

// A jsonTree knows the members of only those objects that have been looked into, and
// reads again only the one that an edit falls in. Some clients keep their whole
// history in the file, and that costs no more than its bytes.
type jsonTree struct {
	text []byte
	root *jsonValue // nil if the text is blank or all comments
	// isCopy says that text is no longer the caller's, and can be edited in place.
	isCopy bool
}

type jsonValue struct {
	name string
	// key and value count from the brace of the object that holds them.
	key, value span
	// members and index are nil until the object is looked into. The index gives
	// each name's last member, which is the one that clients use.
	members []jsonValue
	index   map[string]int
}

// A node is a value at its place in the text. The zero node is an absent one.
type node struct {
	*jsonValue
	base int
}

func (n node) exists() bool     { return n.jsonValue != nil }
func (n node) keySpan() span    { return n.key.moved(n.base) }
func (n node) span() span       { return n.value.moved(n.base) }
func (n node) child(i int) node { return node{&n.members[i], n.span().start} }

func parseJSON(text []byte) (tree, error) {
	start := jsonc.SkipFiller(text, 0)
	if start == len(text) {
		return &jsonTree{text: text}, nil
	}
	if err := strictjson.CheckDepth("it", text); err != nil {
		return nil, err
	}
	end, err := jsonc.Check(text)
	if err != nil {
		return nil, errorAt(text, end, "%v", err)
	}
	return &jsonTree{text: text, root: &jsonValue{value: span{start, end}}}, nil
}

// items returns the elements of a list, or the keys and values of an object in turn. The text must have been checked.
func items(text []byte) []span {
	var spans []span
	decoder := jsonc.NewDecoder(text)
	_, _ = decoder.ReadToken()
	for {
		item, err := decoder.ReadValue()
		if err != nil {
			return spans // at the closing bracket
		}
		end := int(decoder.InputOffset())
		spans = append(spans, span{end - len(item), end})
	}
}

// open reports whether n is an object, and if so makes its members known.
func (t *jsonTree) open(n node) bool {
	if !n.exists() || t.text[n.span().start] != '{' {
		return false
	}
	if n.index == nil {
		source := n.span().of(t.text)
		spans := items(source)
		n.members, n.index = make([]jsonValue, len(spans)/2), make(map[string]int, len(spans)/2)
		for i := range n.members {
			name, _ := jsontext.AppendUnquote(nil, spans[2*i].of(source)) // it mends invalid UTF-8 as clients do
			n.members[i] = jsonValue{name: string(name), key: spans[2*i], value: spans[2*i+1]}
			n.index[n.members[i].name] = i
		}
	}
	return true
}

// member returns the object that holds the value at path, and its index there, or -1.
func (t *jsonTree) member(path Path) (node, int) {
	if holder := t.node(path.parent()); t.open(holder) {
		if i, found := holder.index[path[len(path)-1]]; found {
			return holder, i
		}
	}
	return node{}, -1
}

func (t *jsonTree) node(path Path) node {
	if len(path) == 0 {
		return node{jsonValue: t.root}
	}
	if holder, i := t.member(path); i >= 0 {
		return holder.child(i)
	}
	return node{}
}

func (t *jsonTree) keys(path Path) ([]string, error) {
	var keys []string
	for depth := 0; depth <= len(path); depth++ {
		object := t.node(path[:depth])
		if !object.exists() {
			return nil, nil
		}
		if !t.open(object) {
			return nil, t.notObject(path[:depth], object)
		}
		if depth < len(path) && len(object.index) == len(object.members) {
			continue
		}
		keys = keys[:0]
		for i, m := range object.members {
			if last := object.index[m.name]; last != i && (depth == len(path) || m.name == path[depth]) {
				return nil, errorAt(t.text, object.child(last).keySpan().start, "the key %q is repeated", m.name)
			}
			keys = append(keys, m.name)
		}
	}
	return keys, nil
}

func (t *jsonTree) notObject(path Path, n node) error {
	if len(path) == 0 {
		return errorAt(t.text, n.span().start, "the document is not an object")
	}
	return errorAt(t.text, n.span().start, "%s is not an object", path)
}

func (t *jsonTree) standard(path Path) ([]byte, error) {
	n := t.node(path)
	if !n.exists() {
		return []byte("null"), nil
	}
	return bytes.Clone(jsonc.Standard(n.span().of(t.text))), nil
}

func (t *jsonTree) find(path Path) (place, bool) {
	n := t.node(path)
	if !n.exists() {
		return place{}, false
	}
	p := place{value: n.span()}
	if len(path) > 0 {
		p.names = []span{n.keySpan()}
	}
	if t.text[p.value.start] == '[' {
		for _, element := range items(p.value.of(t.text)) {
			p.elements = append(p.elements, element.moved(p.value.start))
		}
	}
	return p, true
}

// replaceWithin makes an edit that lies between the braces of n, and reports false,
// with nothing changed, unless the innermost known object around it stays sound.
func (t *jsonTree) replaceWithin(n node, edit splice) bool {
	if !n.exists() || n.index == nil || edit.start <= n.span().start || edit.end >= n.span().end {
		return false
	}
	growth := len(edit.text) - (edit.end - edit.start)
	i := slices.IndexFunc(n.members, func(m jsonValue) bool { return m.value.moved(n.span().start).end > edit.end })
	if i >= 0 && t.replaceWithin(n.child(i), edit) {
		for later := i + 1; later < len(n.members); later++ {
			m := &n.members[later]
			m.key, m.value = m.key.moved(growth), m.value.moved(growth)
		}
	} else {
		edited := slices.Concat(t.text[n.span().start:edit.start], []byte(edit.text), t.text[edit.end:n.span().end])
		if end, err := jsonc.Check(edited); err != nil || end != len(edited) {
			return false
		}
		if !t.isCopy {
			t.text, t.isCopy = bytes.Clone(t.text), true
		}
		t.text = slices.Replace(t.text, edit.start, edit.end, []byte(edit.text)...)
		n.members, n.index = nil, nil
	}
	n.value.end += growth
	return true
}
