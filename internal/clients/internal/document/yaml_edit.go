package document

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const yamlIndent = "  "

// key leaves a name bare only where it is read back as that string.
func (t *yamlTree) key(name string) string {
	if spelled, err := yaml.Marshal(name); err == nil && isBareKey(name) && string(spelled) == name+"\n" {
		return name
	}
	return quote(name)
}

func (t *yamlTree) inline(value Value) string {
	if item, isItem := value.(Item); isItem {
		value = Object(item)
	}
	if object, isObject := value.(Object); isObject && len(object) > 0 && object[0].isItem() {
		return "[" + t.inlineMember(object[0]) + "]"
	}
	return oneLine(value, t.inlineMember)
}

func (t *yamlTree) inlineMember(m Member) string {
	if m.isItem() {
		return t.inline(m.Value)
	}
	return t.key(m.Key) + ": " + t.inline(m.Value)
}

// onLines spells a member in block style, starting with the line break before it.
func (t *yamlTree) onLines(m Member, indent string) string {
	start := lineEnding(t.text) + indent
	var lines strings.Builder
	switch value := m.Value.(type) {
	case Item:
		for _, field := range value {
			lines.WriteString(t.onLines(field, indent+"  "))
		}
		return start + "- " + strings.TrimLeft(lines.String(), yamlBlanks)
	case Object:
		for _, field := range value {
			lines.WriteString(t.onLines(field, indent+yamlIndent))
		}
		return start + t.key(m.Key) + ":" + lines.String()
	}
	return start + t.inlineMember(m)
}

// insert adds a last member in the style of those before it. A first one gets lines of its own where it can.
func (t *yamlTree) insert(path Path, value Value) ([]splice, error) {
	holder, added := t.member(path.parent()), Member{path[len(path)-1], value}
	n, kind, empty := holder.value, yaml.MappingNode, " {}"
	if added.isItem() {
		kind, empty = yaml.SequenceNode, " []"
	}
	switch {
	case n == nil && len(path) > 1:
		return t.insert(path.parent(), Object{added})
	case len(t.text) == 0:
		return []splice{{at(0), t.onLines(added, "")[1:] + "\n"}}, nil
	case n == nil:
		return []splice{{at(beforeLineBreak(t.text, len(t.text))), t.onLines(added, "")}}, nil
	case n.Kind != kind && !isBlank(n) || n.Anchor != "":
		return nil, &Error{Line: n.Line, Cause: fmt.Sprintf("%s is not written as the client expects", path.parent())}
	case isBlock(n):
		return []splice{{at(endOfLine(t.text, t.end(n))), t.onLines(added, strings.Repeat(" ", n.Column-1))}}, nil
	case len(n.Content) > 0:
		return []splice{{at(t.end(n.Content[len(n.Content)-1])), ", " + t.inlineMember(added)}}, nil
	}
	if holder.key != nil && isBlock(t.member(path.parent().parent()).value) {
		old := at(t.afterColon(holder.key))
		if !isBlank(n) {
			old.end = max(old.end, t.end(n))
		}
		if source := string(old.of(t.text)); source == "" || source == empty {
			indent := strings.Repeat(" ", holder.key.Column-1) + yamlIndent
			return []splice{{old, ""}, {at(endOfLine(t.text, old.end)), t.onLines(added, indent)}}, nil
		}
	}
	return []splice{{at(min(t.start(n)+1, len(t.text))), t.inlineMember(added)}}, nil
}

// remove takes away exactly what insert adds. What it empties gets brackets, since nothing would mean null.
func (t *yamlTree) remove(path Path) []splice {
	gone, holder := t.member(path), t.member(path.parent())
	if gone.value == nil {
		return nil
	}
	members := membersOf(holder.value)
	extents := make([]span, len(members))
	for i, m := range members {
		extents[i] = t.extent(holder.value, m)
	}
	i := slices.Index(members, gone)
	if isFlow(holder.value) {
		return []splice{{withSeparator(extents[i], extents), ""}}
	}
	lines := span{beforeBlanks(t.text, extents[i].start), endOfLine(t.text, extents[i].end)}
	switch {
	case lines.start == 0:
		lines.end = afterLineBreak(t.text, lines.end)
	case startsLine(t.text, lines.start):
		lines.start = beforeLineBreak(t.text, lines.start)
	case i+1 < len(members): // it shares its line with a dash
		lines = span{extents[i].start, extents[i+1].start}
	}
	switch {
	case len(members) > 1 || holder.key == nil:
		return []splice{{lines, ""}}
	case gone.key == nil:
		return []splice{{at(t.afterColon(holder.key)), " []"}, {lines, ""}}
	}
	return []splice{{at(t.afterColon(holder.key)), " {}"}, {lines, ""}}
}

// isDashed reports whether the head of a list is spelled as lines with dashes, not as between brackets.
func isDashed(source string) bool {
	rest, found := strings.CutPrefix(strings.TrimLeft(source, " "), "-")
	return found && strings.TrimLeft(rest, yamlBlanks) != rest
}

// headStrings reads the head of a list in either spelling.
func headStrings(source string) (head []string, err error) {
	if !isDashed(source) {
		source = "[" + source + "]"
	}
	if yaml.Unmarshal([]byte(source), &head) != nil {
		return nil, errors.New("its arguments are not a plain list of strings")
	}
	return head, nil
}

// spliceYAMLHead respells source if it doesn't suit the list: clients save the whole file again in their own style.
func (d *Document) spliceYAMLHead(t *yamlTree, path Path, count int, source string) (old string, err error) {
	head, err := headStrings(source)
	if err != nil {
		return "", err
	}
	list := t.member(path)
	if slices.ContainsFunc(list.value.Content, func(n *yaml.Node) bool { return n.Kind != yaml.ScalarNode || n.ShortTag() == "!!null" }) {
		return "", fmt.Errorf("%s is not a list of strings; a ~ needs quotes", path)
	}
	if list.value.Kind != yaml.SequenceNode || !isBlock(list.value) || list.key == nil || count > len(list.value.Content) {
		if isDashed(source) {
			source = quoteAll(head)
		}
		return d.spliceBracketedHead(path, count, source)
	}
	elements, eol := membersOf(list.value), lineEnding(d.text)
	dash := t.extent(list.value, elements[0]).start
	lines, prefix := at(lineStart(d.text, dash)), indentAt(d.text, dash)+"- "
	if count > 0 {
		lines.end = t.end(elements[count-1].value)
	}
	if old = d.source(lines); !isDashed(source) || !strings.HasPrefix(source, prefix) {
		for i := range head {
			head[i] = prefix + quote(head[i])
		}
		source = strings.Join(head, eol)
	}
	switch {
	case len(head) > 0 && count == 0:
		source += eol
	case len(head) == 0 && count > 0:
		lines = span{beforeLineBreak(d.text, lines.start), endOfLine(d.text, lines.end)}
		if count == len(elements) {
			return old, d.splice(splice{at(t.afterColon(list.key)), " []"}, splice{lines, ""})
		}
	}
	return old, d.splice(splice{lines, source})
}
