package worktree

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"hash/maphash"
	"os"
	"strings"
	"testing"
)

func FuzzAnIndexGivesItsNamesOrIsRefused(f *testing.F) {
	dir := f.TempDir()
	for _, version := range []string{"2", "4"} {
		sh(f, dir, "git init -q; mkdir -p src; touch src/a src/b; git add .; git update-index --index-version "+version)
		index, err := os.ReadFile(dir + "/.git/index")
		if err != nil {
			f.Fatal(err)
		}
		f.Add(index)
	}
	f.Fuzz(func(t *testing.T, index []byte) {
		set := &pathSet{seed: maphash.MakeSeed(), hashes: map[uint64]struct{}{}}
		r := indexReader{Reader: bufio.NewReader(bytes.NewReader(index)), hashSize: sha1.Size}
		if r.readEntries(set) != nil {
			return
		}
		r.sharedIndex()
		for name := string(r.name); name != ""; name = name[:max(0, strings.LastIndexByte(name, '/'))] {
			if !set.has(name) {
				t.Fatalf("%q is tracked, but not %q", r.name, name)
			}
		}
	})
}
