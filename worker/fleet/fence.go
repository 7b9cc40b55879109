package fleet

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/filelock"
	"github.com/mcpprep/mcpprep/internal/base/wait"
)

// anyName is the lock of jobs that may touch any name. All others share it.
const anyName = "any"

// fence keeps order among workers that share a home, as one does with its successor under another name.
// A job holds its names' locks from before it looks at the home until it has ended, so a frozen one is
// waited for. Each lock's file says whose job had it last, so one that comes too late is known.
type fence struct {
	dir string
	// own are the files that the job has to itself; shared is anyName's, if that is not among them.
	own    []*os.File
	shared *os.File
}

// raise reports whether another worker has started a later job behind the fence.
// It returns errNotItsTurn if one that is still at work doesn't make way soon.
func (s *server) raise(ctx context.Context, f *fence, job order) (late bool, err error) {
	if job.Key == "" {
		return false, nil // it is in no line, so nothing will run
	}
	f.dir = filepath.Join(s.queue.config.Home, "locks", "fleet")
	// Waiting in the kernel would cost a thread for each delivery, for as long as the other is frozen.
	for deadline := time.Now().Add(patience); ; f.lower() {
		switch err := f.lock(job.Touches); {
		case err == nil:
			return s.queue.precedes(ctx, job.Key, f.startedByOthers(s.Name))
		case !errors.Is(err, filelock.ErrHeld):
			return false, err
		case time.Now().After(deadline) || !wait.For(ctx, firstPoll):
			s.Log.Info("waiting for another worker in this home", "key", job.Key)
			return false, errNotItsTurn
		}
	}
}

func (f *fence) lock(names []string) (err error) {
	files := []string{anyName}
	if len(names) > 0 {
		if f.shared, err = filelock.Try(filepath.Join(f.dir, anyName), filelock.Shared); errors.Is(err, fs.ErrNotExist) {
			// Only an exclusive lock creates its file.
			if f.shared, err = filelock.Try(filepath.Join(f.dir, anyName), filelock.Exclusive); err == nil {
				f.lower()
				return f.lock(names)
			}
		}
		if files = nil; err != nil {
			return err
		}
	}
	for _, name := range names {
		files = append(files, digest.Hex(digest.Bytes([]byte(strings.ToLower(name)))))
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(files))) {
		file, err := filelock.Try(filepath.Join(f.dir, name), filelock.Exclusive)
		if err != nil {
			return err
		}
		f.own = append(f.own, file)
	}
	return nil
}

// startedByOthers returns the keys of the last jobs for these names, where another worker than host had them.
func (f *fence) startedByOthers(host string) (keys []string) {
	paths := []string{filepath.Join(f.dir, anyName)}
	for _, file := range f.own {
		paths = append(paths, file.Name())
	}
	if f.shared == nil {
		paths = nil
		entries, _ := os.ReadDir(f.dir)
		for _, entry := range entries {
			paths = append(paths, filepath.Join(f.dir, entry.Name()))
		}
	}
	for _, path := range paths {
		mark, _ := os.ReadFile(path)
		if lines := strings.Split(string(mark), "\n"); len(lines) > 2 && lines[0] != host {
			keys = append(keys, lines[1])
		}
	}
	return keys
}

// mark writes over the last mark, of which a tail may stay.
func (f *fence) mark(host, key string) (err error) {
	for _, file := range f.own {
		_, failed := io.WriteString(file, host+"\n"+key+"\n")
		err = errors.Join(err, failed)
	}
	return err
}

func (f *fence) lower() {
	for _, file := range append(f.own, f.shared) {
		_ = file.Close()
	}
	f.own, f.shared = nil, nil
}

// precedes reports whether the job with this key was submitted before any of the others.
func (q *Queue) precedes(ctx context.Context, key string, others []string) (bool, error) {
	if len(others) == 0 {
		return false, nil
	}
	// A key that the queue doesn't know has the place 0.
	places, err := q.redis.ZMScore(ctx, jobsKey, append([]string{key}, others...)...).Result()
	return err == nil && places[0] < slices.Max(places), err
}
