package rawjson

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
)

// Valid reports whether raw is one JSON value.
func Valid(raw []byte) bool {
	decoder := Open(raw)
	return decoder.SkipValue() == nil && len(bytes.TrimSpace(raw[decoder.InputOffset():])) == 0
}

// All yields the names and values of a valid object, repeated names too.
func All(raw []byte) iter.Seq2[string, json.RawMessage] {
	return func(yield func(string, json.RawMessage) bool) {
		walk(raw, func(name string, value json.RawMessage, _ int) bool { return yield(name, value) })
	}
}

// Replace returns a valid object with another value for the members of that name. All other bytes stay.
func Replace(raw []byte, name string, value []byte) json.RawMessage {
	var edited []byte
	copied := 0
	walk(raw, func(found string, old json.RawMessage, end int) bool {
		if found == name {
			edited, copied = slices.Concat(edited, raw[copied:end-len(old)], value), end
		}
		return true
	})
	return append(edited, raw[copied:]...)
}

// walk reports whether it has visited all of one valid object, with nothing after it.
func walk(raw []byte, visit func(name string, value json.RawMessage, end int) bool) bool {
	decoder := Open(raw)
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return false
	}
	for {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() == '}' {
			return err == nil && len(bytes.TrimSpace(raw[decoder.InputOffset():])) == 0
		}
		name := token.String()
		if value, err := next(decoder, raw); err != nil || !visit(name, value, int(decoder.InputOffset())) {
			return false
		}
	}
}

// Must encodes a value that always encodes.
func Must(value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

// Indented encodes a value for people and for diffs, with a final newline and with markup as it is.
func Indented(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return out.Bytes(), err
}

// Decode returns what raw holds, with its numbers as they were written, or the zero value.
func Decode[T any](raw []byte) (value T) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}
