package worktree

import (
	"path"
	"strings"
)

// rules are the patterns of one ignore file, in front of those that it overrides.
//
// go-git's matcher lets a pattern match everything below a directory, which hides
// files that git sees, as with "*", "!*/", "!*.go". Here a pattern judges one path.
type rules struct {
	base     string // the directory that patterns are relative to, ending in "/"
	patterns []pattern
	outer    *rules
}

type pattern struct {
	segments []string
	anchored bool // matches from base, not by name at any depth
	dirOnly  bool
	negated  bool
}

// with returns r overridden by the lines of an ignore file in base. r may be nil.
func (r *rules) with(base, text string) *rules {
	var patterns []pattern
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		if line != "" && line[0] != '#' {
			patterns = append(patterns, parsePattern(line))
		}
	}
	if patterns == nil {
		return r
	}
	return &rules{base: base, patterns: patterns, outer: r}
}

// ignores reports whether the last pattern that matches file excludes it.
func (r *rules) ignores(file string, isDir bool) bool {
	name := file[strings.LastIndexByte(file, '/')+1:]
	for ; r != nil; r = r.outer {
		for i := len(r.patterns) - 1; i >= 0; i-- {
			if p := &r.patterns[i]; p.matches(file[len(r.base):], name, isDir) {
				return !p.negated
			}
		}
	}
	return false
}

func parsePattern(line string) pattern {
	trimmed := strings.TrimRight(line, " ")
	if trimmed != line && strings.HasSuffix(trimmed, `\`) {
		trimmed += " "
	}
	var p pattern
	trimmed, p.negated = strings.CutPrefix(trimmed, "!")
	trimmed, p.dirOnly = strings.CutSuffix(trimmed, "/")
	p.anchored = strings.Contains(trimmed, "/")
	p.segments = strings.Split(inGoSyntax(strings.TrimPrefix(trimmed, "/")), "/")
	if last := len(p.segments) - 1; p.anchored && p.segments[last] == "**" {
		// "dir/**" is what lies inside dir, not dir itself.
		p.segments = append(p.segments, "*")
	}
	return p
}

// inGoSyntax respells the character classes that path.Match reads differently.
func inGoSyntax(glob string) string {
	if !strings.Contains(glob, "[") {
		return glob
	}
	return strings.NewReplacer(`\[`, `\[`, "[!", "[^", "[-", `[\-`, "-]", `\-]`,
		"[:digit:]", "0-9", "[:lower:]", "a-z", "[:upper:]", "A-Z", "[:alpha:]", "a-zA-Z",
		"[:alnum:]", "a-zA-Z0-9", "[:xdigit:]", "a-fA-F0-9").Replace(glob)
}

func (p *pattern) matches(relative, name string, isDir bool) bool {
	switch {
	case p.dirOnly && !isDir:
		return false
	case p.anchored:
		return matchPath(p.segments, relative)
	}
	return matchName(p.segments[0], name)
}

// matchPath matches segment by segment. It goes back only to the latest "**", so
// that no pattern takes exponential time.
func matchPath(segments []string, rest string) bool {
	next, afterStars, restAtStars := 0, -1, ""
	for rest != "" {
		name, below, _ := strings.Cut(rest, "/")
		switch {
		case next < len(segments) && segments[next] == "**":
			next++
			afterStars, restAtStars = next, rest
		case next < len(segments) && matchName(segments[next], name):
			next, rest = next+1, below
		case afterStars >= 0:
			_, restAtStars, _ = strings.Cut(restAtStars, "/")
			next, rest = afterStars, restAtStars
		default:
			return false
		}
	}
	return next == len(segments)
}

func matchName(glob, name string) bool {
	// Most patterns end in a literal, as "*.log" does, and most names fail on it.
	if glob == "" || !strings.Contains("*?]", glob[len(glob)-1:]) && glob[len(glob)-1] != name[len(name)-1] {
		return false
	}
	matched, _ := path.Match(glob, name) // a malformed pattern matches nothing, as in git
	return matched
}
