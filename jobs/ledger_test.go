package jobs

import (
	"database/sql"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpprep/mcpprep/internal/base/fault"
)

func newLedger(t *testing.T) *Ledger {
	ledger := NewLedger(filepath.Join(t.TempDir(), "home"))
	t.Cleanup(func() { _ = ledger.Close() })
	return ledger
}

func noWorker(Job) (int, error) { return 0, nil }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAKeyStandsForOneRequest(t *testing.T) {
	typed := json.RawMessage(`{"names":["a"],"probe":true}`)
	first := Request{Key: "k", Kind: "prepare", Signature: typed, Project: "/a"}
	for name, test := range map[string]struct {
		named    bool
		change   func(*Request)
		conflict bool
	}{
		"the same":                {change: func(*Request) {}},
		"members in other order":  {change: func(r *Request) { r.Signature = []byte(`{"probe": true, "names": ["a"]}`) }},
		"a changed definition":    {change: func(r *Request) { r.Payload = []byte(`2`) }},
		"another directory":       {change: func(r *Request) { r.Project = "/b" }},
		"the project, now named":  {change: func(r *Request) { r.ProjectNamed = true }},
		"not the project named":   {named: true, change: func(r *Request) { r.Project = "/b" }, conflict: true},
		"another kind":            {change: func(r *Request) { r.Kind = "refresh" }, conflict: true},
		"something else is typed": {change: func(r *Request) { r.Signature = []byte(`{"names":["b"],"probe":true}`) }, conflict: true},
	} {
		t.Run(name, func(t *testing.T) {
			ledger, request := newLedger(t), first
			request.ProjectNamed = test.named
			_, err := ledger.Record(t.Context(), request, "", []Result{{Name: "a", Outcome: OutcomeUnchanged}})
			check(t, err)
			test.change(&request)
			job, err := ledger.Create(t.Context(), request, "", noWorker)
			if fault.HasReason(err, "key-conflict") != test.conflict || !test.conflict && job.Status != Completed {
				t.Errorf("got %+v, %v", job, err)
			}
		})
	}
}

// Keys last for ever, so the way requests are digested can't drift.
func TestTheSignatureIsStable(t *testing.T) {
	_, signature, err := Request{Kind: "prepare", Signature: []byte(`{"b": 1, "a": []}`)}.Identify()
	if want := "1:sha256:ce559d50bc85f20d5ba411f0d2632bcc6faf19da773cc4299de6b8c2cbf28c6e"; err != nil || signature != want {
		t.Errorf("got %s, %v", signature, err)
	}
}

func TestKeys(t *testing.T) {
	for key, valid := range map[string]bool{
		"../a b/'é'": true, strings.Repeat("é", 128): true,
		"": false, strings.Repeat("a", 129): false, "a\n": false, "\x1b[2J": false, "\xff": false, "a\u202e": false,
	} {
		if err := CheckKey(key); (err == nil) != valid {
			t.Errorf("CheckKey(%q) = %v", key, err)
		}
	}
}

func TestReadingCreatesNothing(t *testing.T) {
	ledger := newLedger(t)
	if _, err := ledger.Job(t.Context(), "k"); !fault.Is(err, fault.NotFound) {
		t.Errorf("Job: %v", err)
	}
	if found, err := ledger.Jobs(t.Context(), Filter{}); err != nil || found == nil || len(found) > 0 {
		t.Errorf("Jobs: %v, %v", found, err)
	}
	if _, err := os.Stat(ledger.home); err == nil {
		t.Error("the home was created")
	}
}

func TestTheDocumentHasEmptyListsNotNulls(t *testing.T) {
	ledger := newLedger(t)
	for want, results := range map[string][]Result{`"results":[]`: nil, `"warnings":[]`: {{Name: "a"}}} {
		job, err := ledger.Record(t.Context(), Request{Kind: "prepare"}, "", results)
		check(t, err)
		if document, _ := json.Marshal(job); !strings.Contains(string(document), want) {
			t.Errorf("%s lacks %s", document, want)
		}
	}
}

func TestAFinishedJobNeverChanges(t *testing.T) {
	ledger, ctx := newLedger(t), t.Context()
	for _, status := range []Status{Completed, Failed, Cancelled, Interrupted} {
		job, err := ledger.Create(ctx, Request{Payload: []byte(`1`)}, "", noWorker)
		check(t, err)
		check(t, ledger.Start(ctx, job.ID))
		check(t, ledger.Finish(ctx, job.ID, Ending{Status: status}))
		if ledger.Start(ctx, job.ID) == nil || ledger.Finish(ctx, job.ID, Ending{Status: Failed}) == nil || ledger.Retry(ctx, job.ID, 1) == nil {
			t.Errorf("a %s job moved on", status)
		}
		if _, payload, _ := ledger.Claim(ctx, job.ID); payload != nil {
			t.Errorf("a %s job keeps its payload", status)
		}
	}
}

func TestOnlySoManyJobsWait(t *testing.T) {
	ledger := newLedger(t)
	var last Job
	for range maxWaiting {
		var err error
		last, err = ledger.Create(t.Context(), Request{}, "", noWorker)
		check(t, err)
	}
	if _, err := ledger.Create(t.Context(), Request{}, "", noWorker); !fault.Is(err, fault.Busy) {
		t.Errorf("one too many: %v", err)
	}
	_, err := ledger.Create(t.Context(), Request{Key: last.ID}, "", noWorker)
	check(t, err)
}

func TestNoListingSortsOrScansHistory(t *testing.T) {
	ledger := newLedger(t)
	for filter, want := range map[Filter]string{
		{Project: "/a"}:                 "jobs_by_project (project=?)",
		{Status: Failed}:                "jobs_by_status (status=?)",
		{Project: "/a", Status: Failed}: "jobs_by_project_status (project=? AND status=?)",
	} {
		clause, args := filter.clause()
		var plan string
		check(t, ledger.write(t.Context(), func(tx *sql.Tx) error {
			rows, err := tx.Query("EXPLAIN QUERY PLAN "+selectJobs+clause, args...)
			check(t, err)
			defer rows.Close()
			for rows.Next() {
				var detail string
				check(t, rows.Scan(new(int), new(int), new(int), &detail))
				plan += detail + "\n"
			}
			return rows.Err()
		}))
		if !strings.Contains(plan, want) || strings.Contains(plan, "SCAN") || strings.Contains(plan, "FOR ORDER BY") {
			t.Errorf("%+v:\n%s", filter, plan)
		}
	}
}

func TestSeveralFailuresAreSummarised(t *testing.T) {
	problem := Verdict([]Result{{Name: "a", Outcome: OutcomeFailed}, {Name: "b", Outcome: OutcomeHeld}, {Name: "c", Outcome: OutcomeFailed}})
	if problem.Message != "2 of 3 failed: a, c" {
		t.Error(problem)
	}
}
