package worktree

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
		var none *rules
		none.with("", text).ignores(file, true)
		if !none.with("", text+"\n*").ignores(file, false) || none.with("", text+"\n!*").ignores(file, false) {
			t.Fatal("an earlier line won")
		}
	})
}
