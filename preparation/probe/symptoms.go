package probe

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/fault"
)

// Module is one that a server failed to import.
type Module struct {
	// Ecosystem is npm or pypi.
	Ecosystem, Name string
	// Package is the one that holds it, where the name says so.
	Package string
	// IsBuiltin marks one of Node's own, and IsPart one that an installed package was expected to have.
	IsBuiltin, IsPart bool
}

// MissingModule reads Node's and Python's words for a failed import, in what a server said.
func MissingModule(said string) (Module, bool) {
	if strings.Contains(said, "ERR_UNKNOWN_BUILTIN_MODULE") || strings.Contains(said, "Cannot find module 'node:") {
		return Module{Ecosystem: "npm", IsBuiltin: true}, true
	}
	if found := regexp.MustCompile(`(?m)^\w*Error.*Cannot find (?:module|package) '([^']+)'`).FindStringSubmatch(said); found != nil {
		name := regexp.MustCompile(`^(@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*(/|$)`).FindString(found[1])
		return Module{Ecosystem: "npm", Name: found[1], Package: strings.TrimSuffix(name, "/")}, true
	}
	if found := regexp.MustCompile(`No module named '([\w.]+)'`).FindStringSubmatch(said); found != nil {
		// Python names the first part of the path that it lacks.
		return Module{Ecosystem: "pypi", Name: found[1], IsPart: strings.Contains(found[1], ".")}, true
	}
	return Module{}, false
}

// MissingVariables returns those that a server said it lacks, and that it wasn't given.
// A word in capitals isn't enough: its line, or the heading above it, must say that something is wanted.
func MissingVariables(said string, given func(name string) bool) (names []string) {
	variable := regexp.MustCompile(`\b[A-Z][A-Z0-9]*(_[A-Z0-9]+)+\b`)
	wants := regexp.MustCompile(`(^|[.:!] +)Set |KeyError|(?i:\b(missing|required|requires|unset|not (set|provided|configured)|` +
		`must be (set|provided|defined)|(please|must|need to) (set|provide)|environment variables?)\b)`)
	heading := ""
	for line := range strings.Lines(said) {
		line = strings.TrimSpace(line)
		words := slices.DeleteFunc(variable.FindAllString(line, -1), func(word string) bool {
			return strings.HasPrefix(word, "ERR_") || strings.HasPrefix(word, "RLIMIT_") || word == "NODE_MODULE_VERSION"
		})
		if len(words) == 0 {
			if heading = ""; strings.HasSuffix(line, ":") {
				heading = line
			}
			continue
		}
		areAlternatives := strings.Contains(line, " or ")
		if !wants.MatchString(line) && !wants.MatchString(heading) || areAlternatives && slices.ContainsFunc(words, given) {
			continue
		}
		if areAlternatives { // NAME comes before NAME_FILE.
			words = words[:1]
			if plain := strings.TrimSuffix(words[0], "_FILE"); slices.Contains(variable.FindAllString(line, -1), plain) {
				words[0] = plain
			}
		}
		for _, word := range words {
			if !given(word) && !slices.Contains(names, word) {
				names = append(names, word)
			}
		}
		if len(names) > 0 && heading == "" {
			break
		}
	}
	return names
}

// PortWasTaken reports whether a probe failed as the server said that it couldn't listen.
func PortWasTaken(problem *fault.Error) bool {
	said := strings.ToLower(problem.Output)
	return (problem.Reason == "probe-exited" || problem.Reason == "probe-timeout") &&
		(strings.Contains(said, "eaddrinuse") || strings.Contains(said, "address already in use"))
}
