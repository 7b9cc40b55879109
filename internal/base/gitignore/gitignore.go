// Package gitignore matches paths against ignore files, as git does.
package gitignore

import "strings"

// Rules are the patterns of one ignore file, in front of those that it overrides.
//
// go-git's matcher lets a pattern match everything below a directory, which hides
// files that git sees, as with "*", "!*/", "!*.go". Here a pattern judges one path.
type Rules struct {
	base     string // the directory that patterns are relative to, ending in "/"
	patterns []pattern
	outer    *Rules
}

type pattern struct {
	segments []string
	anchored bool // matches from base, not by name at any depth
	dirOnly  bool
	negated  bool
}

// With returns r overridden by the lines of an ignore file in base. r may be nil.
func (r *Rules) With(base, text string) *Rules {
	var patterns []pattern
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		if line != "" && line[0] != '#' {
			patterns = append(patterns, parsePattern(line))
		}
	}
	if patterns == nil {
		return r
	}
	return &Rules{base: base, patterns: patterns, outer: r}
}

// Ignores reports whether the last pattern that matches file excludes it.
func (r *Rules) Ignores(file string, isDir bool) bool {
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
	if backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); trimmed != line && backslashes%2 == 1 {
		trimmed += " "
	}
	var p pattern
	trimmed, p.negated = strings.CutPrefix(trimmed, "!")
	trimmed, p.dirOnly = strings.CutSuffix(trimmed, "/")
	p.anchored = strings.Contains(trimmed, "/")
	p.segments = strings.Split(strings.TrimPrefix(trimmed, "/"), "/")
	for i, segment := range p.segments {
		if len(segment) > 2 && strings.Trim(segment, "*") == "" {
			p.segments[i] = "**"
		}
	}
	if last := len(p.segments) - 1; p.anchored && p.segments[last] == "**" {
		// "dir/**" is what lies inside dir, not dir itself.
		p.segments = append(p.segments, "*")
	}
	return p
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
