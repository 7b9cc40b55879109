package document

import (
	"testing"
)

func FuzzAnEditCanBeReadAndUndone(f *testing.F) {
	f.Add(false, "\ufeff{\r\n  // mine\r\n  \"servers\": {\"a\": {\"args\": [1,]},},\r\n}")
	f.Add(true, "x = 1 # mine\n[servers.a]\nargs = ['b']\n[[c]]\nd.e = {f = 1}\n")
	f.Fuzz(func(t *testing.T, isTOML bool, text string) {
		syntax, path := JSON, Path{"servers", "added"}
		if isTOML {
			syntax = TOML
		}
		d, err := Parse(syntax, []byte(text))
		if err != nil || d.Has(path) {
			return
		}
		undo, err := d.Put(path, String("value"))
		if err != nil {
			return
		}
		if saved, err := Parse(syntax, d.Bytes()); err != nil || !saved.Has(path) {
			t.Fatalf("the edit gave %q: %v", d.Bytes(), err)
		}
		if err := d.Apply(undo); err != nil || d.Has(path) {
			t.Fatalf("undoing gave %q: %v", d.Bytes(), err)
		}
	})
}
