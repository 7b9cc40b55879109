package pack

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpprep/mcpprep/generations"
	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/server"
)

var notes = server.Recipe{Type: "npm", Package: "notes", Version: "1.0.0"}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantReason(t *testing.T, err error, reason, words string) {
	t.Helper()
	if !fault.HasReason(err, reason) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v; want %s with %q", err, reason, words)
	}
}

func stage(t testing.TB) (*generations.Store, *generations.Lease) {
	store := generations.NewStore(t.TempDir())
	staged, err := store.Stage(context.Background(), "notes")
	must(t, err)
	t.Cleanup(staged.Release)
	return store, staged
}

// install seals files. DIR in one stands for their directory, and -> starts a link.
func install(t testing.TB, native bool, files map[string]string) (*generations.Store, *generations.Lease) {
	store, staged := stage(t)
	for name, content := range files {
		path, content := filepath.Join(staged.Dir, name), strings.ReplaceAll(content, "DIR", staged.Dir)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
	record := manifest.Installation{Recipe: notes, Runtime: server.Runtime{Name: "node", Version: "20.1.0", ABI: "node-115"}}
	record.Installed.Native = native
	must(t, store.Seal(context.Background(), staged, nil, record))
	return store, staged
}

func write(store *generations.Store, id string) ([]byte, error) {
	var out bytes.Buffer
	_, err := WriteOne(context.Background(), &out, store, "notes", manifest.Program{Generation: id})
	return out.Bytes(), err
}

func packOf(t testing.TB, native bool, files map[string]string) []byte {
	store, installed := install(t, native, files)
	data, err := write(store, installed.ID)
	must(t, err)
	return data
}

func open(data []byte) (*File, error) {
	file := &File{Path: "the pack", file: bytes.NewReader(data)}
	return file, file.read(context.Background(), int64(len(data)))
}

// sharedEncoder keeps fuzzing quick, since a new one allocates megabytes.
var sharedEncoder = NewWriter(nil, nil).encoder

func forger(out io.Writer) *Writer {
	w := NewWriter(out, nil)
	w.encoder = sharedEncoder
	return w
}

// forge writes a pack whose checksum is right, around any tar stream.
func forge(t testing.TB, stream []byte, edit func(*Tree)) []byte {
	var out bytes.Buffer
	w := forger(&out)
	_, err := w.written.Write(w.encoder.EncodeAll(stream, nil))
	must(t, err)
	tree := Tree{Name: "notes", Digest: digest.Bytes(nil), Files: Part{Length: w.written.n, Size: int64(len(stream))}}
	sum := treeSum{sha256.New()}
	for archive := tar.NewReader(bytes.NewReader(stream)); ; tree.Files.Entries++ {
		header, err := archive.Next()
		if err != nil {
			break
		}
		if path := strings.TrimPrefix(header.Name, "notes/files/"); header.Typeflag == tar.TypeSymlink {
			sum.add(kindLink, header.Linkname, path)
		} else {
			sum.add(kindFile, digest.Bytes(nil), path)
		}
	}
	tree.Digest = spell(sum)
	edit(&tree)
	w.trees = []Tree{tree}
	_, _, err = w.Close(nil)
	must(t, err)
	return out.Bytes()
}

// entries makes empty files, and links from NAME->TARGET.
func entries(t testing.TB, names ...string) []byte {
	var stream bytes.Buffer
	archive := tar.NewWriter(&stream)
	for _, name := range names {
		header := tar.Header{Typeflag: tar.TypeReg, Name: name}
		if link, target, isLink := strings.Cut(name, "->"); isLink {
			header = tar.Header{Typeflag: tar.TypeSymlink, Name: link, Linkname: target}
		} else if link, target, isHard := strings.Cut(name, "=>"); isHard {
			header = tar.Header{Typeflag: tar.TypeLink, Name: link, Linkname: target}
		}
		must(t, archive.WriteHeader(&header))
	}
	must(t, archive.Flush())
	return stream.Bytes()
}

var sample = map[string]string{
	"a.js": "small", "large.js": strings.Repeat("0123456789", maxScript/4), "bin/start": "exec DIR/a.js", "bin/link": "->DIR/a.js",
	"node_modules/.package-lock.json": "a registry's address",
}

func TestATreeArrivesWholeAndPacksTheSameAgain(t *testing.T) {
	data := packOf(t, false, sample)
	file, err := open(data)
	must(t, err)
	must(t, file.CheckPaths(t.Context()))
	tree, err := file.Find(notes)
	must(t, err)
	store, staged := stage(t)
	must(t, file.Unpack(t.Context(), tree, staged))
	must(t, store.Seal(t.Context(), staged, nil, manifest.Installation{Recipe: notes, Runtime: server.Runtime{Name: "node"}}))
	for name, want := range map[string]string{"large.js": sample["large.js"], "bin/link": "small", "bin/start": "exec " + staged.Dir + "/a.js", "node_modules/.package-lock.json": ""} {
		if got, _ := os.ReadFile(filepath.Join(staged.Dir, name)); string(got) != want {
			t.Errorf("%s holds %.80q", name, got)
		}
	}
	if damaged, err := store.Verify(t.Context(), staged.ID); err != nil || len(damaged) > 0 {
		t.Errorf("its listing is wrong: %v, %v", damaged, err)
	}
	if again, err := write(store, staged.ID); err != nil || !bytes.Equal(again, data) || file.Digest != digest.Bytes(data) {
		t.Errorf("the same tree gave other bytes: %v", err)
	}
}

func TestWhatCantTravelIsNamed(t *testing.T) {
	for name, content := range map[string]string{
		"outside": "->/etc/hosts", "above": "->../x", "binary": "\x00DIR", "large": strings.Repeat(" ", maxScript) + "DIR",
	} {
		store, installed := install(t, false, map[string]string{name: content})
		_, err := write(store, installed.ID)
		wantReason(t, err, installations.NotPackable, name)
	}
	// Size and time are as sealed, so only the content tells.
	for name, reason := range map[string]string{"code.js": "damaged-generation", "db.json": installations.NotPackable} {
		store, installed := install(t, false, map[string]string{name: "[1]"})
		path := filepath.Join(installed.Dir, name)
		sealed, err := os.Stat(path)
		must(t, errors.Join(err, os.Chmod(path, 0o644), os.WriteFile(path, []byte("[2]"), 0), os.Chtimes(path, sealed.ModTime(), sealed.ModTime())))
		_, err = write(store, installed.ID)
		wantReason(t, err, reason, name)
	}
}

func TestATreeSaysWhereItFits(t *testing.T) {
	for content, want := range map[string]string{`{}`: "", `{"cpu": ["x64"]}`: system(), "\x7fELF": system()} {
		file, err := open(packOf(t, false, map[string]string{"package.json": content}))
		if must(t, err); file.Trees[0].Needs != (Needs{System: want, Runtime: "node"}) {
			t.Errorf("with %q it needs %+v", content, file.Trees[0].Needs)
		}
	}
	file, err := open(packOf(t, true, sample))
	must(t, err)
	must(t, file.Trees[0].Suits(server.Runtime{ABI: "node-115"}))
	wantReason(t, file.Trees[0].Suits(server.Runtime{Name: "node", Version: "22.0.0", ABI: "node-127"}), Unfit, "node 20.1.0")
	_, err = file.Find(server.Recipe{Type: "npm", Package: "notes", Version: "1.0.0", Lock: digest.Bytes(nil)})
	wantReason(t, err, Mismatch, "another lock")
	file.Trees[0].Needs.System = "plan9-mips"
	_, err = file.Find(notes)
	wantReason(t, err, Unfit, "plan9-mips")
}

func TestEveryCutAndChangedByteIsRefused(t *testing.T) {
	data, path := packOf(t, false, map[string]string{"a.js": "small"}), filepath.Join(t.TempDir(), "bad")
	for at := range data {
		altered := bytes.Clone(data)
		altered[at] ^= 0x10
		for _, bad := range [][]byte{data[:at], altered} {
			_, err := open(bad)
			wantReason(t, err, Damaged, "the pack")
		}
	}
	must(t, os.WriteFile(path, data, 0o644))
	_, err := Open(t.Context(), path, digest.Bytes(nil))
	wantReason(t, err, Damaged, "digest")
}

// withIndex writes a pack around any index.
func withIndex(t testing.TB, listing []byte) []byte {
	var out bytes.Buffer
	w := forger(&out)
	_, _, err := w.finish(listing, nil)
	must(t, err)
	return out.Bytes()
}

func TestAnIndexIsJudgedFirst(t *testing.T) {
	for listing, reason := range map[string]string{
		`{"schema": "mcpprep/pack-2", "forest": []}`:                                   "newer-pack",
		`{"schema": "mcpprep/pack-1", "trees": [{"files": {"size": 1099511627776}}]}`:  "too-large",
		`{"schema": "mcpprep/pack-1", "trees": [{"files": {"entries": 1000000000}}]}`:  "too-large",
		`{"schema": "mcpprep/pack-1", "trees": [{"name": "../x", "digest": "wrong"}]}`: Damaged,
	} {
		_, err := open(withIndex(t, []byte(listing)))
		wantReason(t, err, reason, "")
	}
}

func TestNothingLeavesItsTree(t *testing.T) {
	const in = "notes/files/"
	for _, names := range [][]string{
		{in + "../../x"}, {"/x"}, {"other/files/x"}, {in + "a/../x"}, {in + "x->/etc"}, {in + "x->.."}, {in + "x=>/etc/hosts"},
		{in + "d/up->..", in + "x->d/up/.."}, {in + "x->d", in + "x/through"}, {in + "x", in + "x"}, {in + "x", in + "x/below"},
	} {
		file, err := open(forge(t, entries(t, names...), func(*Tree) {}))
		must(t, err)
		wantReason(t, file.CheckPaths(t.Context()), Unsafe, "x")
		_, staged := stage(t)
		wantReason(t, file.Unpack(t.Context(), file.Trees[0], staged), Unsafe, "x")
	}
}

func TestATreeIsHeldToItsIndex(t *testing.T) {
	for _, edit := range []func(*Tree){
		func(tree *Tree) { tree.Digest = digest.Bytes(nil) },
		func(tree *Tree) { tree.Files.Size -= 512 },
		func(tree *Tree) { tree.Files.Entries-- },
		func(tree *Tree) { tree.Files.Entries++ },
	} {
		file, err := open(forge(t, entries(t, "notes/files/a", "notes/files/b"), edit))
		must(t, err)
		_, staged := stage(t)
		wantReason(t, file.Unpack(t.Context(), file.Trees[0], staged), Damaged, "")
	}
}

func TestUnpackingIsCancelled(t *testing.T) {
	file, err := open(packOf(t, false, sample))
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, staged := stage(t)
	u, written := newUnpacker(file.Trees[0], staged), 0
	err = file.each(ctx, file.Trees[0].Files, "notes/files/", func(path string, header *tar.Header, content io.Reader) error {
		if path == "large.js" {
			cancel()
		}
		written++
		return u.take(path, header, content)
	})
	if large, _ := os.ReadFile(filepath.Join(staged.Dir, "large.js")); !errors.Is(err, context.Canceled) || len(large) > 0 || written == 0 {
		t.Errorf("it wrote %d bytes more, and says %v", len(large), err)
	}
}

// FuzzRead gives the reader an index and a tree behind a right checksum, which a change to the file itself would never get past.
func FuzzRead(f *testing.F) {
	f.Add([]byte(`{"schema": "mcpprep/pack-1", "trees": [{"name": "a", "digest": "`+digest.Bytes(nil)+`", "files": {"entries": 1}}]}`),
		entries(f, "notes/files/d/a", "notes/files/d/up->..", "notes/files/b->d/up/d/a"))
	f.Add([]byte(`{}`), entries(f, "notes/files/"+strings.Repeat("long/", 60)+"x", "notes/files/../x"))
	f.Fuzz(func(t *testing.T, listing, stream []byte) {
		for _, data := range [][]byte{withIndex(t, listing), forge(t, stream, func(*Tree) {})} {
			file, err := open(data)
			for i := 0; err == nil && i < len(file.Trees); i++ {
				staged := &generations.Lease{Dir: filepath.Join(t.TempDir(), "files")}
				must(t, os.Mkdir(staged.Dir, 0o755))
				err = file.Unpack(t.Context(), file.Trees[i], staged)
				checkContained(t, staged.Dir)
			}
			if _, named := errors.AsType[*fault.Error](err); err != nil && !named {
				t.Errorf("a refusal without a reason: %v", err)
			}
		}
	})
}

func checkContained(t *testing.T, dir string) {
	if beside, _ := os.ReadDir(filepath.Dir(dir)); len(beside) != 1 {
		t.Errorf("beside the tree lie %v", beside)
	}
	root, err := filepath.EvalSymlinks(dir)
	must(t, err)
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if target, err := filepath.EvalSymlinks(path); err == nil && !strings.HasPrefix(target+"/", root+"/") {
			t.Errorf("%s leads to %s", path, target)
		}
		return nil
	})
}
