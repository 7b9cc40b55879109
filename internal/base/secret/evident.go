package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// InArguments returns, for each word of a command line, the secret that it spells out, or "".
func InArguments(words []string) []string {
	secrets, previous := behindFlags(words), ""
	for i, word := range words {
		isValue := strings.HasPrefix(previous, "-") && !strings.ContainsAny(previous, "= ") && !strings.HasPrefix(word, "-")
		if secrets[i] == "" && (isValue && isNamedSecret(previous, word) || InText(word)) {
			secrets[i] = word
		}
		previous = word
	}
	return secrets
}

// InSetting reports whether a variable or a header spells a secret out.
func InSetting(name, value string) bool { return isNamedSecret(name, value) || InText(value) }

var (
	// A name and what leads up to its value: in a query, a header, JSON, a connection string or a shell's line.
	naming = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:^|[\s?&;,{"'=])(?:([\w.-]+)["'\\]*(?:=|: |:\\?["'])|((?i:authorization|x-[\w-]+)):|(--\w[\w-]*) )[ "'\\]*`)
	})
	tokenForm = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:^|[^\w.-])(?:(?:[sr]k|gh[opusr]|github_pat|glpat|xox[a-z]|xapp|ntn|sbp|hf|tvly|fc|npm|pypi|gsk|xai|pplx|figd|lin_api)[-_]` +
			`|AIza|eyJ[\w-]+\.eyJ|(?i:bearer) |hooks\.slack\.com/services/\w+/\w+/)([\w-]{20,})`)
	})
	otherForm = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY|\bA[KS]IA[A-Z2-7]{16}\b|://[[:xdigit:]]{32,}@`)
	})
	// A switch's setting, a small number, a variable's name, or a secret's address in a vault.
	harmless = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:(?i:true|false|yes|no|on|off|none|null|auto)|\d{0,5}|[A-Z]+(?:_[A-Z]+)+|(?:\w+://|env:|file:|arn:).*|[\w./-]+\.(?:json|pem|key|p12|txt|ya?ml))$`)
	})
	// A value that a shell fills in, or that leads up to a reference, as in user:$_.
	reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\$[A-Za-z_{(]|[ =:]\$\w+$`) })
)

// InText reports whether text holds a secret that its form, or a name beside it, gives away.
func InText(text string) bool {
	if len(text) < len("pat=x") {
		return false
	}
	for rest := text; ; {
		match := naming().FindStringSubmatchIndex(rest)
		if match == nil {
			return HasTokenForm(text) || inShellLine(text)
		}
		name := string(naming().ExpandString(nil, "$1$2$3", rest, match))
		rest = rest[match[1]:]
		if value := firstValue(rest); !strings.HasPrefix(value, "-") && isNamedSecret(name, value) {
			return true
		}
	}
}

// firstValue returns the value that text starts with, less a scheme such as Bearer.
func firstValue(text string) string {
	text = text[:min(len(text), 256)]
	if scheme, rest, _ := strings.Cut(text, " "); slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
		text = rest
	}
	if end := strings.IndexAny(text, "&;,\"'\\} \t\n"); end >= 0 {
		return text[:end]
	}
	return text
}

// HasTokenForm reports whether text holds what is a secret under any name: a vendor's token, or a private key.
func HasTokenForm(text string) bool {
	if len(text) < 20 {
		return false
	}
	for _, match := range tokenForm().FindAllStringSubmatch(text, -1) {
		// A package or a directory may start with such a prefix too, but goes on in words.
		if slices.ContainsFunc(strings.FieldsFunc(match[1], func(r rune) bool { return r == '-' || r == '_' }), isToken) {
			return true
		}
	}
	return otherForm().MatchString(text)
}

func isToken(word string) bool {
	return len(word) >= 20 || len(word) >= 12 && looksRandom(word)
}

// IsPath reports whether a value says where a secret is, not what. Base64 may start with a slash too.
func IsPath(value string) bool {
	if strings.HasPrefix(value, "/") {
		return strings.ContainsAny(value, "._- ") || !slices.ContainsFunc(strings.Split(value, "/"), func(part string) bool { return len(part) >= 12 && looksRandom(part) })
	}
	return strings.HasPrefix(value, "~/") || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../")
}

func isNamedSecret(name, value string) bool {
	weight := weigh(name)
	// After another name, such as --input-token, a small number is a count.
	isPIN := strings.HasSuffix(strings.ToLower(name), "password") && len(value) >= minLength && isNumber(value)
	if weight == plainName || IsPath(value) || !isPIN && harmless().MatchString(value) || reference().MatchString(value) {
		return false
	}
	return weight == secretName || len(value) >= 16 && looksRandom(value)
}

// A weight is how much a name says of its value.
type weight int

const (
	plainName weight = iota
	// doubtfulName is one like --project-key or --auth, whose value decides.
	doubtfulName
	secretName
)

// weigh goes by a name's last word, which says what the value is: --key-file takes a file.
func weigh(name string) weight {
	parts := wordsOf(name)
	if len(parts) == 0 || slices.Contains([]string{"NO", "ASK", "USE", "SKIP", "REQUIRE", "ALLOW", "ENABLE", "DISABLE", "MAX"}, parts[0]) {
		return plainName
	}
	endsIn := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(strings.Join(parts, ""), suffix) })
	}
	switch last := parts[len(parts)-1]; {
	case endsIn("PUBLICKEY", "PUBKEY"):
		return plainName
	case endsIn("PASSWORD", "PASSWD", "PASSPHRASE", "SECRET", "TOKEN", "AUTHORIZATION", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY"),
		last == "PAT", last == "PASS", last == "PWD", last == "PW":
		return secretName
	case slices.Contains(words, last), last == "AUTH", last == "BEARER":
		return doubtfulName
	}
	return plainName
}
