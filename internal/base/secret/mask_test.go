package secret

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"
)

// maskedAtEveryCut returns what Mask makes of text, and checks that a Writer agrees wherever the text is cut.
func maskedAtEveryCut(t *testing.T, text string, values ...string) string {
	t.Helper()
	whole := Mask(text, values)
	for cut := range len(text) {
		var out strings.Builder
		writer := NewWriter(&out, values)
		_, _ = writer.Write([]byte(text[:cut]))
		_, _ = writer.Write([]byte(text[cut:]))
		if _ = writer.Flush(); out.String() != whole {
			t.Errorf("%q cut at %d gives %q, and whole %q", text, cut, out.String(), whole)
		}
	}
	return whole
}

func TestAnEscapedOrHexSecretIsMasked(t *testing.T) {
	const value = `<a/b (c)+é"\%41😀`
	once, _ := json.Marshal(value)
	twice, _ := json.Marshal(`<a/b (c)+é\"\\%41😀`)
	for _, printed := range []string{
		`%3Ca%2Fb%20(c)%2B%C3%A9%22%5C%2541%F0%9F%98%80`, // JavaScript's encodeURIComponent
		`%3ca/b+%28c%29%2b%c3%a9%22%5c%2541%f0%9f%98%80`,
		url.PathEscape(value), url.QueryEscape(url.QueryEscape(value)),
		`<a/b (c)+\u00e9\"\\%41\ud83d\ude00`, // Python's json
		`\u003Ca\/b (c)\u002B\u00E9\u0022\\%41\uD83D\uDE00`,
		`<a/b (c)+\xc3\xa9"\\%41\xf0\x9f\x98\x80`,
		string(once[1 : len(once)-1]), string(twice[1 : len(twice)-1]),
		fmt.Sprintf("%x", value), fmt.Sprintf("%X", value), fmt.Sprintf("% x", value),
	} {
		if got := maskedAtEveryCut(t, `5% \ `+printed+" \\u12", value); got != `5% \ *** \u12` {
			t.Errorf("%s gives %q", printed, got)
		}
	}
}

func TestASecretThatPythonEscapedTwiceIsMasked(t *testing.T) {
	for _, printed := range []string{`caf\\u00e9 au/lait`, `caf%25C3%25A9%2520au%252Flait`} {
		if got := maskedAtEveryCut(t, printed, "café au/lait"); got != "***" {
			t.Errorf("%s gives %q", printed, got)
		}
	}
}

func TestASecretInBase64IsMaskedAtEachAlignment(t *testing.T) {
	const value = "???>>>~~~???hunter2" // its digits differ between the alphabets
	for _, alphabet := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
		for _, before := range []string{"", "a:", "me:", "you:"} {
			for _, after := range []string{"", "\n", `"}`} {
				encoded := alphabet.EncodeToString([]byte(before + value + after))
				left := regexp.MustCompile(fmt.Sprintf(`^Basic \w{%d}\*\*\*\w{0,%d}(=|%%3D)*$`, (len(before)*4+2)/3, 2*len(after)))
				for _, printed := range []string{encoded, url.QueryEscape(encoded), strings.ReplaceAll(encoded, "/", `\/`)} {
					if got := maskedAtEveryCut(t, "Basic "+printed, value); !left.MatchString(got) {
						t.Errorf("%s gives %q", printed, got)
					}
				}
			}
		}
	}
}

func TestOverlappingSecretsLeaveNothingOver(t *testing.T) {
	if got := maskedAtEveryCut(t, "a one-two-three b", "one-two", "two-three"); got != "a *** b" {
		t.Errorf("got %q", got)
	}
}

func TestAWholeLineIsNotHeldBack(t *testing.T) {
	for _, line := range []string{"50%\n", "C:\\\n", "\\u\n", "\\ud83d\n", "hunter\n", "aHVud\n"} {
		var out strings.Builder
		if _, _ = NewWriter(&out, []string{"hunter2"}).Write([]byte(line)); out.String() != line {
			t.Errorf("%q gives %q", line, out.String())
		}
	}
}
