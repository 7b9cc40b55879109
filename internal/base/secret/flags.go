package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A short flag's letter says too little: -p takes a password, a port or a path. So its value decides, and its neighbours.
const (
	passwordLetters = "pPwWa"
	secretLetters   = passwordLetters + "tTkKsS"
)

var (
	// A word that starts like a short flag with its value, but is a long flag with one dash.
	longFlag = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^-(?:-|[a-z][a-z_.:-]+=|ur[il]|use|up|un|port|path|pass|pwd?$|project|profile|proxy|proto|pre)`)
	})
	// A reference, a URL, or a directory that IsPath doesn't know.
	placeForm = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:^|[:=/])\$(?:[_{(]|[A-Z_]+\b)|^[\w+]+://|^(?:\.\.?|~)$`)
	})
	// A file or a host, a relative path or an image, or a package.
	nameForm = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[\w*./@-]*\.[a-z]{1,5}(?::\d+)?$|^@?[a-z\d._*-]+(?:/[a-z\d._*-]*)+(?:[:@][\w.:^~-]+)?$|^[a-z-]+@(?:latest|[~^]?\d+\.[\d.]+)$`)
	})
	// A script, a host or a path, where a user's name may have a dot too.
	notUserForm = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`/|\..*[.:]|\.(?:py|com|net|org|io|dev|local)$`)
	})
	// A port with its address, a version, a duration or a size.
	amountForm = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:localhost:|\[[\da-f:]+\]:|:|v|python|pypy|[<>=~]=?)?\d{1,5}(?:[.:,x-]\d{1,5})*(?:/tcp|/udp|ms|h\d+m|[smhd]|[kKmMgG]i?[bB]?)?$`)
	})
	// Words, abbreviations and small numbers, as in read-only, us-east-1, s3,ec2, OpenAI, .cache or list_*,readFile.
	wordsForm = sync.OnceValue(func() *regexp.Regexp {
		const word = `(?:\pL\p{Ll}*|\pL\p{Ll}+(?:\p{Lu}\p{Ll}{2,})+|\pL\p{Ll}+\p{Lu}{2,3}|\p{Lu}+|v?\d\d?[a-z]?|[a-z]{1,3}\d\d?[a-z]?|(?:http|oauth|auth|sqlite)\d|\*)`
		return regexp.MustCompile(`^[.#]?` + word + `(?:(?:[-_.,:=/]|::)` + word + `)*$`)
	})
	// A host without a domain and its port, or an id of several words and a number, as in my-project-123456.
	numberedForm = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[a-z][a-z\d-]*:\d{2,5}$|^[a-z]+-[a-z]+(?:-[a-z]+|-\d)*-\d+$`)
	})
	// Words that say what they are, and those that databases and their tutorials come with.
	passwordForm = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)passw|secret\b|changeme|^(?:postgres|mysql|mariadb|oracle|neo4j|root|toor|admin|guest|pass|qwerty|letmein|minioadmin)$`)
	})
	// The ports of databases and brokers, with their neighbours and the likes of 15432 or 33060.
	databasePortForm = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:[1-5]?(?:143|152|188|330|543|567|637|643|654|747|768|920)\d|(?:1953|2506|2625|2701|3306|5432)\d|9440|50000)$`)
	})
	// The ports of other things that one logs in to.
	otherPortForm = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:2[125]|80|143|389|443|465|587|636|99[35]|4222|5984|(?:22|[3459]0|8\d)\d\d)$`)
	})
)

// A flagValue is what may be a flag's value, and the place of the word that holds it.
type flagValue struct {
	flag, value string
	at          int
	isAttached  bool
}

func flagValues(words []string) []flagValue {
	var found []flagValue
	for i, word := range words {
		flag, value, joined := strings.Cut(word, "=")
		switch {
		case len(word) < 2 || word[0] != '-':
		case joined && (len(flag) == 2 || longFlag().MatchString(word)):
			found = append(found, flagValue{flag, value, i, false})
		case len(word) > 2 && !longFlag().MatchString(word):
			found = append(found, flagValue{word[:2], word[2:], i, true})
		case i+1 < len(words) && !strings.HasPrefix(words[i+1], "-"):
			found = append(found, flagValue{word, words[i+1], i + 1, false})
		}
	}
	return found
}

// behindFlags returns, for each word, the part of it that may well be a password although no name says so, or "".
func behindFlags(words []string) []string {
	secrets, values := make([]string, len(words)), flagValues(words)
	line := neighbours{
		hasUser:         slices.ContainsFunc(values, flagValue.isUser),
		hasDatabase:     slices.ContainsFunc(values, flagValue.isDatabase),
		hasDatabasePort: slices.ContainsFunc(values, flagValue.isDatabasePort),
		isPsql:          slices.ContainsFunc(values, func(f flagValue) bool { return f.flag == "-U" }),
		hasPassword:     slices.ContainsFunc(values, func(f flagValue) bool { return weigh(f.flag) == secretName }),
	}
	for _, f := range values {
		secrets[f.at] = f.secret(line)
	}
	return secrets
}

// neighbours is what a command line's flags name.
type neighbours struct{ hasUser, hasDatabase, hasDatabasePort, hasPassword, isPsql bool }

// inShellLine looks at the flags in a text of several words.
func inShellLine(text string) bool {
	if !strings.Contains(text, "-") || !strings.ContainsAny(text, " \t\n") {
		return false
	}
	words := strings.Fields(text)
	for i, word := range words {
		words[i] = strings.Trim(word, `"';`)
	}
	return slices.ContainsFunc(behindFlags(words), func(secret string) bool { return secret != "" })
}

func (f flagValue) isAmong(letters string) bool {
	return len(f.flag) == 2 && strings.Contains(letters, f.flag[1:])
}

func (f flagValue) takesUser() bool {
	name := strings.ToLower(f.flag)
	return f.isAmong("uU") || strings.HasSuffix(name, "user") || strings.HasSuffix(name, "username") || name == "--login" || name == "--uid"
}

// isUser tells a user's name from what follows Python's -u, and from a URL or a uid.
func (f flagValue) isUser() bool {
	isName := strings.Contains(f.value, "@") || strings.HasPrefix(f.value, "$")
	return f.takesUser() && (isName || !isPlaceOrAmount(f.value) && !notUserForm().MatchString(f.value))
}

func (f flagValue) isDatabase() bool {
	return f.flag == "-h" && !f.isAttached || slices.Contains([]string{"--database", "--dbname", "--db-name", "--db-host"}, f.flag)
}

func (f flagValue) isDatabasePort() bool {
	return (f.isAmong("pP") || f.flag == "--port") && databasePortForm().MatchString(f.value)
}

// isPIN tells a password of digits from a port. After psql's -U, -p is always the port.
func (f flagValue) isPIN(line neighbours) bool {
	isPort := databasePortForm().MatchString(f.value) || otherPortForm().MatchString(f.value) || f.flag == "-p" && line.isPsql
	return isNumber(f.value) && f.isAmong("pP") && line.hasUser && !line.hasPassword && !isPort
}

func (f flagValue) secret(line neighbours) string {
	if f.takesUser() || f.flag == "--auth" {
		return passwordIn(f.value)
	}
	if f.isPIN(line) {
		return f.value
	}
	if !f.isAmong(secretLetters) || isPlaceOrAmount(f.value) {
		return ""
	}
	// Without a user, several words are more likely a project's id. In -watch, a plain word is the rest of the flag's name.
	toDatabase := line.hasDatabasePort || line.hasDatabase && f.isAmong("pP")
	logsIn := line.hasUser || toDatabase && !line.hasPassword && !strings.ContainsAny(f.value, "-./, ") && !harmless().MatchString(f.value)
	if logsIn && (f.isAmong("pP") || f.isAmong(passwordLetters) && !f.isAttached) {
		return f.value
	}
	isCount := !f.isAmong("pPa") && len(f.value) < 10 && isNumber(f.value)
	if isCount || len(f.value) < minLength || strings.Contains(f.value, " ") || nameForm().MatchString(f.value) {
		return ""
	}
	isWords := wordsForm().MatchString(f.value) || numberedForm().MatchString(f.value)
	if isWords && (!f.isAmong(passwordLetters) || !passwordForm().MatchString(f.value)) {
		return ""
	}
	return f.value
}

// passwordIn reads USER:PASSWORD, which is neither HOST:PORT nor a container's USER:GROUP.
func passwordIn(login string) string {
	user, password, _ := strings.Cut(login, ":")
	if strings.HasPrefix(user, "$") {
		login = password
	}
	isGroup := slices.Contains([]string{"node", "www-data", "nobody", "nogroup", "nonroot"}, password)
	if isGroup || strings.Contains(login, "://") || isPlaceOrAmount(login) || !strings.Contains(user, "@") && nameForm().MatchString(login) {
		return ""
	}
	return password
}

func isNumber(value string) bool { return value != "" && strings.Trim(value, "0123456789") == "" }

func isPlaceOrAmount(value string) bool {
	return IsPath(value) || placeForm().MatchString(value) || amountForm().MatchString(value)
}
