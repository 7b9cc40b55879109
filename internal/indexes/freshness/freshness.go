package freshness

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/disk"
	"github.com/mcpprep/mcpprep/internal/indexes/freshness/internal/worktree"
)

// State says how an index stands to its project.
type State string

const (
	// Current means that nothing has changed since indexing began.
	Current State = "current"
	// Stale means that the project has changed. A refresh makes it Current.
	Stale State = "stale"
	// Unknown means that there is no usable fingerprint, or that the project can't be read.
	Unknown State = "unknown"
	// Unavailable means that the server was asked and gave no answer. Check never returns it.
	Unavailable State = "unavailable"
)

// version changes whenever the same files would give another digest.
const version = 1

// Fingerprint sums up a project's files. It records what was left out, so that
// a check from another environment, such as cron's, looks at the same files.
type Fingerprint struct {
	Version int    `json:"version"`
	Digest  string `json:"digest"`
	Files   int    `json:"files"`
	// Ignore holds the definition's patterns, in gitignore syntax.
	Ignore []string `json:"ignore,omitempty"`
	// Skip holds directories that are no part of the project, such as a home inside it.
	Skip []string `json:"skip,omitempty"`
	// UserExcludes is the path of the user's own gitignore file.
	UserExcludes string `json:"user_excludes,omitempty"`
}

// Take fingerprints a canonical project. Call it before indexing begins: every
// edit after it returns is noticed. Files that match ignore, tracked or not, and
// the directories in skip are left out.
func Take(ctx context.Context, project string, ignore []string, skip ...string) (Fingerprint, error) {
	f := Fingerprint{Version: version, Ignore: ignore, UserExcludes: worktree.UserExcludes()}
	for _, dir := range skip {
		f.Skip = append(f.Skip, disk.Real(dir))
	}
	f.Skip = slices.Compact(f.Skip)
	seen, err := f.scan(ctx, project)
	if err != nil {
		return Fingerprint{}, err
	}
	f.Digest, f.Files = seen.digest(), seen.files
	select {
	case <-time.After(untilNextTick(seen.newest, time.Now())):
		return f, nil
	case <-ctx.Done():
		return Fingerprint{}, ctx.Err()
	}
}

// Check compares the project with the fingerprint. An error comes with Unknown, and says why.
func (f Fingerprint) Check(ctx context.Context, project string) (State, error) {
	if f.Version != version {
		return Unknown, nil
	}
	seen, err := f.scan(ctx, project)
	switch {
	case err != nil:
		return Unknown, err
	case seen.digest() != f.Digest:
		return Stale, nil
	}
	return Current, nil
}

func (f Fingerprint) scan(ctx context.Context, project string) (*tally, error) {
	seen := new(tally)
	options := worktree.Options{Ignore: f.Ignore, Skip: f.Skip, UserExcludes: f.UserExcludes}
	if err := worktree.Walk(ctx, project, options, seen); err != nil {
		return nil, fmt.Errorf("read project %s: %w", project, err)
	}
	return seen, nil
}

// untilNextTick is how long a second edit of the newest file could still get the
// timestamp of the first. Waiting that out before indexing means that an edit is
// either seen by the indexer or changes the fingerprint.
func untilNextTick(newest, now time.Time) time.Duration {
	tick := 20 * time.Millisecond // twice the kernel's slowest clock
	if newest.Nanosecond() == 0 {
		tick = 2 * time.Second // a file system that keeps whole seconds; FAT keeps even ones
	}
	return max(0, min(tick, newest.Add(tick).Sub(now)))
}

// tally adds up one hash per file. A sum has no order, so directories can be read
// in parallel and no list of files is kept.
type tally struct {
	mu     sync.Mutex
	sum    [sha256.Size / 8]uint64
	files  int
	newest time.Time
}

// File counts the change time too, since a program can put a modification time back.
func (t *tally) File(file worktree.File) {
	record := append(make([]byte, 0, 256), 'f')
	for _, n := range [...]int64{file.Size, file.Modified.UnixNano(), file.Changed.UnixNano()} {
		record = binary.AppendVarint(record, n)
	}
	hash := sha256.Sum256(append(record, file.Path...))

	t.mu.Lock()
	defer t.mu.Unlock()
	t.add(hash)
	t.files++
	if file.Changed.After(t.newest) {
		t.newest = file.Changed
	}
}

// Repository counts the branch, but not its commit: committing changes no file.
func (t *tally) Repository(path, head string) {
	if !strings.HasPrefix(head, "ref:") {
		head = "detached"
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.add(sha256.Sum256([]byte("r" + path + "\x00" + head)))
}

func (t *tally) add(hash [sha256.Size]byte) {
	for i := range t.sum {
		t.sum[i] += binary.LittleEndian.Uint64(hash[i*8:])
	}
}

func (t *tally) digest() string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Append(nil, t.sum)))
}
