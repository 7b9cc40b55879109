package gitignore

import (
	"io/fs"
	"testing"
)

func FuzzTheLastIgnoreLineWins(f *testing.F) {
	f.Add("*.log\n!/a/**/b[!c-]\\ \nd/", "a/x/b.log")
	f.Fuzz(func(t *testing.T, text, file string) {
		if !fs.ValidPath(file) {
			return
		}
		var none *Rules
		none.With("", text).Ignores(file, true)
		if !none.With("", text+"\n*").Ignores(file, false) || none.With("", text+"\n!*").Ignores(file, false) {
			t.Fatal("an earlier line won")
		}
	})
}
