package secret

import (
	"io"
	"math"
	"sync"
)

const mask = "***"

// Mask hides each of values in text, as a Writer does.
func Mask(text string, values []string) string {
	return newSpellings(values, len(text)).mask(text)
}

// Writer hides secret values in a stream, even those split across writes.
// It is safe for concurrent use.
type Writer struct {
	// spellings are made at the first use, since most servers start in silence.
	spellings func() *spellings

	mu  sync.Mutex
	out io.Writer
	// pending may be the start of a secret. Its first hidden bytes are the end of another.
	pending string
	hidden  int
}

// NewWriter masks values as they stand, in base64 and in hex, and each of those however it is escaped in a URL or a quoted string.
// The lines of a value count each by itself too, since loggers indent them or quote them one by one.
func NewWriter(out io.Writer, values []string) *Writer {
	return &Writer{out: out, spellings: sync.OnceValue(func() *spellings { return newSpellings(values, math.MaxInt) })}
}

// Mask hides the Writer's values in a text that is no part of its stream.
func (w *Writer) Mask(text string) string { return w.spellings().mask(text) }

func (w *Writer) Write(data []byte) (int, error) { return len(data), w.release(data, true) }

// Flush writes what was held back because a secret might have started in it.
func (w *Writer) Flush() error { return w.release(nil, false) }

func (w *Writer) release(data []byte, more bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	var ready string
	if ready, w.pending, w.hidden = w.spellings().hide(w.pending+string(data), w.hidden, more); ready == "" {
		return nil
	}
	_, err := w.out.Write([]byte(ready))
	return err
}

func (s *spellings) mask(text string) string {
	masked, _, _ := s.hide(text, 0, false)
	return masked
}

// hide masks text, whose first hidden bytes are masked already. Secrets that overlap get one mask.
// If more is to come, it stops where that could complete one, and returns the rest.
func (s *spellings) hide(text string, hidden int, more bool) (ready, rest string, restHidden int) {
	if s == nil {
		return text, "", 0
	}
	var masked []byte
	at := 0
	for ; at < len(text); at++ {
		length, open := s.longest(text[at:])
		if open && more {
			break
		}
		if length > 0 {
			if at >= hidden {
				masked = append(append(masked, text[hidden:at]...), mask...)
			}
			hidden = max(hidden, at+length)
		}
	}
	return string(masked) + text[min(hidden, at):at], text[at:], max(0, hidden-at)
}
