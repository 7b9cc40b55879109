package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

type tomlTree struct {
	text  []byte
	root  map[string]any
	items []tomlItem
}

// A tomlItem is a header or a key with its value, in the order of the text.
type tomlItem struct {
	span
	path     Path
	names    []span // the last keys of path, as this item spells them
	value    span   // empty for a header
	elements []span
	isHeader bool
	isInline bool // it stands between braces
}

// base is the path of the header, or inline table, that the item stands under.
func (i tomlItem) base() Path { return i.path[:len(i.path)-len(i.names)] }

const (
	maxTOMLDepth = 64
	// maxTOMLKeys bounds the decoder, which compares each key with all those before it.
	maxTOMLKeys = 20_000
)

func parseTOML(text []byte) (tree, error) {
	t := &tomlTree{text: text}
	if err := t.readItems(); err != nil {
		return nil, err
	}
	if err := toml.Unmarshal(text, &t.root); err != nil {
		located := &Error{Line: 1, Cause: strings.TrimPrefix(err.Error(), "toml: ")}
		if decode, ok := errors.AsType[*toml.DecodeError](err); ok {
			located.Line, _ = decode.Position()
		}
		return nil, located
	}
	return t, nil
}

// readItems refuses what is past a limit. At a syntax error it only stops, since the decoder says where that is.
func (t *tomlTree) readItems() error {
	var parser unstable.Parser
	parser.Reset(t.text)
	var table Path
	keysLeft := maxTOMLKeys
	for parser.NextExpression() {
		node, depth := parser.Expression(), 0
		if node.Kind == unstable.KeyValue {
			depth = len(table)
		}
		if err := checkLimits(node, depth, &keysLeft); err != nil {
			return err
		}
		if node.Kind == unstable.KeyValue {
			t.addPair(table, node, false)
			continue
		}
		header := named(nil, node)
		header.isHeader = true
		header.span = span{lineStart(t.text, header.names[0].start), header.names[len(header.names)-1].end}
		t.items, table = append(t.items, header), header.path
	}
	return nil
}

// checkLimits counts each part of a dotted key, and each list, as a level.
func checkLimits(node *unstable.Node, depth int, keysLeft *int) error {
	for children := node.Children(); children.Next(); {
		if children.Node().Kind == unstable.Key {
			depth, *keysLeft = depth+1, *keysLeft-1
		}
	}
	if node.Kind == unstable.Array {
		depth++
	}
	switch {
	case depth > maxTOMLDepth:
		return fmt.Errorf("it nests deeper than the limit of %d levels", maxTOMLDepth)
	case *keysLeft < 0:
		return fmt.Errorf("it is over the limit of %d keys", maxTOMLKeys)
	}
	for children := node.Children(); children.Next(); {
		if err := checkLimits(children.Node(), depth, keysLeft); err != nil {
			return err
		}
	}
	return nil
}

func rawSpan(node *unstable.Node) span {
	return span{int(node.Raw.Offset), int(node.Raw.Offset + node.Raw.Length)}
}

func named(base Path, node *unstable.Node) tomlItem {
	item := tomlItem{path: base}
	for keys := node.Key(); keys.Next(); {
		item.path = item.path.With(string(keys.Node().Data))
		item.names = append(item.names, rawSpan(keys.Node()))
	}
	return item
}

func (t *tomlTree) addPair(base Path, node *unstable.Node, isInline bool) {
	item := named(base, node)
	item.span, item.isInline = rawSpan(node), isInline
	afterKey := t.text[item.names[len(item.names)-1].end:item.end]
	item.value = span{item.end - len(bytes.TrimLeft(afterKey, " \t=")), item.end}
	value := node.Value()
	for children := value.Children(); value.Kind == unstable.Array && children.Next(); {
		item.elements = append(item.elements, rawSpan(children.Node()))
	}
	t.items = append(t.items, item)
	for children := value.Children(); value.Kind == unstable.InlineTable && children.Next(); {
		t.addPair(item.path, children.Node(), true)
	}
}

func (t *tomlTree) decoded(path Path) any {
	var value any = t.root
	for _, key := range path {
		table, _ := value.(map[string]any)
		value = table[key]
	}
	return value
}

func (t *tomlTree) keys(path Path) ([]string, error) {
	value := t.decoded(path)
	table, isTable := value.(map[string]any)
	if value != nil && !isTable {
		p, _ := t.find(path)
		return nil, errorAt(t.text, p.names[0].start, "%s is not a table", path)
	}
	var keys []string
	left := maps.Clone(table)
	for _, item := range t.items {
		if len(item.path) > len(path) && item.path.within(path) && left[item.path[len(path)]] != nil {
			keys = append(keys, item.path[len(path)])
			delete(left, item.path[len(path)])
		}
	}
	return keys, nil
}

func (t *tomlTree) standard(path Path) ([]byte, error) {
	data, err := json.Marshal(t.decoded(path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

func (t *tomlTree) find(path Path) (place, bool) {
	var p place
	for _, item := range t.items {
		if i := len(path) - 1 - len(item.base()); i >= 0 && item.path.within(path) {
			p.names = append(p.names, item.names[i])
		}
		if slices.Equal(item.path, path) {
			p.value, p.elements = item.value, item.elements
		}
	}
	return p, len(p.names) > 0
}
