package session

import (
	"encoding/json"
	"io"
	"os"
)

const spoolMemory = 4 << 20

// spool collects a list whose end may never come. Past a size that real lists
// stay under, it goes on in a nameless file, so that an endless one costs no memory.
type spool struct {
	count, bytes int
	held         []json.RawMessage
	file         *os.File
}

func (s *spool) add(items []json.RawMessage) (err error) {
	for _, item := range items {
		s.count++
		if s.bytes += len(item); s.bytes <= spoolMemory {
			s.held = append(s.held, item)
			continue
		}
		if s.file == nil {
			if s.file, err = os.CreateTemp("", "mcpprep-tools-"); err != nil {
				return err
			}
			_ = os.Remove(s.file.Name())
		}
		if _, err := s.file.Write(append(item, '\n')); err != nil {
			return err
		}
	}
	return nil
}

func (s *spool) all() ([]json.RawMessage, error) {
	if s.file == nil {
		return s.held, nil
	}
	if _, err := s.file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	for decoder := json.NewDecoder(s.file); len(s.held) < s.count; {
		var item json.RawMessage
		if err := decoder.Decode(&item); err != nil {
			return nil, err
		}
		s.held = append(s.held, item)
	}
	return s.held, nil
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}
