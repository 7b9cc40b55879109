package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxYAMLBytes is small because every edit parses the whole text again.
const maxYAMLBytes = 1 << 20

// A yamlTree also finds the objects in a list by their name, as if that were their key.
type yamlTree struct {
	text  []byte
	root  *yaml.Node // nil if the text is blank or all comments
	lines []int      // where each starts
}

// A yamlMember is a key with its value, or an element of a list, which has no key.
type yamlMember struct{ key, value *yaml.Node }

func parseYAML(text []byte) (tree, error) {
	if len(text) > maxYAMLBytes {
		return nil, fmt.Errorf("it is over the limit of %d MiB for YAML", maxYAMLBytes>>20)
	}
	t := &yamlTree{text: text, lines: []int{0}}
	for i, r := range string(text) {
		switch r {
		case '\n', '\u0085', '\u2028', '\u2029': // the parser counts them all
			t.lines = append(t.lines, i+len(string(r)))
		case '\r':
			if afterLineBreak(text, i) == i {
				return nil, errorAt(text, i, "a line ends in CR alone")
			}
		}
	}
	var first, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&first)
	if err == nil {
		if err = decoder.Decode(&second); err == nil {
			return nil, &Error{Line: second.Line, Cause: "a second document follows"}
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, explainYAML(err)
	}
	if len(first.Content) > 0 && !isBlank(first.Content[0]) {
		t.root = first.Content[0]
	}
	return t, nil
}

// explainYAML takes the line out of the library's message, and leaves any value out.
func explainYAML(err error) error {
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasPrefix(cause, "unknown anchor") {
		return errors.New("a value starts with * and is no alias; put it in quotes")
	}
	where, rest, _ := strings.Cut(strings.TrimPrefix(cause, "line "), ": ")
	if line, err := strconv.Atoi(where); err == nil {
		return &Error{Line: line, Cause: rest}
	}
	return errors.New(cause)
}

// isBlank reports whether nothing is written where a value could be.
func isBlank(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.Value == "" && n.Style == 0 && n.Anchor == ""
}

func isFlow(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 }

func isBlock(n *yaml.Node) bool { return len(n.Content) > 0 && !isFlow(n) }

func membersOf(n *yaml.Node) []yamlMember {
	var members []yamlMember
	for i, child := range n.Content {
		if n.Kind == yaml.SequenceNode {
			members = append(members, yamlMember{value: child})
		} else if i%2 == 1 {
			members = append(members, yamlMember{n.Content[i-1], child})
		}
	}
	return members
}

// name returns the node that names a member, or nil.
func (m yamlMember) name() *yaml.Node {
	if m.key != nil || m.value.Kind != yaml.MappingNode {
		return m.key
	}
	return memberOf(m.value, "name").value
}

func memberOf(n *yaml.Node, key string) yamlMember {
	for _, m := range membersOf(n) {
		if name := m.name(); name != nil && name.Value == key {
			return m
		}
	}
	return yamlMember{}
}

func (t *yamlTree) member(path Path) yamlMember {
	m := yamlMember{value: t.root}
	for ; len(path) > 0 && m.value != nil; path = path[1:] {
		m = memberOf(m.value, path[0])
	}
	return m
}

func (t *yamlTree) keys(path Path) ([]string, error) {
	var keys []string
	for depth := 0; depth <= len(path); depth++ {
		n := t.member(path[:depth]).value
		switch {
		case n == nil || isBlank(n):
			return nil, nil
		case n.Anchor != "" || n.Kind == yaml.AliasNode || memberOf(n, "<<").value != nil:
			return nil, &Error{Line: n.Line, Cause: "an anchor or alias stands for the servers, so an edit would reach further"}
		case n.Kind != yaml.MappingNode && depth == 0:
			return nil, &Error{Line: n.Line, Cause: "the document is not an object"}
		case n.Kind == yaml.ScalarNode:
			return nil, &Error{Line: n.Line, Cause: fmt.Sprintf("%s is not an object or a list", path[:depth])}
		}
		keys = keys[:0]
		seen := map[string]bool{}
		for _, m := range membersOf(n) {
			name := m.name()
			if name == nil {
				continue
			}
			if seen[name.Value] {
				return nil, &Error{Line: name.Line, Cause: fmt.Sprintf("the key %q is repeated", name.Value)}
			}
			seen[name.Value], keys = true, append(keys, name.Value)
		}
	}
	return keys, nil
}

// IsShared reports whether the value at path holds a YAML anchor or alias, through which an edit would reach other values.
func (d *Document) IsShared(path Path) bool {
	t, isYAML := d.tree.(*yamlTree)
	return isYAML && isShared(t.member(path).value)
}

func isShared(n *yaml.Node) bool {
	return n != nil && (n.Anchor != "" || n.Kind == yaml.AliasNode || slices.ContainsFunc(n.Content, isShared))
}

func (t *yamlTree) standard(path Path) ([]byte, error) {
	return appendJSON(nil, t.member(path).value), nil
}

// appendJSON follows no alias, so its result is no larger than the text allows.
func appendJSON(data []byte, n *yaml.Node) []byte {
	switch {
	case n == nil || n.Kind == yaml.AliasNode || n.ShortTag() == "!!null":
		return append(data, "null"...)
	case n.Kind == yaml.ScalarNode && n.ShortTag() == "!!bool":
		return strconv.AppendBool(data, strings.EqualFold(n.Value, "true"))
	case n.Kind == yaml.ScalarNode && n.ShortTag() != "!!str" && json.Valid([]byte(n.Value)):
		return append(data, n.Value...)
	case n.Kind == yaml.ScalarNode:
		return append(data, quote(n.Value)...)
	}
	brackets := "{}"
	if n.Kind == yaml.SequenceNode {
		brackets = "[]"
	}
	data = append(data, brackets[0])
	for i, m := range membersOf(n) {
		if i > 0 {
			data = append(data, ',')
		}
		if m.key != nil {
			data = append(data, quote(m.key.Value)+":"...)
		}
		data = appendJSON(data, m.value)
	}
	return append(data, brackets[1])
}

func (t *yamlTree) find(path Path) (place, bool) {
	m := t.member(path)
	if m.value == nil {
		return place{}, false
	}
	var p place
	if len(path) > 0 {
		p.names = []span{t.span(m.name())}
	}
	if !isBlock(m.value) && !isBlank(m.value) {
		p.value = t.span(m.value)
	}
	if m.value.Kind == yaml.SequenceNode {
		for _, element := range m.value.Content {
			p.elements = append(p.elements, t.span(element))
		}
	}
	return p, true
}
