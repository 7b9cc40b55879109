package archive

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpprep/mcpprep/internal/fault"
)

// pack makes an archive of files that hold their own names, and of links written "NAME -> TARGET".
func pack(t *testing.T, members ...string) *zip.Reader {
	var out bytes.Buffer
	writer := zip.NewWriter(&out)
	for _, member := range members {
		name, content, isLink := strings.Cut(member, " -> ")
		header := &zip.FileHeader{Name: name}
		header.SetMode(fs.ModeSetuid | 0o777)
		if isLink {
			header.SetMode(fs.ModeSymlink | 0o777)
		} else {
			content = name
		}
		file, _ := writer.CreateHeader(header)
		_, _ = file.Write([]byte(content))
	}
	_ = writer.Close()
	reader, err := zip.NewReader(bytes.NewReader(out.Bytes()), int64(out.Len()))
	if err != nil {
		t.Fatal(err)
	}
	return reader
}

func TestUnpackKeepsLinksAndOnlyPlainModes(t *testing.T) {
	dir := t.TempDir()
	if err := Unpack(pack(t, "top/bin/link -> ../lib/file", "top/lib/file", "top/dangling -> absent", "topping"), "top", dir); err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(filepath.Join(dir, "bin", "link"))
	info, _ := os.Stat(filepath.Join(dir, "lib", "file"))
	entries, _ := os.ReadDir(dir)
	if string(content) != "top/lib/file" || info.Mode()&^0o055 != 0o700 || len(entries) != 3 {
		t.Errorf("got %q with mode %v among %v", content, info.Mode(), entries)
	}
}

func TestUnpackRefuses(t *testing.T) {
	huge, lying := pack(t, "a", "b"), pack(t, "longer")
	huge.File[0].UncompressedSize64, huge.File[1].UncompressedSize64 = maxBytes, 1<<64-1
	lying.File[0].UncompressedSize64 = 1
	for reason, archives := range map[string][]*zip.Reader{
		"unsafe-archive": {
			pack(t, "../out"), pack(t, `a\..\..\out`), pack(t, "/out"), pack(t, "link -> .."), pack(t, "link -> /"),
			pack(t, "here -> .", "link -> here/.."), pack(t, "a/up -> ..", "a/up/link -> .."), pack(t, "loop -> loop"),
		},
		"too-large":       {huge},
		"invalid-archive": {lying, pack(t, "twice", "twice"), pack(t, "a -> b", "a/file")},
	} {
		for _, archive := range archives {
			outer := t.TempDir()
			err := Unpack(archive, "", filepath.Join(outer, "in"))
			if !fault.HasReason(err, reason) {
				t.Errorf("%s: got %v, want %s", archive.File[len(archive.File)-1].Name, err, reason)
			}
			if beside, _ := os.ReadDir(outer); len(beside) > 1 {
				t.Errorf("wrote outside: %v", beside)
			}
		}
	}
}
