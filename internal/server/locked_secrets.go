package server

import (
	"slices"
	"strconv"
	"strings"
)

// lockedPrefix starts the names of the stored secrets that stand for what a lock file spells out.
const lockedPrefix = "LOCKED_SECRET_"

// LockedSecret names the nth of them. Like every stored secret, it needs no declaration.
func LockedSecret(n int) string { return lockedPrefix + strconv.Itoa(n) }

// IsLockedSecret reports whether a variable is a LockedSecret.
func IsLockedSecret(variable string) bool { return strings.HasPrefix(variable, lockedPrefix) }

// HideSecrets returns a copy of d with references in place of the texts that spell a secret out, wherever a
// variable can stand. variableFor names the one that holds a text.
func HideSecrets(d Definition, variableFor func(text string) string) Definition {
	d = d.Normalize()
	secrets := d.secrets()
	hide := func(text string) string {
		if !slices.ContainsFunc(secrets, func(f field) bool { return f.text == text }) {
			return text
		}
		parts, _ := parseTemplate(text)
		return parts.withoutLiterals(variableFor)
	}
	d.URL = hide(d.URL)
	lists := [][]string{d.Args}
	if d.Index != nil {
		lists = append(lists, d.Index.Build, d.Index.Update)
	}
	for _, list := range lists {
		for i, text := range list {
			list[i] = hide(text)
		}
	}
	for _, settings := range []map[string]string{d.Env, d.Headers} {
		for _, name := range SortedKeys(settings) {
			settings[name] = hide(settings[name])
		}
	}
	return d
}

func (t template) withoutLiterals(variableFor func(string) string) string {
	var out strings.Builder
	for _, p := range t {
		switch {
		case p.hasDefault:
			out.WriteString("${" + p.name + ":-" + p.fallback.withoutLiterals(variableFor) + "}")
		case p.name != "":
			out.WriteString("${" + p.name + "}")
		case p.literal != "":
			out.WriteString("${" + variableFor(p.literal) + "}")
		}
	}
	return out.String()
}

// CheckShareable refuses a definition that can't go to another machine, since it spells out a secret, or its lock file did.
func CheckShareable(d Definition) error {
	for _, f := range d.expandedFields() {
		if parts, _ := parseTemplate(f.text); slices.ContainsFunc(parts.names(), IsLockedSecret) {
			return secretLiteral(f.name).WithHint(referenceHint)
		}
	}
	return d.CheckSecrets(Definition{})
}
