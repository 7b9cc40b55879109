package schedule

import (
	"strings"
	"testing"
)

func FuzzCronStaysInItsFields(f *testing.F) {
	f.Add("*/15 1-3,5 * JAN 7")
	f.Add("@hourly")
	f.Fuzz(func(t *testing.T, spec string) {
		when, err := parseCron(spec)
		if spaces := strings.Count(when, " "); err == nil && (strings.ContainsAny(when, "\n\r%#;=") || spaces != 0 && spaces != 4) {
			t.Fatalf("%q would reach the crontab", when)
		}
	})
}
