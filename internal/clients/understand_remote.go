package clients

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpprep/mcpprep/internal/base/secret"
	"github.com/mcpprep/mcpprep/internal/server"
)

func (c *config) understandRemote(e entry, r *reading) error {
	address, _, _ := strings.Cut(e.url, "?")
	switch {
	case e.transport == "ws":
		return errors.New("it speaks WebSocket, and mcpprep speaks HTTP and SSE")
	case secret.SuspectValue(c.withoutReferences(e.url)):
		return errors.New("its URL holds a credential")
	}
	d := &r.definition
	d.Kind = server.HTTP
	if e.transport == "sse" || e.urlKey != "httpUrl" && !strings.Contains(strings.ToLower(e.transport), "http") && strings.HasSuffix(strings.TrimRight(address, "/"), "/sse") {
		d.Kind = server.SSE
	}
	d.URL = e.url
	for _, ref := range c.client.variables.references(e.url) {
		if ref.variable == "" {
			return errors.New("its URL holds a value that only the client knows")
		}
		d.URL = r.takeReference(d.URL, ref)
	}
	d.Headers, r.renamed = map[string]string{}, map[string]string{}
	for _, header := range slices.Sorted(maps.Keys(e.headers)) {
		c.takeHeader(r, e, header)
	}
	if e.bearerVariable != "" {
		d.Headers["Authorization"] = "Bearer ${" + e.bearerVariable + "}"
		r.declare(e.bearerVariable, false)
	}
	return nil
}

// takeHeader makes a header a variable of the entry, so that its value stays on
// the line where it was.
func (c *config) takeHeader(r *reading, e entry, header string) {
	value := e.headers[header]
	if references := c.client.variables.references(value); len(references) == 1 {
		ref := references[0]
		_, taken := r.values[ref.variable]
		if ref.variable != "" && ref.fallback == "" && !taken && isScheme(c.withoutReferences(value)) {
			r.definition.Headers[header], r.renamed[header] = r.takeReference(value, ref), ref.variable
			return
		}
	}
	name := variableFor(e.name + "_" + header)
	r.definition.Headers[header], r.renamed[header] = value, name
	if secret.SuspectName(header) || secret.SuspectValue(value) || c.isClients(value) {
		r.definition.Headers[header], r.values[name] = "${"+name+"}", value
		r.declare(name, false)
	}
}

// takeReference declares the variable, and respells it in text as a definition does.
func (r *reading) takeReference(text string, ref reference) string {
	r.values[ref.variable] = ref.source
	r.declare(ref.variable, ref.isOptional)
	respelled := "${" + ref.variable + "}"
	if ref.isOptional {
		respelled = "${" + ref.variable + ":-" + ref.fallback + "}"
	}
	return strings.ReplaceAll(text, ref.source, respelled)
}

// withoutReferences leaves what text says by itself: a reference goes, with the
// equals sign before it, and its fallback stays.
func (c *config) withoutReferences(text string) string {
	for _, ref := range c.client.variables.references(text) {
		if ref.fallback == "" {
			text = strings.ReplaceAll(text, "="+ref.source, "")
		}
		text = strings.ReplaceAll(text, ref.source, ref.fallback)
	}
	return text
}

// isScheme reports whether text is nothing, or a word such as "Bearer ".
func isScheme(text string) bool {
	word, spaced := strings.CutSuffix(text, " ")
	return text == "" || spaced && len(word) <= len("Negotiate") && strings.TrimFunc(word, unicode.IsLetter) == ""
}

func variableFor(text string) string {
	name := strings.ToUpper(strings.Join(strings.FieldsFunc(text, isNotWordRune), "_"))
	if !server.IsVariable(name) {
		return "MCP_" + name
	}
	return name
}
