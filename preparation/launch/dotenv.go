package launch

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"github.com/mcpprep/mcpprep/internal/fault"
	"github.com/mcpprep/mcpprep/internal/text"
)

func readEnvFile(path string) (variables, error) {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		path = filepath.Join(os.Getenv("HOME"), rest)
	}
	data, err := text.ReadFile(path, maxValueBytes)
	if err != nil {
		return nil, fault.New(fault.Failed, "unreadable-env-file", "env_file: %v", err).
			WithHint("Create the file, or name another with --env-file.")
	}
	values, err := godotenv.UnmarshalBytes(data)
	if _, nameless := values[""]; err == nil && !nameless {
		return values, checkDollars(path, data, values)
	}
	// The library's error quotes the file, secrets and all.
	return nil, fault.New(fault.Failed, "invalid-env-file", "%s, line %d, is not NAME=VALUE or leaves a quote open", path, firstBadLine(data)).
		WithHint("Correct that line; a comment starts with #.")
}

func firstBadLine(data []byte) int {
	number := 0
	for line := range bytes.Lines(data) {
		number++
		values, err := godotenv.UnmarshalBytes(line)
		if _, nameless := values[""]; err != nil || nameless {
			break
		}
	}
	return number
}

// checkDollars refuses a value in which the library took $WORD for a reference
// that the file doesn't define, and so dropped it: in a password it is none.
func checkDollars(path string, data []byte, values variables) error {
	const standIn = "\uE000"
	written, _ := godotenv.UnmarshalBytes(bytes.ReplaceAll(bytes.ReplaceAll(data, []byte(`\$`), nil), []byte("$"), []byte(standIn)))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		undefined := false
		os.Expand(strings.ReplaceAll(written[name], standIn, "$"), func(reference string) string {
			_, defined := values[reference]
			undefined = undefined || !defined
			return ""
		})
		if undefined && strings.Count(values[name], "$") < strings.Count(written[name], standIn) {
			return fault.New(fault.Failed, "invalid-env-file", "%s: the value of %s has a $ that refers to nothing in that file", path, name).
				WithHint("Put the value in single quotes to keep the $, or write out what it stands for.")
		}
	}
	return nil
}
