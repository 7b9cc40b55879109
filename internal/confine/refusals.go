package confine

import (
	"slices"
	"strings"
)

// Refusals are the words in which programs report what a policy denies.
var Refusals = []string{"EACCES", "EPERM", "EXDEV", "permission denied", "operation not permitted", "cross-device link", "unable to open database file", "readonly database"}

// ShowsRefusal reports whether a program's output holds any of them.
func ShowsRefusal(output string) bool {
	output = strings.ToLower(output)
	return slices.ContainsFunc(Refusals, func(words string) bool { return strings.Contains(output, strings.ToLower(words)) })
}
