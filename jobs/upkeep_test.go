package jobs

import (
	"testing"
	"time"
)

func TestOnlyTheSchedulesOldJobsAreForgotten(t *testing.T) {
	ledger, ctx := newLedger(t), t.Context()
	waiting, old, newest := ScheduledKey(), ScheduledKey(), ScheduledKey()
	_, err := ledger.Create(ctx, Request{Key: waiting, Kind: "refresh"}, "", noWorker)
	check(t, err)
	for _, key := range []string{"due-by-friday", old, newest} {
		_, err := ledger.Record(ctx, Request{Key: key, Kind: "refresh"}, "", []Result{{Name: "code"}})
		check(t, err)
	}
	check(t, ledger.ForgetScheduled(ctx, time.Now().Add(-time.Hour), 1))
	_, err = ledger.Job(ctx, old)
	check(t, err)

	check(t, ledger.ForgetScheduled(ctx, time.Now().Add(time.Hour), 1))
	for key, want := range map[string]bool{waiting: true, "due-by-friday": true, old: false, newest: true} {
		if _, err := ledger.Job(ctx, key); (err == nil) != want {
			t.Errorf("%s: %v, want it kept: %v", key, err, want)
		}
	}
}

func TestANameWasNeverPreparedOnlyAsFarAsTheLedgerGoesBack(t *testing.T) {
	ledger, ctx := newLedger(t), t.Context()
	_, err := ledger.Record(ctx, Request{Kind: "prepare"}, "", []Result{{Name: "good", Outcome: OutcomePublished}, {Name: "bad", Outcome: OutcomeFailed}})
	check(t, err)
	for _, c := range []struct {
		name string
		ago  time.Duration
		want bool
	}{{"good", 0, false}, {"bad", 0, true}, {"killed", 0, true}, {"older", time.Hour, false}} {
		if got, err := ledger.NeverPrepared(ctx, c.name, time.Now().Add(-c.ago)); got != c.want || err != nil {
			t.Errorf("%s: %v, %v; want %v", c.name, got, err, c.want)
		}
	}
}
