package kinds

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/mcpprep/mcpprep/internal/catalog"
	"github.com/mcpprep/mcpprep/internal/home"
	"github.com/mcpprep/mcpprep/internal/launch"
	"github.com/mcpprep/mcpprep/internal/server"
	"github.com/mcpprep/mcpprep/jobs"
	"github.com/mcpprep/mcpprep/preparation"
	"github.com/mcpprep/mcpprep/preparation/lockfile"
	"github.com/mcpprep/mcpprep/preparation/step"
)

// Keys and queue messages of earlier releases hold these bytes.
func TestSignaturesAndPayloadsKeepTheirBytes(t *testing.T) {
	for _, c := range []struct {
		kind               Kind
		signature, payload string
	}{
		{&Prepare{Targets: []string{"a", "a"}, NoProbe: true}, `{"targets":["a"],"no_probe":true}`, `{"request":{"targets":["a"],"no_probe":true},"names":["a"]}`},
		{&Refresh{Names: []string{"a", "a"}}, `{"names":["a","a"]}`, `{"request":{"names":["a"]},"names":["a"]}`},
		{&Update{Check: true}, `{"check":true}`, `{"request":{"check":true}}`},
		{&Approve{Name: "a"}, `"a"`, `{"request":"a","names":["a"]}`},
		{&Rollback{Name: "a"}, `{"name":"a"}`, `{"request":{"name":"a"},"names":["a"]}`},
		{&Sync{File: lockfile.File{Schema: "s"}}, `{}`, `{"request":{"file":{"schema":"s","servers":null}}}`},
		{&Discover{Source: "npm:a", TokenEnv: "T"}, `{"source":"npm:a","token_env":"T"}`, `{"request":{"source":"npm:a","token_env":"T"},"names":["npm:a"]}`},
		{&Install{Publisher: "p", Server: "s"}, `{"publisher":"p","server":"s","expected":""}`, `{"request":{"publisher":"p","server":"s","expected":""}}`},
	} {
		signature, checkErr := c.kind.check()
		request, err := newRequest("", signature, order{Request: c.kind}, preparation.Place{})
		read, readErr := readOrder(request.Kind, request.Payload)
		if err := errors.Join(checkErr, err, readErr); err != nil || string(request.Signature) != c.signature || string(request.Payload) != c.payload {
			t.Errorf("%s: %s, %s, %v", c.kind.Kind(), request.Signature, request.Payload, err)
		}
		if !reflect.DeepEqual(read.Request, c.kind) {
			t.Errorf("%s came back as %+v", c.kind.Kind(), read.Request)
		}
	}
}

func TestARollbackThatIsTriedAgainGoesBackOnce(t *testing.T) {
	dir := t.TempDir()
	s := Service{Launcher: launch.New(home.Home{Dir: dir, DataRoot: dir})}
	defer s.Catalog.Close()
	var revisions []string
	var current server.Entry
	for _, version := range []string{"1", "2", "3"} {
		change := catalog.Change{Name: "a", Definition: server.Definition{Command: "sh", Args: []string{version}}, Cause: server.CauseAdd, Expected: current.Revision}
		var err error
		if current, err = s.Catalog.Accept(t.Context(), change); err != nil {
			t.Fatal(err)
		}
		revisions = append(revisions, current.Revision)
	}
	// The first attempt died before it did anything, and the second before it said so.
	submitted := time.Now()
	for range 2 {
		result := (&Rollback{Name: "a"}).once(t.Context(), s.newJob(preparation.Place{}, order{}, nil), step.Unobserved{}, submitted)
		entry, _ := s.Catalog.Lookup(t.Context(), "", "a")
		if result.Outcome != jobs.OutcomePublished || entry.Revision != revisions[1] {
			t.Fatalf("now at %v, after %+v", entry.Definition.Args, result)
		}
	}
}
