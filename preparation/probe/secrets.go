package probe

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/secret"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Clients are served a report's tools, so a placeholder such as "test" must not be struck out of them.
const shortestSecret = 8

// withoutSecrets returns the report as it may be stored: servers do quote their settings.
// Digests stay those of the tools as sent, which is what a running server is held to.
func withoutSecrets(r server.Report, secrets []string) server.Report {
	secrets = slices.DeleteFunc(slices.Clone(secrets), func(value string) bool { return len(value) < 2 })
	for i, value := range secrets {
		if len(value) < shortestSecret {
			secrets[i] = ":" + value + "@" // as a URL's password, it is no ordinary word
		}
	}
	if len(secrets) == 0 {
		return r
	}
	r.Server.Name, r.Server.Version = secret.Mask(r.Server.Name, secrets), secret.Mask(r.Server.Version, secrets)
	r.Instructions = secret.Mask(r.Instructions, secrets)
	r.Capabilities, r.Health = maskStrings(r.Capabilities, secrets), maskStrings(r.Health, secrets)
	for i, tool := range r.Tools {
		r.Tools[i].Raw = maskStrings(tool.Raw, notIn(tool.Name, secrets))
	}
	return r
}

// notIn drops the values that are part of a tool's name, which must stay callable.
func notIn(name string, secrets []string) []string {
	return slices.DeleteFunc(slices.Clone(secrets), func(value string) bool { return strings.Contains(name, value) })
}

// maskStrings hides secrets in the strings of a JSON value, however they are escaped, and keeps all other bytes.
func maskStrings(raw json.RawMessage, secrets []string) json.RawMessage {
	var masked json.RawMessage
	copied := 0
	decoder := rawjson.Open(raw)
	for {
		start := int(decoder.InputOffset())
		token, err := decoder.ReadToken()
		if err != nil {
			break
		}
		if token.Kind() != '"' {
			continue
		}
		plain := token.String()
		if hidden := secret.Mask(plain, secrets); hidden != plain {
			start += bytes.IndexByte(raw[start:], '"')
			masked, _ = jsontext.AppendQuote(append(masked, raw[copied:start]...), hidden)
			copied = int(decoder.InputOffset())
		}
	}
	if masked == nil {
		return raw
	}
	return append(masked, raw[copied:]...)
}
