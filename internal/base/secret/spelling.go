package secret

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

const (
	// Masking a shorter value would garble ordinary text, and give the value away by doing so.
	minLength = 4
	// A shorter line of a secret, such as a brace in a JSON file, is ordinary text.
	minLineLength = 16
)

// spellings holds the ways to write some secrets, by the byte that they can start with.
type spellings [256][]string

// newSpellings leaves out what can't be in a text of maxLength. It returns nil if that is all.
func newSpellings(values []string, maxLength int) *spellings {
	var all []string
	for _, value := range values {
		if value = strings.TrimSpace(value); len(value) >= minLength && len(value) <= maxLength {
			all = append(all, encodings(value)...)
		}
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= minLineLength && len(line) <= maxLength {
				all = append(all, line)
			}
		}
	}
	if len(all) == 0 {
		return nil
	}
	slices.Sort(all)
	all = slices.Compact(all)
	var s spellings
	for _, spelling := range all {
		s[spelling[0]] = append(s[spelling[0]], spelling)
	}
	s['%'], s['\\'] = all, all
	return &s
}

// encodings has the escaped forms for the sake of what is escaped twice, such as JSON in a JSON log.
func encodings(value string) []string {
	quoted, ascii, query := strconv.Quote(value), strconv.QuoteToASCII(value), url.QueryEscape(value)
	forms := []string{value, query, strings.ReplaceAll(query, "+", "%20"), quoted[1 : len(quoted)-1], ascii[1 : len(ascii)-1]}
	for _, hex := range []string{"%x", "%X", "% x", "% X"} {
		forms = append(forms, fmt.Sprintf(hex, value))
	}
	// In base64 a value has three alignments, and shares a digit with what precedes it and with what follows, if anything does.
	for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for before := range 3 {
			digits := alphabet.EncodeToString(append(make([]byte, before), value...))
			first, end := (before*8+5)/6, (before+len(value))*8/6
			forms = append(forms, digits[first:end], digits[first:])
		}
	}
	return forms
}

// longest returns the length of the longest secret that text starts with. open says that more text could make a longer one.
func (s *spellings) longest(text string) (length int, open bool) {
	for _, spelling := range s[text[0]] {
		same := 0
		for same < len(text) && same < len(spelling) && text[same] == spelling[same] {
			same++
		}
		if same == len(spelling) {
			length = max(length, same)
		} else if same == len(text) {
			open = true
		}
		// Encoders differ in what they escape and how, so the text is decoded instead.
		for _, syntax := range escapes {
			if strings.ContainsAny(text[:min(same+1, len(text))], syntax.marks) {
				n, cut := syntax.match(text, spelling)
				length, open = max(length, n), open || cut
			}
		}
	}
	return length, open
}

// escaping is one syntax of escapes.
type escaping struct {
	marks string
	// decode reads the escape that text starts with. Its length is 0 if the text ends inside it.
	decode func(text string, wanted byte) (plain string, length int)
}

var escapes = [...]escaping{{"%+", decodePercent}, {`\`, decodeBackslash}}

func (e escaping) match(text, spelling string) (length int, open bool) {
	for spelling != "" {
		if length == len(text) {
			return 0, true
		}
		plain, n := text[length:length+1], 1
		if strings.Contains(e.marks, plain) {
			plain, n = e.decode(text[length:], spelling[0])
		}
		if n == 0 || !strings.HasPrefix(spelling, plain) {
			return 0, n == 0
		}
		spelling, length = spelling[len(plain):], length+n
	}
	return length, false
}

func decodePercent(text string, wanted byte) (plain string, length int) {
	if text[0] == '+' && wanted == ' ' {
		return " ", 1
	}
	code, length := readCode(text, "%", 2)
	if length == 1 {
		return text[:1], 1
	}
	return string([]byte{byte(code)}), length
}

// decodeBackslash reads the strings of JSON, and what Go, Python and JavaScript print.
func decodeBackslash(text string, _ byte) (plain string, length int) {
	if len(text) == 1 {
		return "", 0
	}
	if i := strings.IndexByte(`abfnrtv\/"'`, text[1]); i >= 0 {
		return "\a\b\f\n\r\t\v\\/\"'"[i : i+1], 2
	}
	if code, length := readCode(text, `\x`, 2); length != 1 {
		return string([]byte{byte(code)}), length
	}
	code, length := readCode(text, `\u`, 4)
	if length == 1 {
		return text[:1], 1
	}
	if length > 0 && utf16.IsSurrogate(code) {
		low, more := readCode(text[length:], `\u`, 4)
		if more != 1 {
			return string(utf16.DecodeRune(code, low)), 2 * more
		}
	}
	return string(code), length
}

// readCode reads a prefix and so many hex digits. The length is 0 if text ends among them, and 1 if it has something else.
func readCode(text, prefix string, digits int) (code rune, length int) {
	length = len(prefix) + digits
	for i := range min(length, len(text)) {
		if i < len(prefix) {
			if text[i] != prefix[i] {
				return 0, 1
			}
			continue
		}
		digit := strings.IndexByte("0123456789abcdef0123456789ABCDEF", text[i])
		if digit < 0 {
			return 0, 1
		}
		code = code<<4 | rune(digit%16)
	}
	if len(text) < length {
		return 0, 0
	}
	return code, length
}
