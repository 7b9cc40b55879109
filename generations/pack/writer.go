package pack

import (
	"archive/tar"
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/json"
	"hash"
	"io"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/mcpprep/mcpprep/generations"
	"github.com/mcpprep/mcpprep/generations/manifest"
	"github.com/mcpprep/mcpprep/installations"
	"github.com/mcpprep/mcpprep/internal/base/fault"
)

// Writer streams a pack. The same trees in the same order give the same bytes.
type Writer struct {
	store   *generations.Store
	out     *bufio.Writer
	sum     hash.Hash
	written counter
	encoder *zstd.Encoder
	trees   []Tree
}

// NewWriter starts a pack of the store's installations.
func NewWriter(out io.Writer, store *generations.Store) *Writer {
	w := &Writer{store: store, sum: sha256.New(), trees: []Tree{}}
	w.out = bufio.NewWriter(out)
	w.written.Writer = io.MultiWriter(w.out, w.sum)
	// The options are valid, and fixed so that the bytes don't depend on the machine's cores.
	w.encoder, _ = zstd.NewWriter(nil, zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(2))
	return w
}

// WriteOne writes a pack of one installation and no definitions, and returns its digest.
func WriteOne(ctx context.Context, out io.Writer, store *generations.Store, name string, program manifest.Program) (string, error) {
	w := NewWriter(out, store)
	if _, err := w.Add(ctx, name, program.Generation, program.Lock); err != nil {
		return "", err
	}
	sum, _, err := w.Close(nil)
	return sum, err
}

// Close ends the pack with a lock file of its definitions, and returns its digest and size.
func (w *Writer) Close(lockFile []byte) (sum string, size int64, err error) {
	listing, err := json.MarshalIndent(index{Schema: schema, Trees: w.trees}, "", "  ")
	if err != nil {
		return "", 0, err
	}
	if err := checkLimits(w.trees, int64(max(len(listing), len(lockFile)))); err != nil {
		return "", 0, err
	}
	return w.finish(append(listing, '\n'), lockFile)
}

func (w *Writer) finish(listing, lockFile []byte) (sum string, size int64, err error) {
	part, err := w.part(func(archive *partWriter) error {
		if err := archive.file(indexName, false, listing); err != nil {
			return err
		}
		if err := archive.file(lockName, false, lockFile); err != nil {
			return err
		}
		archive.last = true
		return nil
	})
	if err != nil {
		return "", 0, err
	}
	end := footer{Magic: [16]byte([]byte(footerMagic)), Index: part.Offset}
	// The buffer keeps its first error for Flush.
	_, _ = w.written.Write(end.bytes()[:footerSize-sha256.Size])
	_, _ = w.written.Write(w.sum.Sum(nil))
	return spell(w.sum), w.written.n, w.out.Flush()
}

// part writes one frame.
func (w *Writer) part(fill func(*partWriter) error) (Part, error) {
	start := w.written.n
	w.encoder.Reset(&w.written)
	plain := counter{Writer: w.encoder}
	archive := partWriter{Writer: tar.NewWriter(&plain)}
	err := fill(&archive)
	if err == nil && archive.last {
		err = archive.Close()
	} else if err == nil {
		err = archive.Flush()
	}
	if closeErr := w.encoder.Close(); err == nil {
		err = closeErr
	}
	return Part{Offset: start, Length: w.written.n - start, Size: plain.n, Entries: archive.entries}, err
}

// partWriter writes entries without an owner or a time.
type partWriter struct {
	*tar.Writer
	entries int
	// last ends the archive with this part.
	last bool
}

func (p *partWriter) begin(header tar.Header, executable bool) error {
	header.Mode, header.ModTime = 0o644, time.Unix(0, 0)
	if executable {
		header.Mode = 0o755
	}
	p.entries++
	return p.WriteHeader(&header)
}

func (p *partWriter) file(name string, executable bool, content []byte) error {
	err := p.begin(tar.Header{Typeflag: tar.TypeReg, Name: name, Size: int64(len(content))}, executable)
	if err == nil {
		_, err = p.Write(content)
	}
	return err
}

type counter struct {
	io.Writer
	n int64
}

func (c *counter) Write(data []byte) (int, error) {
	n, err := c.Writer.Write(data)
	c.n += int64(n)
	return n, err
}

func unpackable(format string, args ...any) *fault.Error {
	return fault.New(fault.Unsupported, installations.NotPackable, format, args...).WithHint("Leave it out of the pack, and install it there.")
}
