package clients

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/aymanbagabas/go-udiff"

	"github.com/mcpprep/mcpprep/internal/base/secret"
	"github.com/mcpprep/mcpprep/internal/clients/internal/document"
)

// A string, with the key that it stands under if that is right before it.
var keyedString = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([\w-]+)["']?\s*[:=]\s*(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)')`)
})

// A YAML value without quotes, with its key.
var keyedBareString = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([\w-]+)["']?:[ \t]+([^\s"'{\[][^\r\n,}]*)()`) })

// diff shows the changed lines alone, since their neighbours are often secrets.
// A changed line may hold one too, above all in a file that is one line long.
func (c *config) diff(content []byte) (string, error) {
	before := string(c.saved)
	diff, err := udiff.ToUnified(c.Path, c.Path, before, udiff.Lines(before, string(content)), 0)
	if err != nil {
		return "", err
	}
	diff = withoutLongLines(diff)
	var secrets []string
	matches := keyedString().FindAllStringSubmatch(diff, -1)
	if c.client.syntax == document.YAML {
		matches = append(matches, keyedBareString().FindAllStringSubmatch(diff, -1)...)
	}
	for _, match := range matches {
		if value := match[2] + match[3]; secret.SuspectName(match[1]) || secret.SuspectValue(value) {
			secrets = append(secrets, value)
		}
	}
	for _, e := range c.entries {
		secrets = append(secrets, secretArguments(e.words)...)
		for _, settings := range []map[string]string{e.env, e.headers} {
			for name, value := range settings {
				if secret.SuspectName(name) {
					secrets = append(secrets, value)
				}
			}
		}
	}
	secrets = slices.DeleteFunc(secrets, func(value string) bool { return isScheme(c.withoutReferences(value)) || value == c.Path })
	return secret.Mask(diff, secrets), nil
}

const maxShownLine = 64 << 10

// withoutLongLines shows no part of one, since a cut could part a secret from the key that gives it away.
func withoutLongLines(diff string) string {
	var shown strings.Builder
	for line := range strings.Lines(diff) {
		if len(line) > maxShownLine {
			line = fmt.Sprintf("%c(a line of more than %d KiB)\n", line[0], maxShownLine>>10)
		}
		shown.WriteString(line)
	}
	return shown.String()
}
