package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpprep/mcpprep"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/jsonptr"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

// schema is a place in a tool's input schema. Whatever it can't read allows any value.
type schema struct{ root, node any }

func inputSchema(tool mcpprep.Tool) schema {
	var fields struct{ InputSchema any }
	_ = json.Unmarshal(tool.Raw, &fields)
	return schema{fields.InputSchema, fields.InputSchema}
}

func (s schema) get(keyword string) any {
	object, _ := s.node.(map[string]any)
	return object[keyword]
}

func (s schema) list(keyword string) []any {
	items, _ := s.get(keyword).([]any)
	return items
}

// forms returns the schema, and those that it refers to or is made of.
func (s schema) forms() []schema {
	const limit = 100 // references may go in a circle
	forms := []schema{s}
	for i := 0; i < min(len(forms), limit); i++ {
		form := forms[i]
		if ref, _ := form.get("$ref").(string); strings.HasPrefix(ref, "#") {
			target, _ := jsonptr.Find(s.root, ref[1:])
			forms = append(forms, schema{s.root, target})
		}
		for _, part := range slices.Concat(form.list("anyOf"), form.list("oneOf"), form.list("allOf")) {
			if len(forms) < limit {
				forms = append(forms, schema{s.root, part})
			}
		}
	}
	return forms
}

// first returns a keyword's value in the first form that has it.
func (s schema) first(keyword string) schema {
	for _, form := range s.forms() {
		if value := form.get(keyword); value != nil {
			return schema{s.root, value}
		}
	}
	return schema{}
}

func (s schema) properties() map[string]schema {
	properties := map[string]schema{}
	for _, form := range slices.Backward(s.forms()) {
		listed, _ := form.get("properties").(map[string]any)
		for name, node := range listed {
			properties[name] = schema{s.root, node}
		}
	}
	return properties
}

func (s schema) types() (types []string) {
	for _, form := range s.forms() {
		named := append([]any{form.get("type")}, form.list("type")...)
		if form.get("type") == nil {
			for _, choice := range append([]any{form.get("const")}, form.list("enum")...) {
				if choice != nil {
					named = append(named, typeOf(rawjson.Must(choice)))
				}
			}
		}
		for _, name := range named {
			if name, ok := name.(string); ok && !slices.Contains(types, name) {
				types = append(types, name)
			}
		}
	}
	return types
}

// typeOf returns the type of a JSON value as schemas name it, or "" for other text.
func typeOf(value []byte) string {
	if value = bytes.TrimSpace(value); !json.Valid(value) {
		return ""
	}
	byStart := map[byte]string{'"': "string", '[': "array", '{': "object", 't': "boolean", 'f': "boolean", 'n': "null"}
	if name, found := byStart[value[0]]; found {
		return name
	} else if bytes.ContainsAny(value, ".eE") {
		return "number"
	}
	return "integer"
}

// value reads one word. Where a string will do, the word stays as it was typed.
func (s schema) value(word string) (value json.RawMessage, ok bool) {
	types, is := s.types(), typeOf([]byte(word))
	switch {
	case slices.Contains(types, is) && (is == "array" || is == "object"):
		return json.RawMessage(word), true
	case slices.Contains(types, "string"), len(types) == 0 && is == "":
		return rawjson.Must(word), true
	}
	return json.RawMessage(word), len(types) == 0 || slices.Contains(types, is) || is == "integer" && slices.Contains(types, "number")
}

// values reads all the words that were given for one parameter: its value, or the items of its list.
func (s schema) values(words []string) (json.RawMessage, bool) {
	if value, ok := s.value(words[0]); ok && len(words) == 1 {
		return value, true
	}
	items, ok := make([]json.RawMessage, len(words)), slices.Contains(s.types(), "array")
	for i := 0; ok && i < len(words); i++ {
		items[i], ok = s.first("items").value(words[i])
	}
	return rawjson.Must(items), ok
}

// describe names the type for people.
func (s schema) describe() string {
	if choices, _ := s.first("enum").node.([]any); len(choices) > 0 {
		spelled := make([]string, len(choices))
		for i, choice := range choices {
			spelled[i] = strings.Trim(string(rawjson.Must(choice)), `"`)
		}
		return strings.Join(spelled, "|")
	}
	types := s.types()
	if i, items := slices.Index(types, "array"), s.first("items").types(); i >= 0 && len(items) == 1 {
		types[i] = "array of " + items[0]
	}
	return cmp.Or(strings.Join(types, " or "), "any")
}

// rows lists the parameters for a table, the required ones first.
func (s schema) rows() [][]string {
	var required, optional [][]string
	properties := s.properties()
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		description, _ := properties[name].first("description").node.(string)
		if value := properties[name].first("default").node; value != nil {
			description += " (default: " + string(rawjson.Must(value)) + ")"
		}
		row := []string{name, properties[name].describe(), "no", strings.TrimSpace(description)}
		if slices.Contains(s.list("required"), any(name)) {
			row[2] = "yes"
			required = append(required, row)
		} else {
			optional = append(optional, row)
		}
	}
	return append(required, optional...)
}

// fill sets key=value pairs in a tool's arguments. No error repeats a value, which may be a secret.
func (s schema) fill(arguments map[string]json.RawMessage, pairs []string) *fault.Error {
	given := map[string][]string{}
	for _, pair := range pairs {
		key, word, isPair := strings.Cut(pair, "=")
		if !isPair || key == "" || !utf8.ValidString(pair) {
			return fault.New(fault.Invalid, "usage", "a tool's arguments are key=value, in UTF-8")
		}
		given[key] = append(given[key], word)
	}
	properties, others := s.properties(), s.first("additionalProperties")
	takesOthers := others.node != nil && others.node != false || s.get("patternProperties") != nil || others.node == nil && len(properties) == 0
	for _, key := range slices.Sorted(maps.Keys(given)) {
		property, known := properties[key]
		if !known && !takesOthers { // Most servers would ignore it without a word.
			return fault.New(fault.Invalid, "usage", "the tool has no parameter %q%s", text.Line(key, 80), text.DidYouMean(key, slices.Sorted(maps.Keys(properties))))
		} else if !known {
			property = others
		}
		var ok bool
		if arguments[key], ok = property.values(given[key]); !ok {
			return fault.New(fault.Invalid, "usage", "%s takes one value of the type %s", key, property.describe())
		}
	}
	return nil
}
