// Package rawjson takes a server's JSON apart without copying it, since one
// message may be 16 MiB. It minds letter case and tolerates bad Unicode, as
// JavaScript clients do. The parts share the memory of the whole.
package rawjson

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Open returns a decoder that reads raw in place.
func Open(raw []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// Members returns those members of an object that have the given names, or nil if raw is not one valid object.
func Members(raw []byte, names ...string) map[string]json.RawMessage {
	members := map[string]json.RawMessage{}
	isWhole := walk(raw, func(name string, value json.RawMessage, _ int) bool {
		if slices.Contains(names, name) {
			members[name] = value
		}
		return true
	})
	if !isWhole {
		return nil
	}
	return members
}

// Member returns one member of an object, or nil.
func Member(raw []byte, name string) json.RawMessage { return Members(raw, name)[name] }

// Elements yields the elements of a valid array.
func Elements(raw []byte) iter.Seq[json.RawMessage] {
	return func(yield func(json.RawMessage) bool) {
		decoder := Open(raw)
		if token, err := decoder.ReadToken(); err != nil || token.Kind() != '[' {
			return
		}
		for {
			if value, err := next(decoder, raw); err != nil || !yield(value) {
				return
			}
		}
	}
}

// String returns the text of a JSON string, and "" for anything else.
func String(raw []byte) string {
	var text string
	_ = json.Unmarshal(raw, &text)
	return text
}

// next slices raw itself, because the decoder promises its own slice only until the next read.
func next(decoder *jsontext.Decoder, raw []byte) (json.RawMessage, error) {
	value, err := decoder.ReadValue()
	if err != nil {
		return nil, err
	}
	end := int(decoder.InputOffset())
	return raw[end-len(value) : end : end], nil
}
