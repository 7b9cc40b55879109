package document

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/text"
)

func isBareKey(name string) bool { return name != "" && text.IsAlphanumericOr(name, "_-") }

func (t *tomlTree) key(name string) string {
	if isBareKey(name) {
		return name
	}
	return quote(name)
}

func (t *tomlTree) dotted(path Path) string {
	keys := make([]string, len(path))
	for i, name := range path {
		keys[i] = t.key(name)
	}
	return strings.Join(keys, ".")
}

func (t *tomlTree) pair(path Path, value Value) string {
	return t.dotted(path) + " = " + t.inline(value)
}

func (t *tomlTree) inline(value Value) string {
	return oneLine(value, func(m Member) string { return t.pair(Path{m.Key}, m.Value) })
}

// insert writes a key beside its siblings, and an object near the top level as
// a table of its own. TOML lets nothing outside the braces add to an inline
// table, so there it is written inside them.
func (t *tomlTree) insert(path Path, value Value) ([]splice, error) {
	for _, item := range slices.Backward(t.items) {
		if !item.isHeader && path.within(item.path) {
			return t.insertInline(item, path, value)
		}
	}
	if object, isObject := value.(Object); isObject && len(path) <= 2 {
		return t.appendTable(path, object), nil
	}
	if t.decoded(path.parent()) == nil {
		return t.insert(path.parent(), Object{{path[len(path)-1], value}})
	}
	for _, item := range slices.Backward(t.items) {
		base := item.base()
		if item.isHeader {
			base = item.path
		}
		if !item.isInline && item.path.within(path.parent()) && path.within(base) {
			return []splice{{at(endOfLine(t.text, item.end)), lineEnding(t.text) + indentAt(t.text, item.start) + t.pair(path[len(base):], value)}}, nil
		}
	}
	return t.appendTable(path.parent(), Object{{path[len(path)-1], value}}), nil
}

func (t *tomlTree) insertInline(table tomlItem, path Path, value Value) ([]splice, error) {
	if t.text[table.value.start] != '{' {
		return nil, errorAt(t.text, table.start, "%s is not a table", table.path)
	}
	pair := t.pair(path[len(table.path):], value)
	if members := t.between(table.path); len(members) > 0 {
		return []splice{{at(members[len(members)-1].end), ", " + pair}}, nil
	}
	return []splice{{at(table.value.start + 1), pair}}, nil
}

// between lists the items directly between an inline table's braces.
func (t *tomlTree) between(table Path) []span {
	var members []span
	for _, item := range t.items {
		if item.isInline && slices.Equal(item.base(), table) {
			members = append(members, item.span)
		}
	}
	return members
}

// appendTable writes before the last line break, so that a file that ends
// without one still does.
func (t *tomlTree) appendTable(path Path, object Object) []splice {
	eol := lineEnding(t.text)
	lines := []string{fmt.Sprintf("[%s]", t.dotted(path))}
	for _, m := range object {
		lines = append(lines, t.pair(Path{m.Key}, m.Value))
	}
	table := strings.Join(lines, eol)
	if len(t.text) == 0 {
		return []splice{{at(0), table + eol}}
	}
	return []splice{{at(beforeLineBreak(t.text, len(t.text))), eol + eol + table}}
}

func (t *tomlTree) remove(path Path) []splice {
	i := slices.IndexFunc(t.items, func(item tomlItem) bool { return item.path.within(path) })
	if i < 0 {
		return nil
	}
	item := t.items[i]
	if item.isInline {
		return []splice{{withSeparator(item.span, t.between(item.base())), ""}}
	}
	lines, breaks := span{beforeBlanks(t.text, item.start), item.end}, 1
	if item.isHeader {
		breaks = 2 // the blank line above it goes too
		for i++; i < len(t.items) && !t.items[i].isHeader; i++ {
			lines.end = max(lines.end, t.items[i].end)
		}
	}
	lines.end = endOfLine(t.text, lines.end)
	isFirst := lines.start == 0
	for range breaks {
		if isFirst {
			lines.end = afterLineBreak(t.text, lines.end)
		} else {
			lines.start = beforeLineBreak(t.text, lines.start)
		}
	}
	return []splice{{lines, ""}}
}

func withSeparator(member span, members []span) span {
	switch i := slices.Index(members, member); {
	case i > 0:
		member.start = members[i-1].end
	case len(members) > 1:
		member.end = members[1].start
	}
	return member
}
