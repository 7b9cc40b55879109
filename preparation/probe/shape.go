package probe

import (
	"maps"
	"slices"

	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/server"
)

// object is a decoded JSON object. Its members are the server's to choose.
type object = map[string]any

// shape says whether a decoded value has the form that the official TypeScript SDK demands.
type shape func(any) bool

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

func either(shapes ...shape) shape {
	return func(value any) bool { return slices.ContainsFunc(shapes, func(s shape) bool { return s(value) }) }
}

func among(words ...string) shape {
	return func(value any) bool {
		word, ok := value.(string)
		return ok && slices.Contains(words, word)
	}
}

func listOf(element shape) shape {
	return func(value any) bool {
		list, ok := value.([]any)
		return ok && !slices.ContainsFunc(list, func(item any) bool { return !element(item) })
	}
}

func mapOf(member shape) shape {
	return func(value any) bool {
		members, ok := value.(object)
		return ok && listOf(member)(slices.Collect(maps.Values(members)))
	}
}

// fields allows members that it doesn't name. Null is not the same as absent.
func fields(shapes map[string]shape, required ...string) shape {
	return func(value any) bool {
		members, ok := value.(object)
		for name, fits := range shapes {
			if member, present := members[name]; present && !fits(member) || !present && slices.Contains(required, name) {
				return false
			}
		}
		return ok
	}
}

// inspect returns why clients would reject a tool, and why some clients or models might.
func inspect(tool server.Tool) (faults, doubts []string) {
	members, _ := rawjson.Decode[any](tool.Raw).(object)
	for _, name := range []string{"title", "description"} {
		if value, present := members[name]; present && !is[string](value) {
			faults = append(faults, "a "+name+" that is no string")
		}
	}
	text, flag := is[string], is[bool]
	for _, member := range []struct {
		name string
		fits shape
	}{
		{"annotations", fields(map[string]shape{"title": text, "readOnlyHint": flag, "destructiveHint": flag, "idempotentHint": flag, "openWorldHint": flag})},
		{"execution", fields(map[string]shape{"taskSupport": among("required", "optional", "forbidden")})},
		{"icons", listOf(fields(map[string]shape{"src": text, "mimeType": text, "sizes": listOf(text), "theme": among("light", "dark")}, "src"))},
		{"_meta", is[object]},
	} {
		if value, present := members[member.name]; present && !member.fits(value) {
			faults = append(faults, `a malformed "`+member.name+`"`)
		}
	}
	input, _ := members["inputSchema"].(object)
	if flaw := outlineFlaw(input); flaw != "" {
		faults = append(faults, "an input schema "+flaw)
	}
	if value, present := members["outputSchema"]; present {
		output, _ := value.(object)
		flaw := outlineFlaw(output)
		if flaw == "" {
			flaw = compileFlaw(output)
		}
		if flaw != "" {
			faults = append(faults, "an output schema "+flaw)
		}
	}
	return faults, modelDoubts(input)
}

// outlineFlaw checks the top of a tool's schema.
func outlineFlaw(schema object) string {
	switch {
	case schema["type"] != "object":
		return `that lacks "type": "object"`
	case !fields(map[string]shape{"properties": mapOf(either(is[object], is[[]any]))})(schema):
		return `whose "properties" are not all objects`
	case !fields(map[string]shape{"required": listOf(is[string])})(schema):
		return `whose "required" is no list of names`
	}
	return ""
}

// modelDoubts finds what is valid in an input schema, yet makes a model's API refuse the whole request.
func modelDoubts(input object) (doubts []string) {
	if input["anyOf"] != nil || input["oneOf"] != nil || input["allOf"] != nil {
		doubts = append(doubts, "anyOf, oneOf or allOf at the top of the input schema, which model APIs refuse")
	}
	if hasBareArray(input) {
		doubts = append(doubts, `an array without "items" in the input schema, which model APIs refuse`)
	}
	return doubts
}

func hasBareArray(value any) bool {
	schema, ok := value.(object)
	if !ok {
		return false
	}
	if slices.Contains(typesOf(schema), any("array")) && schema["items"] == nil {
		return true
	}
	for keyword, value := range schema {
		if slices.ContainsFunc(subschemas(keyword, value), hasBareArray) {
			return true
		}
	}
	return false
}
