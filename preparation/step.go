package preparation

import (
	"bytes"
	"fmt"
	"sync"
	"time"
)

// A child that never ends its line still gets into the log, in pieces this long.
const maxLogLine = 16 << 10

// step is one step's share of the job's log. It starts each line with
// "[NAME STEP] ", since several servers write there at once.
type step struct {
	candidate *Candidate
	prefix    string
	started   time.Time

	mu      sync.Mutex
	partial []byte
}

func (c *Candidate) step(name string) *step {
	c.observer.Step(name)
	return &step{candidate: c, prefix: fmt.Sprintf("[%s %s] ", c.Entry.Name, name), started: time.Now()}
}

func (s *step) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var whole []byte
	for line := range bytes.Lines(data) {
		s.partial = append(s.partial, line...)
		if line[len(line)-1] == '\n' || len(s.partial) >= maxLogLine {
			whole = s.appendLine(whole)
		}
	}
	_, err := s.candidate.observer.Log().Write(whole)
	return len(data), err
}

func (s *step) appendLine(out []byte) []byte {
	out = append(append(out, s.prefix...), bytes.TrimSuffix(s.partial, []byte("\n"))...)
	s.partial = s.partial[:0]
	return append(out, '\n')
}

func (s *step) note(format string, args ...any) { fmt.Fprintf(s, format+"\n", args...) }

// count adds the step's time to the outcome's summary, as in "installed 3.1s".
func (s *step) count(done string) {
	s.candidate.timings = append(s.candidate.timings, fmt.Sprintf("%s %.1fs", done, time.Since(s.started).Seconds()))
}

func (s *step) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.partial) > 0 {
		_, _ = s.candidate.observer.Log().Write(s.appendLine(nil))
	}
}
