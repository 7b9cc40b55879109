package probe

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpprep/mcpprep/internal/base/jsonptr"
)

// The official TypeScript SDK compiles each output schema with Ajv: version 1 as
// draft 7, version 2 in the dialect that the schema declares. This file finds what
// makes either throw. A validator of JSON Schema would differ from them both ways.

// dialect counts from draft 7.
type dialect int

const (
	draft7 dialect = iota
	draft2019
	draft2020
)

// compileFlaw returns why a schema doesn't compile, or "".
func compileFlaw(schema object) string {
	declared := draft2020
	if address, ok := schema["$schema"].(string); ok {
		switch strings.TrimSuffix(strings.Replace(address, "https://", "http://", 1), "#") {
		case "http://json-schema.org/draft-06/schema", "http://json-schema.org/draft-07/schema":
			declared = draft7
		case "http://json-schema.org/draft/2019-09/schema":
			declared = draft2019
		case "http://json-schema.org/draft/2020-12/schema":
		default:
			return `whose "$schema" is not draft 6, 7, 2019-09 or 2020-12`
		}
	}
	for _, d := range slices.Compact([]dialect{draft7, declared}) {
		c := compiler{dialect: d, named: map[string]scoped{}, compiled: map[string]bool{}}
		c.named[rebase(rootAddress, schema)] = scoped{schema, rootAddress}
		c.index(schema, rootAddress, true)
		if c.compile(schema, rootAddress, true); c.flaw != "" {
			return c.flaw
		}
	}
	return ""
}

var anchorName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_][-\w.]*$`) })

// rootAddress stands for a schema without "$id".
const rootAddress = "schema://tool/"

// scoped is a schema with the address that its own "$id" is relative to.
type scoped struct {
	schema any
	base   string
}

type compiler struct {
	dialect dialect
	// named holds what "$id" and "$anchor" name, and compiled the references that were followed.
	named    map[string]scoped
	compiled map[string]bool
	flaw     string
}

func (c *compiler) fail(flaw string) { c.flaw = cmp.Or(c.flaw, flaw) }

func (c *compiler) malformed(keyword string) { c.fail(`with an invalid "` + keyword + `"`) }

// index finds the names that a reference may use.
func (c *compiler) index(value any, base string, root bool) {
	schema, _ := value.(object)
	own := rebase(base, schema)
	for _, keyword := range []string{"$id", "$anchor", "$dynamicAnchor"} {
		name, ok := schema[keyword].(string)
		if !ok || root {
			continue
		}
		address := resolve(base, name)
		if keyword != "$id" {
			if address = resolve(own, "#"+name); !anchorName().MatchString(name) {
				c.malformed(keyword)
			}
		}
		if _, taken := c.named[address]; taken {
			c.fail(`that repeats an "` + keyword + `"`)
		}
		c.named[address] = scoped{schema, base}
	}
	for keyword, member := range schema {
		children := subschemas(keyword, member)
		if children == nil && keyword != "default" && keyword != "const" {
			children = []any{member}
		}
		for _, child := range children {
			if is[object](child) {
				c.index(child, own, false)
			}
		}
	}
}

func (c *compiler) compile(value any, base string, root bool) {
	if value == nil {
		c.fail("with null in place of a schema")
	}
	schema, ok := value.(object)
	if !ok || c.flaw != "" {
		return
	}
	base = rebase(base, schema)
	c.checkType(schema)
	if schema["$async"] == true && !root {
		c.malformed("$async")
	}
	for _, keyword := range slices.Sorted(maps.Keys(schema)) {
		member := schema[keyword]
		fits := c.shapeOf(keyword)
		if fits == nil {
			continue
		}
		if !fits(member) || strings.HasPrefix(keyword, "format") && keyword != "format" && !isOrdered(schema["format"]) {
			c.malformed(keyword)
		} else if keyword == "$ref" {
			c.follow(member.(string), base)
		} else if applies(keyword, schema) {
			for _, child := range subschemas(keyword, member) {
				c.compile(child, base, false)
			}
		}
	}
}

// applies is false for a keyword that means nothing without another.
func applies(keyword string, schema object) bool {
	switch keyword {
	case "if":
		return schema["then"] != nil || schema["else"] != nil
	case "then", "else":
		return schema["if"] != nil
	case "additionalItems":
		return is[[]any](schema["items"])
	}
	return true
}

// isOrdered reports whether a format can have a formatMinimum or the like.
var isOrdered = among("date", "time", "date-time", "iso-time", "iso-date-time")

func (c *compiler) checkType(schema object) {
	types := typesOf(schema)
	if !listOf(among("string", "number", "integer", "boolean", "null", "object", "array"))(types) {
		c.malformed("type")
	}
	if nullable, said := schema["nullable"]; said && len(types) == 0 || nullable == false && slices.Contains(types, any("null")) {
		c.malformed("nullable")
	}
}

func typesOf(schema object) []any {
	if list, ok := schema["type"].([]any); ok {
		return list
	}
	if schema["type"] == nil || schema["type"] == "" {
		return []any{}
	}
	return []any{schema["type"]}
}

// shapeOf returns what a keyword's value must be, or nil for a keyword that is passed over.
func (c *compiler) shapeOf(keyword string) shape {
	isSchema := either(is[object], is[bool])
	switch keyword {
	case "id":
		return either()
	case "type":
		return either(is[string], is[[]any])
	case "$id", "$ref", "format", "formatMinimum", "formatMaximum", "formatExclusiveMinimum", "formatExclusiveMaximum":
		return is[string]
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength",
		"minItems", "maxItems", "minProperties", "maxProperties":
		return is[json.Number]
	case "uniqueItems", "nullable":
		return is[bool]
	case "required", "allOf", "anyOf", "oneOf":
		return is[[]any]
	case "enum":
		return func(value any) bool { list, _ := value.([]any); return len(list) > 0 }
	case "properties", "dependencies":
		return is[object]
	case "pattern":
		return func(value any) bool { pattern, ok := value.(string); return ok && validPattern(pattern) }
	case "patternProperties":
		return func(value any) bool {
			patterns, ok := value.(object)
			return ok && !slices.ContainsFunc(slices.Collect(maps.Keys(patterns)), func(pattern string) bool { return !validPattern(pattern) })
		}
	case "not", "if", "then", "else", "contains", "propertyNames", "additionalProperties":
		return isSchema
	case "items":
		if c.dialect == draft2020 {
			return isSchema
		}
		return either(isSchema, is[[]any])
	}
	switch later := c.dialect > draft7; {
	case keyword == "additionalItems" && c.dialect < draft2020, later && (keyword == "unevaluatedItems" || keyword == "unevaluatedProperties"):
		return isSchema
	case keyword == "prefixItems" && c.dialect == draft2020:
		return is[[]any]
	case later && (keyword == "minContains" || keyword == "maxContains"):
		return is[json.Number]
	case later && (keyword == "dependentRequired" || keyword == "dependentSchemas"):
		return is[object]
	case later && (keyword == "$dynamicRef" || keyword == "$recursiveRef"):
		return func(value any) bool { ref, _ := value.(string); return strings.HasPrefix(ref, "#") }
	}
	return nil
}

// subschemas returns the schemas in a keyword's value.
func subschemas(keyword string, value any) []any {
	switch keyword {
	case "properties", "patternProperties", "dependencies", "dependentSchemas", "$defs", "definitions":
		members, _ := value.(object)
		children := make([]any, 0, len(members))
		for _, name := range slices.Sorted(maps.Keys(members)) {
			children = append(children, members[name])
		}
		return children
	case "allOf", "anyOf", "oneOf", "prefixItems", "items", "not", "if", "then", "else", "contains", "propertyNames",
		"additionalProperties", "additionalItems", "unevaluatedProperties", "unevaluatedItems":
		if list, ok := value.([]any); ok {
			return list
		}
		return []any{value}
	}
	return nil
}

// follow compiles what a reference leads to, once.
func (c *compiler) follow(ref, base string) {
	for chain := map[string]bool{}; ; {
		address := resolve(base, ref)
		if chain[address] {
			c.fail(`with a "$ref" that leads only to itself`)
		}
		if c.compiled[address] || c.dialect == draft7 && address == "http://json-schema.org/draft-07/schema" {
			return
		}
		chain[address], c.compiled[address] = true, true
		target, found := c.find(address)
		if !found {
			c.fail(`with a "$ref" that leads nowhere`)
			return
		}
		alias, _ := target.schema.(object)
		next, isAlias := alias["$ref"].(string)
		if !isAlias || len(alias) > 1 {
			c.compile(target.schema, target.base, true)
			return
		}
		ref, base = next, target.base
	}
}

func (c *compiler) find(address string) (scoped, bool) {
	if target, ok := c.named[address]; ok {
		return target, true
	}
	document, fragment, _ := strings.Cut(address, "#")
	target, ok := c.named[document]
	if !ok || !strings.HasPrefix(fragment, "/") {
		return scoped{}, false
	}
	for step := range strings.SplitSeq(fragment[1:], "/") {
		step, err := url.PathUnescape(step)
		if err != nil || target.schema == nil {
			return scoped{}, false
		}
		parent, _ := target.schema.(object)
		target.base = rebase(target.base, parent)
		if target.schema, ok = jsonptr.Find(target.schema, "/"+strings.ReplaceAll(step, "/", "~1")); !ok {
			return scoped{}, false
		}
	}
	return target, true
}

// rebase returns the address that references within a schema are relative to.
func rebase(base string, schema object) string {
	id, _ := schema["$id"].(string)
	document, _, _ := strings.Cut(resolve(base, id), "#")
	return document
}

func resolve(base, ref string) string {
	document, fragment, _ := strings.Cut(ref, "#")
	if document != "" {
		if from, err := url.Parse(base); err == nil {
			if to, err := from.Parse(document); err == nil {
				document = to.String()
			}
		}
		base = document
	}
	if fragment == "" || fragment == "/" {
		return base
	}
	return base + "#" + fragment
}
