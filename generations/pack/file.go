package pack

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/strictjson"
	"github.com/mcpprep/mcpprep/internal/base/text"
	"github.com/mcpprep/mcpprep/internal/server"
)

// File is an open pack, which was whole when it was opened. It is safe for concurrent use.
type File struct {
	Path, Digest string
	Trees        []Tree
	// LockFile holds the definitions. Nothing has checked them yet.
	LockFile []byte

	file   io.ReaderAt
	closer io.Closer
}

// Is reports whether a file is a pack, by its name or its end.
func Is(path string) bool {
	if strings.EqualFold(filepath.Ext(path), Extension) {
		return true
	}
	f, size, err := openRegular(path)
	if err != nil {
		return false
	}
	defer f.Close()
	_, err = f.readFooter(size)
	return err == nil
}

// Open reads a pack's index, and checks all its bytes against its own checksum and, unless that is empty, a digest.
func Open(ctx context.Context, path, expected string) (*File, error) {
	f, size, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	if err = f.read(ctx, size); err == nil && expected != "" && expected != f.Digest {
		err = f.damaged("has the digest %s, not %s", digest.Short(f.Digest), digest.Short(expected))
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Close lets go of the file.
func (f *File) Close() { _ = f.closer.Close() }

func openRegular(path string) (*File, int64, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, 0, fault.New(fault.NotFound, "unknown-pack", "there is no pack at %s", path).WithHint("Write one with: mcpprep pack --output FILE")
	case err != nil:
		return nil, 0, err
	case !info.Mode().IsRegular():
		return nil, 0, notPack(path)
	}
	file, err := os.Open(path)
	return &File{Path: path, file: file, closer: file}, info.Size(), err
}

// read looks at the index first, so that a pack that is too new or too large is refused at once.
func (f *File) read(ctx context.Context, size int64) error {
	if size > maxPack {
		return tooLarge("%s is over the limit of %d GiB", f.Path, maxPack>>30)
	}
	end, err := f.readFooter(size)
	if err != nil {
		return err
	}
	if err := f.readIndex(ctx, Part{Offset: end.Index, Length: size - footerSize - end.Index, Size: 2*maxIndex + 1<<20}); err != nil {
		return err
	}
	sum := sha256.New()
	if _, err := io.CopyBuffer(sum, cancellable{ctx, io.NewSectionReader(f.file, 0, size-sha256.Size)}, make([]byte, 256<<10)); err != nil {
		return err
	}
	if [sha256.Size]byte(sum.Sum(nil)) != end.Sum {
		return f.damaged("doesn't match its checksum")
	}
	sum.Write(end.Sum[:])
	f.Digest = spell(sum)
	return nil
}

func (f *File) readFooter(size int64) (end footer, _ error) {
	err := binary.Read(io.NewSectionReader(f.file, max(0, size-footerSize), footerSize), binary.LittleEndian, &end)
	if err == nil && string(end.Magic[:]) == footerMagic {
		if end.Index < 0 || end.Index > size-footerSize {
			return end, f.damaged("has lost its index")
		}
		return end, nil
	}
	head := make([]byte, len(zstdMagic))
	if n, _ := f.file.ReadAt(head, 0); string(head[:n]) == zstdMagic[:n] {
		return end, f.damaged("is cut short, or was changed by another tool")
	}
	return end, notPack(f.Path)
}

func (f *File) readIndex(ctx context.Context, part Part) error {
	archive, done := f.open(ctx, part)
	defer done()
	next := func(name string) ([]byte, error) {
		header, err := archive.Next()
		switch {
		case err != nil:
			return nil, f.unreadable(ctx, err)
		case header.Name != name:
			return nil, f.damaged("lacks its %s", name)
		case header.Size > maxIndex:
			return nil, checkLimits(nil, header.Size)
		}
		content, err := io.ReadAll(archive)
		return content, f.unreadable(ctx, err)
	}
	data, err := next(indexName)
	if err != nil {
		return err
	}
	var listed index
	if err := strictjson.DecodeLarge(indexName, data, maxIndex, &listed); err != nil || listed.Schema != schema {
		var head struct{ Schema string }
		if json.Unmarshal(data, &head) == nil && strings.HasPrefix(head.Schema, "mcpprep/pack-") && head.Schema != schema {
			return fault.New(fault.Unsupported, "newer-pack", "%s was written by a newer mcpprep", f.Path).WithHint("Upgrade mcpprep.")
		}
		return f.damaged("has an index that can't be read: %v", cmp.Or(err, errors.New("it has no schema")))
	}
	if err := checkLimits(listed.Trees, 0); err != nil {
		return err
	}
	for i, tree := range listed.Trees {
		if server.ValidateName(tree.Name) != nil || !digest.Valid(tree.Digest) || !tree.Files.endsBy(part.Offset) || !tree.Artifacts.endsBy(part.Offset) {
			return f.damaged("has an index that misdescribes %q", text.Line(tree.Name, 80))
		}
		for n, name := range tree.SkippedScripts {
			listed.Trees[i].SkippedScripts[n] = text.Line(name, 214)
		}
	}
	f.Trees = listed.Trees
	f.LockFile, err = next(lockName)
	return err
}

func (p Part) endsBy(end int64) bool {
	return p.Offset >= 0 && p.Length >= 0 && p.Size >= 0 && p.Offset <= end && p.Length <= end-p.Offset
}

func checkLimits(trees []Tree, indexSize int64) error {
	var total int64
	for _, tree := range trees {
		for _, part := range []Part{tree.Files, tree.Artifacts} {
			if part.Size > maxPart || part.Entries > maxEntries {
				return tooLarge("%q is over a pack's limit of %d GiB or %d files for one server", text.Line(tree.Name, 80), maxPart>>30, maxEntries)
			}
			total += max(0, part.Size)
		}
	}
	if len(trees) > maxTrees || total > maxPack || indexSize > maxIndex {
		return tooLarge("the pack is over the limit of %d servers, %d GiB of files or %d MiB of definitions", maxTrees, maxPack>>30, maxIndex>>20)
	}
	return nil
}

// open reads a part, and no more of it than the index declares.
func (f *File) open(ctx context.Context, part Part) (_ *tar.Reader, done func()) {
	decoder, _ := zstd.NewReader(io.NewSectionReader(f.file, part.Offset, part.Length), // The options are valid.
		zstd.WithDecoderMaxWindow(4*window), zstd.WithDecoderMaxMemory(4*window), zstd.WithDecoderConcurrency(2))
	return tar.NewReader(cancellable{ctx, io.LimitReader(decoder, part.Size)}), decoder.Close
}

// unreadable blames the pack for an error, unless it is the context's or the disk's.
func (f *File) unreadable(ctx context.Context, err error) error {
	if _, ofDisk := errors.AsType[*fs.PathError](err); err == nil || ofDisk || ctx.Err() != nil {
		return err
	}
	return f.damaged("can't be read: %v", err)
}

func (f *File) damaged(format string, args ...any) error {
	return fault.New(fault.Invalid, Damaged, "%s "+format, append([]any{f.Path}, args...)...).WithHint("Copy it again, or write it again with mcpprep pack.")
}

func notPack(path string) error {
	return fault.New(fault.Invalid, "not-a-pack", "%s is not a pack", path).WithHint("Write one with: mcpprep pack --output FILE")
}

func tooLarge(format string, args ...any) error {
	return fault.New(fault.Invalid, "too-large", format, args...).WithHint("Pack fewer servers, or install that one without a pack.")
}
