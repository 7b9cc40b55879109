package text

import "bytes"

// Finder notices a word in what is written to it, also across two writes.
type Finder struct {
	Word  []byte
	Found bool
	tail  []byte
}

func (f *Finder) Write(data []byte) (int, error) {
	f.tail = append(f.tail, data...)
	f.Found = f.Found || bytes.Contains(f.tail, f.Word)
	f.tail = append(f.tail[:0], f.tail[max(0, len(f.tail)-len(f.Word)):]...)
	return len(data), nil
}
