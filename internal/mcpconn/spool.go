package mcpconn

import (
	"bytes"
	"encoding/json"
	"os"
)

const spoolMemory = 4 << 20

// spool collects a list whose end may never come. Past a size that real lists
// stay under, it goes on in a nameless file, so that an endless one costs no memory.
type spool struct {
	bytes int
	held  []json.RawMessage
	file  *os.File
	filed []int // the length of each item in file
}

func (s *spool) add(item json.RawMessage) (err error) {
	if s.bytes += len(item); s.bytes <= spoolMemory {
		s.held = append(s.held, bytes.Clone(item)) // or it would keep its whole message alive
		return nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "mcpprep-tools-"); err != nil {
			return err
		}
		_ = os.Remove(s.file.Name())
	}
	s.filed = append(s.filed, len(item))
	_, err = s.file.Write(item)
	return err
}

func (s *spool) all() ([]json.RawMessage, error) {
	offset := int64(0)
	for _, length := range s.filed {
		item := make([]byte, length)
		if _, err := s.file.ReadAt(item, offset); err != nil {
			return nil, err
		}
		s.held, offset = append(s.held, item), offset+int64(length)
	}
	return s.held, nil
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}
