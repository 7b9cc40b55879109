package step

import (
	"bytes"
	"fmt"
	"sync"
	"time"
)

// A child that never ends its line still gets into the log, in pieces this long.
const maxLogLine = 16 << 10

// Step is one step's share of the job's log. It starts each line with
// "[NAME STEP] ", since several servers write there at once.
type Step struct {
	work    *Work
	name    string
	started time.Time

	mu      sync.Mutex
	partial []byte
}

// Begin starts a step, which must be ended.
func (w *Work) Begin(name string) *Step {
	w.Observer.Begin(w.Name, name)
	return &Step{work: w, name: name, started: time.Now()}
}

func (s *Step) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var whole []byte
	for line := range bytes.Lines(data) {
		s.partial = append(s.partial, line...)
		if line[len(line)-1] == '\n' || len(s.partial) >= maxLogLine {
			whole = s.appendLine(whole)
		}
	}
	_, err := s.work.Observer.Log().Write(whole)
	return len(data), err
}

func (s *Step) appendLine(out []byte) []byte {
	name, line := s.work.Name, string(bytes.TrimSuffix(s.partial, []byte("\n")))
	if s.partial = s.partial[:0]; s.name == "probe" {
		s.work.Observer.Said(name, line)
	}
	return fmt.Appendf(out, "[%s %s] %s\n", name, s.name, line)
}

// Note adds a line to the log.
func (s *Step) Note(format string, args ...any) { fmt.Fprintf(s, format+"\n", args...) }

// Count adds the step's time to the result's summary, as in "installed 3.1s".
func (s *Step) Count(done string) {
	s.work.Timings = append(s.work.Timings, fmt.Sprintf("%s %.1fs", done, time.Since(s.started).Seconds()))
}

// End logs a line that was left unfinished.
func (s *Step) End() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.partial) > 0 {
		_, _ = s.work.Observer.Log().Write(s.appendLine(nil))
	}
}
