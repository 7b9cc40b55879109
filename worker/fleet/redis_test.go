package fleet

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/jobs"
)

// age makes a finished job and its receipt older.
func (f *fixture) age(key string, age time.Duration) {
	f.wait(key)
	for _, queue := range []string{hostQueue("a"), poolQueue("pool")} {
		f.untilNoTask(queue, key)
	}
	kept, _ := readReceipt(f.config.Home, key)
	kept.Order.CreatedAt = time.Now().Add(-age)
	f.check(kept.write(f.config.Home))
	f.check(f.redis.ZAdd(f.ctx, jobsKey, redis.Z{Member: key, Score: float64(kept.Order.CreatedAt.UnixMicro())}).Err())
}

func TestAnOldRecordIsDroppedAndItsKeyStillRunsOnce(t *testing.T) {
	f := setUp(t)
	f.start("a")
	for key, age := range map[string]time.Duration{"old": recordLifetime + time.Hour, "young": recordLifetime - time.Hour} {
		f.submit("a", key, "true")
		f.age(key, age)
	}
	f.submit("a", "new", "true")
	f.wait("new")
	equal(t, "keys", fmt.Sprint(f.redis.ZRange(f.ctx, jobsKey, 0, -1).Val()), "[young new]")
	_, err := f.Job(f.ctx, "old")
	equal(t, "reason", fault.HasReason(err, "record-removed"), true)

	f.submit("a", "old", "true")
	equal(t, "sent again", outline(f.wait("old")), "completed a:published")
	equal(t, "runs", f.runs("a"), "3")
}

func TestAnOldKeyDoesNotRunOnANewMember(t *testing.T) {
	f := setUp(t)
	a := f.start("a")
	f.submit("any:pool", "one", "true")
	f.wait("one")
	f.start("b")
	f.submit("all:pool", "each", "true")
	f.age("each", recordLifetime+time.Hour)
	f.age("one", recordLifetime+time.Hour)
	a.end(syscall.SIGTERM)
	f.start("c")
	f.submit("b", "new", "true")
	f.wait("new")

	stranger := f.connect("stranger", testSecret)
	_, err := stranger.Submit(f.ctx, "all:pool", shell("each", "true"), Intent{})
	equal(t, "a rollout, without its receipt", fault.From(err).Reason, "record-removed")
	_, err = stranger.Submit(f.ctx, "c", shell("one", "true"), Intent{})
	equal(t, "another request", fault.From(err).Reason, "key-conflict")
	equal(t, "the step", f.must(stranger.Submit(f.ctx, "any:pool", shell("one", "true"), Intent{})).Step, "a: down")
	f.submit("all:pool", "each", "true")
	f.start("a")
	equal(t, "the job", outline(f.wait("one")), "completed a:published")
	equal(t, "the rollout", outline(f.wait("each")), "completed a:published b:published")
	equal(t, "runs", f.runs("a", "b", "c"), "2 2 0")
}

func TestAReceiptLeadsBackToTheSameDatabase(t *testing.T) {
	f := setUp(t)
	f.url = "redis://" + f.server.Address + "?db=3"
	f.Queue = f.connect("submitter", testSecret)
	f.start("a")
	f.submit("a", "k", "true")
	f.url, _ = SentTo(f.config.Home, "k")
	f.Queue = f.connect("submitter", "")
	equal(t, "job", outline(f.wait("k")), "completed a:published")
}

func TestAWorkerDoesNotSpinOnAFullRedis(t *testing.T) {
	f := setUp(t)
	f.start("a")
	const refusals = 20
	start := time.Now()
	f.check(f.redis.ConfigSet(f.ctx, "maxmemory", "1").Err())
	var seen int
	f.until("the refusals", func() bool {
		_, stats, _ := strings.Cut(f.redis.Info(f.ctx, "errorstats").Val(), "errorstat_OOM:")
		_, _ = fmt.Sscanf(stats, "count=%d", &seen)
		return seen >= refusals
	})
	// A slow machine only makes it rarer.
	if each := time.Since(start) / time.Duration(seen); each < checkInterval/4 {
		t.Errorf("Redis refused a command every %v", each)
	}
	f.check(f.redis.ConfigSet(f.ctx, "maxmemory", "0").Err())
	f.submit("a", "k", "true")
	equal(t, "job", outline(f.wait("k")), "completed a:published")
}

func TestARequestJustBelowTheLimitRuns(t *testing.T) {
	f := setUp(t)
	f.start("a")
	request := shell("k", "true")
	request.Signature = fmt.Appendf(nil, "%q", strings.Repeat("x", maxMessageBytes-1024))
	f.must(f.Submit(f.ctx, "a", request, Intent{}))
	equal(t, "status", f.wait("k").Status, jobs.Completed)
}
