package data

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
)

var revision = digest.Bytes([]byte("one"))

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func write(path, content string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
}

func hold(t *testing.T) *Held {
	held, err := At(filepath.Join(t.TempDir(), "a home #1 100%?", "data", "notes")).Hold(t.Context())
	must(t, err, os.MkdirAll(held.Dir(), 0o700))
	t.Cleanup(held.Close)
	return held
}

func keep(t *testing.T, held *Held) (dir, omitted string) {
	t.Helper()
	lacks, err := held.Keep(t.Context(), revision)
	must(t, err)
	snapshot, _ := held.Snapshot(revision)
	return snapshot.Dir, strings.Join(lacks, "; ")
}

func contents(t *testing.T, root string) map[string]string {
	all := map[string]string{}
	must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		content, notLink := os.Readlink(path)
		if notLink != nil {
			bytes, _ := os.ReadFile(path)
			content = string(bytes)
		}
		all[strings.TrimPrefix(path, root)] = fmt.Sprint(info.Mode(), " ", content)
		return err
	}))
	return all
}

// meanwhile repeats work, which has been done once when it returns, until the test ends.
func meanwhile(t *testing.T, work func() error) {
	must(t, work())
	var group sync.WaitGroup
	group.Go(func() {
		for t.Context().Err() == nil {
			if err := work(); err != nil {
				t.Error(err)
				return
			}
		}
	})
	t.Cleanup(group.Wait)
}

func TestASnapshotHasNothingOfTheTrial(t *testing.T) {
	held := hold(t)
	in := func(name string) string { return filepath.Join(held.Dir(), name) }
	for _, name := range []string{"changed", "removed", "retyped", "dir/deep/file", "written-later"} {
		must(t, write(in(name), "before"))
	}
	must(t, os.Chmod(in("removed"), 0o755), os.Symlink(in("changed"), in("absolute")), os.Symlink("..", in("out")))
	before := contents(t, held.Dir())
	lent, omitted, err := held.Lend(t.Context(), held.Dir())
	if must(t, err); len(omitted) != 1 || exists(lent+"/out") {
		t.Errorf("the copy lacks %q; want only the link that leads outside", omitted)
	}
	must(t, write(lent+"/absolute", "trial!"), os.Remove(lent+"/removed"), os.Remove(lent+"/retyped"), write(lent+"/retyped/x", ""),
		os.RemoveAll(lent+"/dir"), os.Symlink(in("dir"), lent+"/dir"), write(lent+"/new", ""))
	if after := contents(t, held.Dir()); !maps.Equal(before, after) {
		t.Fatalf("the trial reached the data: %v", after)
	}
	must(t, write(in("written-later"), "after!"))
	snapshot, _ := keep(t, held)
	if got, want := contents(t, snapshot), contents(t, held.Dir()); !maps.Equal(got, want) || len(want) != len(before) {
		t.Errorf("the snapshot has\n%v\nand the data\n%v", got, want)
	}
}

func TestABusyDatabaseIsCopiedWhole(t *testing.T) {
	for _, journal := range []string{"WAL", "DELETE"} {
		t.Run(journal, func(t *testing.T) {
			held := hold(t)
			t.Chdir(held.Dir())
			db, err := sql.Open("sqlite", "bank.db?_pragma=busy_timeout(60000)&_pragma=synchronous(OFF)&_pragma=journal_mode("+journal+")")
			must(t, err)
			t.Cleanup(func() { _ = db.Close() })
			_, err = db.Exec(`CREATE TABLE accounts AS WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 500)
				SELECT 0 AS balance, zeroblob(3000) FROM n`)
			must(t, err)
			meanwhile(t, func() error {
				_, err := db.Exec(`UPDATE accounts SET balance = balance + 1`)
				return err
			})
			snapshot, omitted := keep(t, held)
			must(t, os.Rename(snapshot, "../copy"))
			copied, err := sql.Open("sqlite", "../copy/bank.db")
			must(t, err)
			defer copied.Close()
			var whole string
			var least, most int
			must(t, copied.QueryRow(`SELECT integrity_check, min(balance), max(balance) FROM pragma_integrity_check, accounts`).Scan(&whole, &least, &most))
			if whole != "ok" || least != most || least == 0 || omitted != "" {
				t.Errorf("the copy is %s, with balances from %d to %d, and lacks %q", whole, least, most, omitted)
			}
		})
	}
}

func TestFilesMayGrowAndVanish(t *testing.T) {
	held := hold(t)
	must(t, write(held.Dir()+"/still", "here"))
	log, err := os.Create(held.Dir() + "/log")
	must(t, err)
	t.Cleanup(func() { _ = log.Close() })
	meanwhile(t, func() error {
		_, err := log.WriteString("line\n")
		return errors.Join(err, write(held.Dir()+"/brief/file", "x"), os.RemoveAll(held.Dir()+"/brief"))
	})
	snapshot, _ := keep(t, held)
	if got := contents(t, snapshot); !strings.HasSuffix(got["/still"], " here") || !strings.Contains(got["/log"], " line\n") {
		t.Errorf("the snapshot has %.200q", got)
	}
}

func TestNothingIsCopiedPastTheLimit(t *testing.T) {
	held := hold(t)
	must(t, write(held.Dir()+"/a", "small"), write(held.Dir()+"/huge", ""), os.Truncate(held.Dir()+"/huge", maxBytes))
	if _, err := held.Keep(t.Context(), revision); !errors.Is(err, ErrTooLarge) || exists(held.inSnapshots("")) {
		t.Errorf("got %v, and %v", err, children(held.inSnapshots("")))
	}
}

func TestARunningServerKeepsItsData(t *testing.T) {
	held := hold(t)
	running, err := held.Use(t.Context())
	must(t, err)
	if _, err := held.Vacate(t.Context()); !held.InUse() || !fault.HasReason(err, "server-running") {
		t.Errorf("vacating gives %v", err)
	}
	must(t, running.Close())
	vacant, err := held.Vacate(t.Context())
	must(t, err)
	defer vacant.Close()
	brief, cancel := context.WithTimeout(t.Context(), tick)
	defer cancel()
	if _, err := held.Use(brief); err == nil {
		t.Error("a server started on vacated data")
	}
}

func TestACopyMadeAheadIsTakenUpOrDropped(t *testing.T) {
	place := At(filepath.Join(t.TempDir(), "data", "notes"))
	must(t, write(place.Dir()+"/still", "here"), write(place.Dir()+"/changed", "before"))
	if !hasRoomToSpare(place.root) {
		t.Skip("the disk is too full to copy ahead")
	}
	place.CopyAhead(t.Context())()
	if exists(place.Lent()) {
		t.Error("a copy that nobody wanted is left")
	}
	defer place.CopyAhead(t.Context())()
	held, err := place.Hold(t.Context())
	must(t, err)
	defer held.Close()
	early, err := os.Stat(place.Lent() + "/still")
	must(t, err, write(place.Dir()+"/changed", "afterwards"))
	snapshot, _ := keep(t, held)
	kept, _ := os.Stat(snapshot + "/still")
	if got := contents(t, snapshot); !os.SameFile(early, kept) || !maps.Equal(got, contents(t, place.Dir())) {
		t.Errorf("the snapshot was copied again, or is not of today's data: %v", got)
	}
}
