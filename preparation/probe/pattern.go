package probe

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

var patternParts = sync.OnceValue(func() (parts struct{ escape, group, quantifier, foreignProperty *regexp.Regexp }) {
	parts.escape = regexp.MustCompile(`^\\(?:[dDwWsSbBfnrtv^$\\.*+?()[\]{}|/-]|\d+|c[A-Za-z]|x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|u\{[[:xdigit:]]+\}|[pP]\{[\w=]+\}|k<[^>]+>)`)
	parts.group = regexp.MustCompile(`^\((?:\?(?::|<?[=!]|<([\pL_$][\pL\pN_$]*)>))?`)
	parts.quantifier = regexp.MustCompile(`^(?:[*+?]|\{(\d+)(?:,(\d*))?\})\??`)
	parts.foreignProperty = regexp.MustCompile(`^(?:I[sn][A-Z]\w*|Alnum|Digit|XDigit|Punct|Graph|Print|Blank|Cntrl|Space|Word)$`)
	return parts
})

// validPattern reports whether JavaScript takes a pattern with the u flag, as Ajv gives it.
// That refuses much of what Python's and Go's servers may write, such as (?P<x>), (?i) and \_.
func validPattern(rest string) bool {
	var open []bool // For each open group, whether it can be repeated.
	var references []string
	groups, count, repeatable := map[string]bool{}, 0, false
	for rest != "" {
		token, ok := rest[:1], true
		switch rest[0] {
		case '\\':
			token = patternParts().escape.FindString(rest)
			if ok = validEscape(token) && token != `\-`; ok && strings.Contains("k123456789", token[1:2]) {
				references = append(references, strings.TrimPrefix(token[1:], "k"))
			}
			repeatable = token != `\b` && token != `\B`
		case '[':
			token, ok = characterClass(rest)
			repeatable = true
		case '(':
			match := patternParts().group.FindStringSubmatch(rest)
			if token = match[0]; token == "(" || match[1] != "" {
				count++
				ok = match[1] == "" || !groups["<"+match[1]+">"]
				groups[strconv.Itoa(count)], groups["<"+match[1]+">"] = true, true
			}
			open, repeatable = append(open, !strings.ContainsAny(token, "=!")), false
		case ')':
			if ok = len(open) > 0; ok {
				open, repeatable = open[:len(open)-1], open[len(open)-1]
			}
		case '*', '+', '?', '{':
			match := patternParts().quantifier.FindStringSubmatch(rest)
			if match == nil || !repeatable {
				return false
			}
			least, _ := strconv.Atoi(match[1])
			most, unbounded := strconv.Atoi(match[2])
			token, ok, repeatable = match[0], unbounded != nil || least <= most, false
		case '}', ']':
			return false
		default:
			repeatable = !strings.Contains("^$|", token)
		}
		if !ok {
			return false
		}
		rest = rest[len(token):]
	}
	return len(open) == 0 && !slices.ContainsFunc(references, func(reference string) bool { return !groups[reference] })
}

func validEscape(token string) bool {
	if token == "" {
		return false
	}
	if token[1] == 'p' || token[1] == 'P' {
		name := token[3 : len(token)-1]
		return unicode.Scripts[name] == nil && !patternParts().foreignProperty.MatchString(name) // A script needs Script= before it.
	}
	return token[1] != '0' || token == `\0`
}

// characterClass returns the class that starts a pattern.
func characterClass(pattern string) (class string, ok bool) {
	rest := strings.TrimPrefix(pattern[1:], "^")
	for !strings.HasPrefix(rest, "]") {
		var low, high rune
		if low, rest, ok = classMember(rest); !ok {
			return "", false
		}
		if strings.HasPrefix(rest, "-") && !strings.HasPrefix(rest, "-]") {
			if high, rest, ok = classMember(rest[1:]); !ok || low == manyCharacters || high < low {
				return "", false
			}
		}
	}
	return pattern[:len(pattern)-len(rest)+1], true
}

// manyCharacters stands for an escape such as \w, which can't be an end of a range.
const manyCharacters = -1

func classMember(pattern string) (member rune, rest string, ok bool) {
	if !strings.HasPrefix(pattern, `\`) {
		member, size := utf8.DecodeRuneInString(pattern)
		return member, pattern[size:], size > 0
	}
	token := patternParts().escape.FindString(pattern)
	if !validEscape(token) || strings.Contains("Bk123456789", token[1:2]) {
		return 0, "", false
	}
	switch member = rune(token[1]); member {
	case 'd', 'D', 'w', 'W', 's', 'S', 'p', 'P':
		member = manyCharacters
	case 'x', 'u':
		code, _ := strconv.ParseInt(strings.Trim(token[2:], "{}"), 16, 32)
		member = rune(code)
	case 'c':
		member = rune(token[2] % 32)
	case '0', 'b', 'f', 'n', 'r', 't', 'v':
		member = rune("\x00\b\f\n\r\t\v"[strings.IndexRune("0bfnrtv", member)])
	}
	return member, pattern[len(token):], true
}
