package server

import (
	"maps"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/secret"
)

// CheckSecrets refuses a secret that d spells out, unless stored holds it
// already. It is no part of Validate, because a definition that was stored with
// one must still run, be updated and be mended.
func (d Definition) CheckSecrets(stored Definition) error {
	known := map[string]bool{}
	for _, f := range stored.secrets() {
		known[f.text] = true
	}
	for _, f := range d.secrets() {
		if known[f.text] {
			continue
		}
		refusal := secretLiteral(f.name)
		if name, isSetting := strings.CutPrefix(f.name, "env."); isSetting {
			return refusal.WithHint(declareHint, name)
		}
		if slices.Contains(d.plainFields(), f) {
			return refusal.WithHint("Take it out. A command can read it from a file, or from the environment as $VAR.\n" +
				"If it is no secret, use the flag's long name, or start a path with ./")
		}
		return refusal.WithHint(referenceHint)
	}
	return nil
}

// FieldWithToken names a field that holds a vendor's token or a private key, if any does.
func (d Definition) FieldWithToken() string {
	for _, f := range d.secrets() {
		if secret.HasTokenForm(f.text) {
			return f.name
		}
	}
	return ""
}

// secrets returns the fields that spell a secret out.
func (d Definition) secrets() []field {
	var found, line, setup []field
	var words, setupWords []string
	for _, f := range d.expandedFields() {
		parts, _ := parseTemplate(f.text)
		written := strings.ReplaceAll(parts.written(), hole, "$_")
		if group, name, _ := strings.Cut(f.name, "."); group != "env" && group != "headers" {
			line, words = append(line, f), append(words, written)
		} else if secret.InSetting(name, written) {
			found = append(found, f)
		}
	}
	for _, f := range d.plainFields() {
		// Names say little in the others: an env_from command is full of them, as in "--secret api-key".
		if strings.HasPrefix(f.name, "installation.setup.") {
			setup, setupWords = append(setup, f), append(setupWords, f.text)
		} else if secret.HasTokenForm(f.text) {
			found = append(found, f)
		}
	}
	line = append(line, setup...)
	for i, value := range append(secret.InArguments(words), secret.InArguments(setupWords)...) {
		if value != "" {
			found = append(found, line[i])
		}
	}
	return found
}

const (
	declareHint   = `Name it in "env_vars" (--env %s) and keep its value with mcpprep secret set.`
	referenceHint = `Write '${VAR}' in its place, declare it with --env VAR ("env_vars"), and keep it with mcpprep secret set.` + "\n" +
		`If it is no secret, make it a setting instead: --env VAR=VALUE ("env").`
)

// checkSecretNames refuses values that a secret-looking name gives away. No stored definition has one.
func (d Definition) checkSecretNames() error {
	for _, name := range slices.Sorted(maps.Keys(d.Env)) {
		parts, _ := parseTemplate(d.Env[name])
		if secret.LooksSecret(name) && !onlyHoles(parts.written()) && !parts.isOwnPath() && !secret.IsPath(parts.written()) {
			return secretLiteral("env."+name).WithHint(declareHint, name)
		}
	}
	const useReference = `Write ${VAR} in its place, as in %q, and add VAR to "env_vars".`
	for _, name := range slices.Sorted(maps.Keys(d.Headers)) {
		// Text may lead up to the reference, as a scheme or a cookie's name does.
		parts, _ := parseTemplate(d.Headers[name])
		if written := parts.written(); secret.LooksSecret(name) && written != "" && !strings.HasSuffix(written, hole) {
			return secretLiteral("headers."+name).WithHint(useReference, "Bearer ${VAR}")
		}
	}
	parts, _ := parseTemplate(d.URL)
	_, query, _ := strings.Cut(parts.written(), "?")
	for parameter := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(parameter, "="); secret.LooksSecret(name) && !onlyHoles(value) {
			return secretLiteral("url?"+name).WithHint(useReference, name+"=${VAR}")
		}
	}
	return nil
}

func secretLiteral(field string) *fault.Error {
	return fault.New(fault.Invalid, "secret-literal", "%q looks like a secret, and a definition keeps only secrets' names", field)
}

func onlyHoles(written string) bool { return strings.Trim(written, hole) == "" }

// isOwnPath reports whether t is a path such as ${data}/token.json, which says where a secret is but not what.
func (t template) isOwnPath() bool {
	return len(t) > 1 && t[0].literal == "" && isPlaceholder(t[1].name) && strings.HasPrefix(t.written(), hole+"/")
}
