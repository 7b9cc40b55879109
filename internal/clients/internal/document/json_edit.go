package document

import (
	"bytes"
	"errors"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/jsonc"
)

func (t *jsonTree) key(name string) string { return quote(name) }

func (t *jsonTree) inline(value Value) string {
	return oneLine(value, func(m Member) string { return quote(m.Key) + ": " + t.inline(m.Value) })
}

// insert adds a last member in the manner of those before it: on a line of its
// own if they are, and with a trailing comma if they have one.
func (t *jsonTree) insert(path Path, value Value) ([]splice, error) {
	if t.root == nil {
		return nil, errors.New("the document is empty")
	}
	holder, member := t.node(path.parent()), Member{path[len(path)-1], value}
	if !holder.exists() {
		return t.insert(path.parent(), Object{member})
	}
	if !t.open(holder) {
		return nil, t.notObject(path.parent(), holder)
	}
	if len(holder.members) == 0 {
		return t.insertFirst(holder.span().start, member), nil
	}
	last := holder.child(len(holder.members) - 1)
	end, trailing := t.afterComma(last.span().end)
	added := splice{at(end), " " + quote(member.Key) + ": " + t.inline(value)}
	if startsLine(t.text, last.keySpan().start) {
		lineEnd, _ := t.restOfLine(end)
		added = splice{at(lineEnd), t.onOwnLine(member, indentAt(t.text, last.keySpan().start))}
	}
	if trailing {
		added.text += ","
		return []splice{added}, nil
	}
	return []splice{{at(end), ","}, added}, nil
}

func (t *jsonTree) insertFirst(brace int, member Member) []splice {
	if lineEnd, broken := t.restOfLine(brace + 1); broken {
		return []splice{{at(lineEnd), t.onOwnLine(member, indentAt(t.text, brace)+t.indentStep())}}
	}
	return []splice{{at(brace + 1), quote(member.Key) + ": " + t.inline(member.Value)}}
}

// afterComma steps over the comma that follows a value, if one does.
func (t *jsonTree) afterComma(offset int) (int, bool) {
	if next := jsonc.SkipFiller(t.text, offset); t.text[next] == ',' {
		return next + 1, true
	}
	return offset, false
}

// restOfLine steps over the comments that end a line, so that they stay beside
// what they describe. It stays put if the line goes on with anything else.
func (t *jsonTree) restOfLine(offset int) (int, bool) {
	if end := jsonc.Skip(t.text, offset, " \t"); afterLineBreak(t.text, end) > end {
		return end, true
	}
	return offset, false
}

// onOwnLine spells a member, starting with the line break before it.
func (t *jsonTree) onOwnLine(member Member, indent string) string {
	eol := lineEnding(t.text)
	start := eol + indent + quote(member.Key) + ": "
	object, isObject := member.Value.(Object)
	if !isObject {
		return start + t.inline(member.Value)
	}
	lines := make([]string, len(object))
	for i, m := range object {
		lines[i] = t.onOwnLine(m, indent+t.indentStep())
	}
	return start + "{" + strings.Join(lines, ",") + eol + indent + "}"
}

func (t *jsonTree) indentStep() string {
	if root := t.node(nil); t.open(root) && len(root.members) > 0 {
		if indent := indentAt(t.text, root.child(0).keySpan().start); indent != "" {
			return indent
		}
	}
	return "  "
}

// remove takes away exactly what insert adds: the member, the break before it
// and one comma.
func (t *jsonTree) remove(path Path) []splice {
	object, i := t.member(path)
	if i < 0 {
		return nil
	}
	member, previous := object.child(i), object.span().start+1
	if i > 0 {
		previous, _ = t.afterComma(object.child(i - 1).span().end)
	}
	end, hasComma := t.afterComma(member.span().end)
	start := beforeBlanks(t.text, member.keySpan().start)
	// Joining lines must not move what follows into a line comment.
	if afterLineBreak(t.text, end) > end || !bytes.Contains(t.text[previous:start], []byte("//")) {
		start = beforeLineBreak(t.text, start)
	}
	edits := []splice{{span{start, end}, ""}}
	if !hasComma && i > 0 {
		edits = append(edits, splice{span{previous - 1, previous}, ""})
	}
	return edits
}

func startsLine(text []byte, offset int) bool {
	start := beforeBlanks(text, offset)
	return beforeLineBreak(text, start) < start
}

// indentAt is the indentation of the line that holds offset.
func indentAt(text []byte, offset int) string {
	line := text[lineStart(text, offset):]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}
