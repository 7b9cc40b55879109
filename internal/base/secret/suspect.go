package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// SuspectName reports whether a variable, flag or header of this name may hold a
// credential. Parts of words count, as in PGPASSWORD.
func SuspectName(name string) bool {
	lower := strings.ToLower(name)
	return LooksSecret(name) || weigh(name) != plainName || slices.ContainsFunc(
		[]string{"token", "secret", "passw", "pwd", "key", "auth", "bearer", "credential", "cookie", "session", "dsn", "webhook"},
		func(part string) bool { return strings.Contains(lower, part) })
}

var (
	// A URL with a user, an authorization scheme, a key block or a vendor's token prefix.
	knownForm = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`://[^\s/@]+@|://[^\s/:@]*:\S+@|(?i:\b(?:bearer|basic) \S)|-----BEGIN|\b(?:sk|pk|rk|gh[opusr]|github_pat|glpat|xox[a-z]|ntn|sbp|hf|tvly|fc)[-_]\w`)
	})
	// A name that is given a value, as in a query, a header, JSON or a connection string.
	assignment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([\w-]+)["'\\]*\s*[=:]`) })
	longWord   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Za-z0-9+_-]{16,}`) })
)

// SuspectValue reports whether text may hold a credential, whatever it is called.
func SuspectValue(text string) bool {
	if knownForm().MatchString(text) || InText(text) {
		return true
	}
	for _, match := range assignment().FindAllStringSubmatch(text, -1) {
		if SuspectName(match[1]) {
			return true
		}
	}
	isPath := strings.IndexAny(text, "/~.") == 0 && !strings.HasPrefix(text, "//")
	return !isPath && slices.ContainsFunc(longWord().FindAllString(text, -1), looksRandom)
}

// looksRandom counts how often digits, capitals and small letters take turns,
// which they seldom do in a name.
func looksRandom(word string) bool {
	turns, previous := 0, 0
	for _, r := range word {
		class := 0
		switch {
		case r >= 'a':
			class = 1
		case r >= 'A' && r <= 'Z':
			class = 2
		case r >= '0' && r <= '9':
			class = 3
		}
		if class != 0 && previous != 0 && class != previous {
			turns++
		}
		previous = class
	}
	return turns >= 4
}

// SuspectArgument reports whether a word of a command line may be a credential, or a
// flag that takes one. -p and -k so often do that they count.
func SuspectArgument(word string) bool {
	flag, _, _ := strings.Cut(word, "=")
	return strings.HasPrefix(flag, "-") && SuspectName(flag) || flag == "-p" || flag == "-k" || SuspectValue(word)
}

// FirstSuspect returns the place of a command line's first word that is suspect, alone or among the others, or -1.
func FirstSuspect(words []string) int {
	for i, secret := range behindFlags(words) {
		if secret != "" || SuspectArgument(words[i]) {
			return i
		}
	}
	return -1
}
