// Package strictjson decodes the JSON that users hand to mcpprep, refusing by
// name whatever could be read in two ways.
package strictjson

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/jsonc"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

const (
	// MaxBytes is the size limit of a JSON argument or a source manifest.
	MaxBytes = 1 << 20
	maxDepth = 64
)

// Decode cleans data and stores it in value. Unknown fields are refused.
func Decode(name string, data []byte, value any) error {
	return DecodeLarge(name, data, MaxBytes, value)
}

// DecodeLarge is Decode with another size limit.
func DecodeLarge(name string, data []byte, limit int64, value any) error {
	// Most files are plain JSON, which needs no cleaning.
	if int64(len(data)) <= limit && CheckDepth(name, data) == nil && json.Unmarshal(data, value, json.RejectUnknownMembers(true)) == nil {
		return nil
	}
	reflect.ValueOf(value).Elem().SetZero()
	clean, err := Clean(name, data, limit)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(clean, value, json.RejectUnknownMembers(true)); err != nil {
		return invalid(name, describe(err))
	}
	return nil
}

// Clean returns data as standard JSON. It takes a byte order mark, comments and
// trailing commas; it refuses duplicate keys, invalid Unicode and deep nesting.
func Clean(name string, data []byte, limit int64) ([]byte, error) {
	data, err := text.Read(bytes.NewReader(data), name, limit)
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, invalid(name, "it is empty")
	}
	if err := CheckDepth(name, data); err != nil {
		return nil, err
	}
	if offset, err := jsonc.Check(data); err != nil {
		line, column := 1+bytes.Count(data[:offset], []byte("\n")), offset-bytes.LastIndexByte(data[:offset], '\n')
		return nil, invalid(name, fmt.Sprintf("line %d, column %d: %v", line, column, err))
	}
	data = jsonc.Standard(data)
	if _, err := jsontext.NewDecoder(bytes.NewReader(data)).ReadValue(); err != nil {
		return nil, invalid(name, describe(err))
	}
	return bytes.TrimSpace(data), nil
}

// CheckDepth refuses JSON, with or without comments, that nests past the limit.
func CheckDepth(name string, data []byte) error {
	if jsonc.Depth(data) > maxDepth {
		return fault.New(fault.Invalid, "too-deep", "%s nests deeper than the limit of %d levels", name, maxDepth).
			WithHint("Check that it is the file you meant.")
	}
	return nil
}

func invalid(name, cause string) error {
	return fault.New(fault.Invalid, "invalid-json", "%s: %s", name, cause).WithHint("Correct the JSON and try again.")
}

// describe says where and why decoding failed, without Go's type names or the value, which may be secret.
func describe(err error) string {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return fmt.Sprintf("duplicate key %q", field(syntax.JSONPointer))
		}
		return fmt.Sprintf("invalid Unicode or syntax at byte %d: %v", syntax.ByteOffset, syntax.Err)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return err.Error()
	case errors.Is(err, json.ErrUnknownName):
		return unknownField(field(semantic.JSONPointer))
	}
	subject := "the value"
	if semantic.JSONPointer != "" {
		subject = fmt.Sprintf("%q", field(semantic.JSONPointer))
	}
	if semantic.Err != nil {
		return fmt.Sprintf("%s: %v", subject, semantic.Err)
	}
	return fmt.Sprintf("%s must be %s", subject, expected(semantic.GoType))
}

func unknownField(name string) string {
	if name != strings.ToLower(name) {
		return fmt.Sprintf("unknown field %q (fields are in lower case, with underscores)", name)
	}
	return fmt.Sprintf("unknown field %q", name)
}

func field(pointer jsontext.Pointer) string {
	return strings.ReplaceAll(strings.TrimPrefix(string(pointer), "/"), "/", ".")
}

func expected(goType reflect.Type) string {
	switch goType.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "an object"
	default:
		return "a number"
	}
}

// Scalar is text that people also write as a number or a boolean.
type Scalar string

// UnmarshalJSON keeps a number or a boolean as it is spelled.
func (s *Scalar) UnmarshalJSON(data []byte) error {
	if kind := jsontext.Value(data).Kind(); kind == '0' || kind == 't' || kind == 'f' {
		*s = Scalar(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(s))
}
