package gitignore

import "strings"

// matchName matches one element of a path as git does: byte by byte, and with
// POSIX's brackets, neither of which path.Match has. A malformed glob matches nothing.
func matchName(glob, name string) bool {
	// Most patterns end in a literal, as "*.log" does, and most names fail on it.
	if glob == "" || !strings.Contains("*?]", glob[len(glob)-1:]) && glob[len(glob)-1] != name[len(name)-1] {
		return false
	}
	starred, afterStar, nameAtStar := false, "", ""
	for name != "" {
		if strings.HasPrefix(glob, "*") {
			glob = glob[1:]
			starred, afterStar, nameAtStar = true, glob, name
		} else if rest, matched := matchByte(glob, name[0]); matched {
			glob, name = rest, name[1:]
		} else if starred {
			nameAtStar = nameAtStar[1:]
			glob, name = afterStar, nameAtStar
		} else {
			return false
		}
	}
	return strings.TrimLeft(glob, "*") == ""
}

// matchByte matches the first item of glob, and returns what follows it.
func matchByte(glob string, b byte) (rest string, matched bool) {
	switch {
	case glob == "":
		return "", false
	case glob[0] == '?':
		return glob[1:], true
	case glob[0] == '[':
		return matchSet(glob[1:], b)
	}
	literal, rest, ok := cutLiteral(glob)
	return rest, ok && literal == b
}

// matchSet takes a glob from after an opening bracket. The first member may be a closing one.
func matchSet(glob string, b byte) (rest string, matched bool) {
	negated := strings.IndexAny(glob, "!^") == 0
	if negated {
		glob = glob[1:]
	}
	for isFirst := true; isFirst || !strings.HasPrefix(glob, "]"); isFirst = false {
		var ranges string
		if ranges, glob = cutMember(glob); ranges == "" {
			return "", false
		}
		for ; ranges != ""; ranges = ranges[2:] {
			matched = matched || ranges[0] <= b && b <= ranges[1]
		}
	}
	return glob[1:], matched != negated
}

// cutMember returns a set's next member as pairs of a lowest and a highest byte, or "" if it is malformed.
func cutMember(set string) (ranges, rest string) {
	if class, isClass := strings.CutPrefix(set, "[:"); isClass {
		if name, rest, _ := strings.Cut(class, "]"); strings.HasSuffix(name, ":") {
			return classRanges(name[:len(name)-1]), rest
		}
	}
	low, rest, ok := cutLiteral(set)
	high := low
	if len(rest) > 1 && rest[0] == '-' && rest[1] != ']' {
		high, rest, ok = cutLiteral(rest[1:])
	}
	if !ok {
		return "", ""
	}
	return string([]byte{low, max(low, high)}), rest
}

func classRanges(name string) string {
	return map[string]string{
		"alnum":  "09AZaz",
		"alpha":  "AZaz",
		"blank":  "\t\t  ",
		"cntrl":  "\x00\x1f\x7f\x7f",
		"digit":  "09",
		"graph":  "!~",
		"lower":  "az",
		"print":  " ~",
		"punct":  "!/:@[`{~",
		"space":  "\t\n\r\r  ",
		"upper":  "AZ",
		"xdigit": "09AFaf",
	}[name]
}

// cutLiteral takes one byte off glob, with the backslash that may quote it.
func cutLiteral(glob string) (literal byte, rest string, ok bool) {
	if glob = strings.TrimPrefix(glob, `\`); glob == "" {
		return 0, "", false
	}
	return glob[0], glob[1:], true
}
