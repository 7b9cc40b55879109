package pack

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/generations"
	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
)

// Add writes the installation with an id, as it was sealed, unless the pack has one of the same recipe and
// lock. It returns the files that it withheld: the sorted private ones, and others that may hold a secret.
// After an error the pack is worthless.
func (w *Writer) Add(ctx context.Context, name, id, lock string, private ...string) (withheld []string, err error) {
	lease, err := w.store.Lease(ctx, id)
	if err != nil {
		return nil, err
	}
	defer lease.Release()
	record, err := manifest.NewStore(w.store).Installation(id)
	if err != nil {
		return nil, err
	}
	t := treeWriter{Tree: Tree{Name: name, Recipe: recipeDigest(record.Recipe), Lock: lock}, Lease: lease, recipe: record.Recipe, private: private}
	if slices.ContainsFunc(w.trees, func(other Tree) bool { return other.Recipe == t.Recipe && other.Lock == lock }) {
		return nil, nil
	}
	if !w.store.LooksIntact(ctx, id) {
		return nil, cmp.Or(ctx.Err(), t.damaged("a file"))
	}
	luggage, err := (&installations.Installer{Store: w.store}).Luggage(record.Recipe, record.Installed, lease.Dir)
	if err != nil {
		return nil, err
	}
	if len(private) > 0 && slices.Contains(luggage.Artifacts, record.Recipe.Source) {
		return nil, unpackable("a bundle travels whole, and git ignores %q in it", private[0]).
			WithHint("Move such files out of its directory and prepare it again, or prepare it from a .mcpb file.")
	}
	if t.Files, err = w.part(func(archive *partWriter) error { return t.write(ctx, w.store, archive) }); err != nil {
		return nil, err
	}
	if sums := server.SortedSet(luggage.Artifacts); len(sums) > 0 {
		if t.Artifacts, err = w.part(func(archive *partWriter) error { return w.addArtifacts(ctx, archive, name, sums) }); err != nil {
			return nil, err
		}
	}
	t.SkippedScripts, t.Needs.Runtime = record.Installed.SkippedScripts, record.Runtime.Name
	if luggage.SameABI {
		t.Needs.ABI, t.Needs.Version = record.Runtime.ABI, record.Runtime.Version
	}
	if luggage.SameABI || luggage.SameSystem || t.bound {
		t.Needs.System = system()
	}
	w.trees = append(w.trees, t.Tree)
	return t.withheld, nil
}

func (w *Writer) addArtifacts(ctx context.Context, archive *partWriter, name string, sums []string) error {
	for _, sum := range sums {
		artifact, err := w.store.Artifact(sum)
		if err != nil {
			return err
		}
		file, err := os.Open(artifact.Path)
		if err != nil {
			return err
		}
		if err = archive.begin(tar.Header{Typeflag: tar.TypeReg, Name: name + "/artifacts/" + digest.Hex(sum), Size: artifact.Size}, false); err == nil {
			_, err = io.Copy(archive, cancellable{ctx, file})
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// treeWriter writes one installation's files.
type treeWriter struct {
	Tree
	*generations.Lease
	recipe  server.Recipe
	private []string
	archive *partWriter
	sum     treeSum
	buffer  []byte

	// bound means that it has met native code, or a package for some systems only.
	bound    bool
	withheld []string
}

func (t *treeWriter) write(ctx context.Context, store *generations.Store, archive *partWriter) error {
	t.archive, t.sum, t.buffer = archive, treeSum{sha256.New()}, make([]byte, maxScript)
	generation, err := store.Read(t.ID)
	if err != nil {
		return err
	}
	files, err := store.SealedFiles(t.ID)
	if err != nil {
		return err
	}
	for _, file := range files {
		fate := installations.FateOf(t.recipe, file.Path)
		if _, isPrivate := slices.BinarySearch(t.private, file.Path); isPrivate && fate == installations.Taken {
			fate = installations.Withheld
		}
		switch fate {
		case installations.Taken:
			err = t.take(ctx, file)
		case installations.Emptied:
			t.sum.add(kindFile, digest.Bytes(nil), file.Path)
			err = archive.file(t.entry(file.Path), false, nil)
		case installations.Withheld:
			t.withheld = append(t.withheld, file.Path)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	for _, dir := range generation.EmptyDirs {
		if installations.FateOf(t.recipe, dir+"/-") != installations.Taken {
			continue
		}
		t.sum.add(kindDir, "", dir)
		if err := archive.begin(tar.Header{Typeflag: tar.TypeDir, Name: t.entry(dir) + "/"}, true); err != nil {
			return err
		}
	}
	t.Digest = spell(t.sum)
	return nil
}

func (t *treeWriter) entry(path string) string { return t.Name + "/files/" + path }

func (t *treeWriter) take(ctx context.Context, sealed generations.SealedFile) error {
	path := filepath.Join(t.Dir, sealed.Path)
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return err
	case info.Mode().Type() == fs.ModeSymlink:
		return t.takeLink(sealed, path)
	case !info.Mode().IsRegular():
		return t.damaged(sealed.Path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	kind, take := kindFile, t.takeSmall
	if cmp.Or(sealed.Mode, info.Mode())&0o100 != 0 {
		kind = kindProgram
	}
	if info.Size() > maxScript {
		take = t.takeLarge
	}
	sum, err := take(cancellable{ctx, file}, info.Size(), sealed, kind == kindProgram)
	t.sum.add(kind, sum, sealed.Path)
	return err
}

func (t *treeWriter) takeLink(sealed generations.SealedFile, path string) error {
	target, err := os.Readlink(path)
	if err != nil {
		return err
	}
	if digest.Bytes([]byte("symlink "+target)) != sealed.Digest {
		return t.damaged(sealed.Path)
	}
	if target = filepath.Clean(target); strings.HasPrefix(target+"/", t.Dir+"/") {
		target, _ = filepath.Rel(filepath.Dir(path), target) // Both are absolute.
	}
	if !staysWithin(sealed.Path, target) {
		return unpackable("its link %q leads out of the installation", sealed.Path)
	}
	t.sum.add(kindLink, target, sealed.Path)
	return t.archive.begin(tar.Header{Typeflag: tar.TypeSymlink, Name: t.entry(sealed.Path), Linkname: target}, true)
}

// takeSmall puts the placeholder where a text names the installation's directory.
func (t *treeWriter) takeSmall(file io.Reader, size int64, sealed generations.SealedFile, executable bool) (string, error) {
	content := t.buffer[:size]
	if _, err := io.ReadFull(file, content); err != nil {
		return "", err
	}
	sum := digest.Bytes(content)
	if sum != sealed.Digest {
		return "", t.damaged(sealed.Path)
	}
	if bytes.Contains(content, []byte(t.ID)) {
		isText := bytes.IndexByte(content, 0) < 0 && !bytes.Contains(content, []byte(placeholder))
		if content = bytes.ReplaceAll(content, []byte(t.Dir), []byte(placeholder)); !isText || bytes.Contains(content, []byte(t.ID)) {
			return "", rooted(sealed.Path)
		}
		sum, t.Relocated = digest.Bytes(content), append(t.Relocated, sealed.Path)
	}
	t.bound = t.bound || isNative(content) || filepath.Base(sealed.Path) == "package.json" && namesSystems(content)
	return sum, t.archive.file(t.entry(sealed.Path), executable, content)
}

func (t *treeWriter) takeLarge(file io.Reader, size int64, sealed generations.SealedFile, executable bool) (string, error) {
	if err := t.archive.begin(tar.Header{Typeflag: tar.TypeReg, Name: t.entry(sealed.Path), Size: size}, executable); err != nil {
		return "", err
	}
	content := bufio.NewReader(io.LimitReader(file, size))
	head, _ := content.Peek(content.Size()) // The copy meets any error again.
	t.bound = t.bound || isNative(head)
	mention := text.Finder{Word: []byte(t.ID)}
	sum, _, err := digest.Reader(io.TeeReader(content, io.MultiWriter(t.archive, &mention)))
	switch {
	case err != nil:
		return "", err
	case mention.Found:
		return "", rooted(sealed.Path)
	case sum != sealed.Digest:
		return "", t.damaged(sealed.Path)
	}
	return sum, nil
}

func namesSystems(packageJSON []byte) bool {
	var declared struct{ OS, CPU json.RawMessage }
	return json.Unmarshal(packageJSON, &declared) == nil && len(declared.OS)+len(declared.CPU) > 0
}

func (t *treeWriter) damaged(path string) error {
	if generations.HoldsData(path) {
		return unpackable("it has saved over %q, and a pack holds no data", path).
			WithHint("Pack it from a new home, which --home names, after preparing it there with --no-probe.")
	}
	return fault.New(fault.NotPrepared, "damaged-generation", "%s has changed or gone since it was installed", path).
		WithHint("See what with mcpprep verify %s, which also says how to repair it.", t.Name)
}

func rooted(path string) error {
	return unpackable("%q has the installation's path built in", path)
}

// cancellable ends a long copy with its context.
type cancellable struct {
	ctx    context.Context
	reader io.Reader
}

func (c cancellable) Read(data []byte) (int, error) {
	if c.ctx.Err() != nil {
		return 0, context.Cause(c.ctx)
	}
	return c.reader.Read(data)
}
