package server

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mcpprep/mcpprep/internal/base/secret"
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
		address := plainAddress(text)
		parts, _ := parseTemplate(text[len(address):])
		return address + parts.withoutLiterals(variableFor)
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

// addressForm is a URL up to its query, and within that up to its path.
var addressForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\w+://[\w.:-]+/)(?:[\w./-]*\?)?`) })

// plainAddress returns the start of a URL that holds a secret further on, so that a person still sees where it leads.
func plainAddress(text string) string {
	starts := addressForm().FindStringSubmatch(text)
	if i := slices.IndexFunc(starts, func(start string) bool { return !secret.InText(start) }); i >= 0 && secret.InText(text) {
		return starts[i]
	}
	return ""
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

// LockedSecrets returns those that a definition refers to.
func LockedSecrets(d Definition) (variables []string) {
	for _, f := range d.expandedFields() {
		variables = append(variables, f.lockedSecrets()...)
	}
	return SortedSet(variables)
}

func (f field) lockedSecrets() []string {
	if !strings.Contains(f.text, lockedPrefix) { // Every start asks, and few definitions have one.
		return nil
	}
	parts, _ := parseTemplate(f.text)
	return slices.DeleteFunc(parts.names(), func(name string) bool { return !IsLockedSecret(name) })
}

// CheckShareable refuses a definition that can't go to another machine, since it spells out a secret, or its lock file did.
func CheckShareable(d Definition) error {
	for _, f := range d.expandedFields() {
		if len(f.lockedSecrets()) > 0 {
			return secretLiteral(f.name).WithHint(referenceHint)
		}
	}
	return d.CheckSecrets(Definition{})
}
