package link

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// lines reads a message from each line of a stream. Where the SDK's reader
// would end the connection, it sets the line aside as noise, as most clients do.
type lines struct {
	reader *bufio.Reader
	noise  io.Writer
	budget budget
	long   []byte // the line so far, once it has outgrown the reader's buffer
}

// newLines reads at most maxBytes, if that is not zero.
func newLines(stream io.Reader, noise io.Writer, maxBytes int64) *lines {
	return &lines{reader: bufio.NewReaderSize(stream, 64<<10), noise: noise, budget: budget{limit: maxBytes}}
}

// Read returns the next message, or io.EOF.
func (l *lines) Read() (jsonrpc.Message, error) {
	defer func() { l.long = nil }()
	for {
		line, err := l.line()
		trimmed := bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		if bytes.HasPrefix(trimmed, []byte("{")) && bytes.Contains(trimmed, []byte(`"jsonrpc"`)) {
			if message, err := jsonrpc.DecodeMessage(trimmed); err == nil {
				return message, nil
			}
		}
		if len(trimmed) > 0 {
			l.setAside(line)
		}
		if err != nil {
			return nil, err
		}
	}
}

// setAside writes in pieces, since a writer may copy what it is given.
func (l *lines) setAside(line []byte) {
	for piece := range slices.Chunk(line, l.reader.Size()) {
		_, _ = l.noise.Write(piece)
	}
}

// line returns bytes that are valid until its next call.
func (l *lines) line() ([]byte, error) {
	for l.long = l.long[:0]; ; {
		piece, err := l.reader.ReadSlice('\n')
		if err := l.budget.spend(len(piece)); err != nil {
			return nil, err
		}
		more := errors.Is(err, bufio.ErrBufferFull)
		if !more && len(l.long) == 0 {
			return piece, err
		}
		size := len(l.long) + len(piece)
		if size > maxMessageBytes {
			return nil, messageTooLong()
		}
		if size > 1<<20 {
			// One step to the limit leaves less garbage than growing by degrees.
			l.long = slices.Grow(l.long, maxMessageBytes-len(l.long))
		}
		if l.long = append(l.long, piece...); !more {
			return l.long, err
		}
	}
}
