package document

import (
	"fmt"
	"strings"
	"unicode"
)

// Value is something to write: a String, a Bool, a List, an Object or an Item.
type Value interface{ isValue() }

// String is a string value.
type String string

// Bool is true or false.
type Bool bool

// List is a list of strings.
type List []string

// Object is an object, or a table, whose members keep their order.
type Object []Member

// Item is an object in a YAML list. Its member called name must be the last key of its path.
type Item Object

// Member is one key of an Object.
type Member struct {
	Key   string
	Value Value
}

func (m Member) isItem() bool {
	_, isItem := m.Value.(Item)
	return isItem
}

// verbatim is text that came out of a document and goes back as it was.
type verbatim string

func (String) isValue()   {}
func (Bool) isValue()     {}
func (Item) isValue()     {}
func (List) isValue()     {}
func (Object) isValue()   {}
func (verbatim) isValue() {}

// oneLine spells a value in the forms that the syntaxes share, leaving an
// object's members to the syntax.
func oneLine(value Value, member func(Member) string) string {
	switch value := value.(type) {
	case String:
		return quote(string(value))
	case Bool:
		return fmt.Sprint(value)
	case List:
		return "[" + quoteAll(value) + "]"
	case Object:
		members := make([]string, len(value))
		for i, m := range value {
			members[i] = member(m)
		}
		return "{ " + strings.Join(members, ", ") + " }"
	default:
		return string(value.(verbatim))
	}
}

func quoteAll(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = quote(item)
	}
	return strings.Join(quoted, ", ")
}

// quote uses only the escapes that the syntaxes have in common.
func quote(s string) string {
	var b strings.Builder
	b.WriteByte('"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case unicode.IsControl(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	b.WriteByte('"')
	return b.String()
}
