package schedule

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/filelock"
)

// A chore that fails once is tried in the next round. From its second failure on it
// rests, twice as long each time.
const (
	firstRest   = 30 * time.Minute
	longestRest = 24 * time.Hour
	// forgetAfter drops the failures of a chore that no round has tried for this long.
	forgetAfter = 7 * longestRest
)

// History is what a home remembers of its rounds.
type History struct {
	// LastRound is when the latest round began; zero if none has.
	LastRound time.Time `json:"last_round"`
	// LastCleanUp is when a round last began to clean up.
	LastCleanUp time.Time `json:"last_clean_up,omitzero"`
	// Failures holds the chores whose latest try was not seen to succeed.
	Failures map[string]Failure `json:"failures,omitempty"`
}

// Failure is a run of failed tries of one chore.
type Failure struct {
	Count int       `json:"count"`
	At    time.Time `json:"at"`
	// Job is the key of the latest try.
	Job string `json:"job"`
}

// RetryAt is when the chore's rest ends.
func (f Failure) RetryAt() time.Time {
	if f.Count < 2 {
		return f.At
	}
	return f.At.Add(min(firstRest<<min(f.Count-2, 10), longestRest))
}

// Resting reports whether the chore's rest lasts. A failure that lies ahead means that the clock was set back.
func (f Failure) Resting(now time.Time) bool { return !now.Before(f.At) && now.Before(f.RetryAt()) }

// ReadHistory returns a home's history. Losing it only costs an early retry, so
// one that is missing or damaged reads as empty.
func ReadHistory(home string) History {
	var history History
	if data, err := os.ReadFile(historyPath(home)); err != nil || json.Unmarshal(data, &history) != nil {
		return History{}
	}
	return history
}

func historyPath(home string) string { return filepath.Join(home, "schedule.json") }

// ErrOverlap is Begin's answer while another round runs.
var ErrOverlap = errors.New("another round is running")

// Round is one run of the scheduled command. A home has one at a time.
type Round struct {
	home    string
	now     func() time.Time
	lock    *os.File
	history History
}

// Begin starts a round, which lasts until Close or the death of this process.
func Begin(home string, now func() time.Time) (*Round, error) {
	lock, err := filelock.Try(filepath.Join(home, "locks", "schedule"), filelock.Exclusive)
	if errors.Is(err, filelock.ErrHeld) {
		return nil, ErrOverlap
	} else if err != nil {
		return nil, err
	}
	past := ReadHistory(home)
	r := &Round{home: home, now: now, lock: lock, history: History{LastRound: now().UTC(), LastCleanUp: past.LastCleanUp, Failures: map[string]Failure{}}}
	for chore, failure := range past.Failures {
		if now().Sub(failure.At) < forgetAfter {
			r.history.Failures[chore] = failure
		}
	}
	if err := r.save(); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return r, nil
}

// Resting reports whether the chore has failed too lately to be tried again.
func (r *Round) Resting(chore string) bool { return r.history.Failures[chore].Resting(r.now()) }

// Tried records that the job with this key is trying the chore. That counts as a
// failure until Succeeded, so a try that takes the round down with it counts too.
func (r *Round) Tried(chore, job string) error {
	r.history.Failures[chore] = Failure{Count: r.history.Failures[chore].Count + 1, At: r.now().UTC(), Job: job}
	return r.save()
}

// Succeeded forgets the chore's failures.
func (r *Round) Succeeded(chore string) error {
	if _, failed := r.history.Failures[chore]; !failed {
		return nil
	}
	delete(r.history.Failures, chore)
	return r.save()
}

// Daily runs cleanUp, unless a round has tried it within a day. A try that lies ahead means that the clock was set back.
func (r *Round) Daily(cleanUp func() error) error {
	if since := r.now().Sub(r.history.LastCleanUp); since >= 0 && since < 24*time.Hour {
		return nil
	}
	r.history.LastCleanUp = r.now().UTC()
	return errors.Join(r.save(), cleanUp())
}

// Close lets the next round begin.
func (r *Round) Close() error { return r.lock.Close() }

func (r *Round) save() error {
	return atomicfile.WriteJSON(historyPath(r.home), r.history)
}
