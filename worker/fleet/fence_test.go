package fleet

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"
)

func (f *fixture) published(home string) string {
	key, _ := os.ReadFile(filepath.Join(f.dir, home, "published"))
	return string(key)
}

// freezeBeforeCommit starts the host a with a job for the name x, and returns once it has been frozen as if for minutes.
func (f *fixture) freezeBeforeCommit(on, key string) host {
	a := f.start("a", "TEST_FREEZE="+key)
	f.change(on, key, "x", "")
	var status syscall.WaitStatus
	_, err := syscall.Wait4(a.process.Process.Pid, &status, syscall.WUNTRACED, nil)
	f.check(err)
	f.check(f.redis.Del(f.ctx, aliveKey("a")).Err())
	f.check(f.redis.ZAddXX(f.ctx, "asynq:{"+poolQueue("pool")+"}:lease", redis.Z{Member: taskPrefix + key, Score: 1}).Err())
	return a
}

// untilOffered returns once a living member has had the pool's task, and has either sent it back or finished it.
func (f *fixture) untilOffered(key string) {
	f.until("another member's try", func() bool {
		task := f.redis.HGetAll(f.ctx, taskKey(poolQueue("pool"), key)).Val()
		return len(task) == 0 || strings.Contains(task["msg"], errElsewhere.Error())
	})
}

func TestAJobThatIsBeingCommittedIsNotTakenOver(t *testing.T) {
	f := setUp(t)
	a := f.freezeBeforeCommit("any:pool", "old")
	f.start("b")
	f.untilOffered("old")
	f.change("b", "new", "x", "")
	equal(t, "a later job elsewhere", outline(f.wait("new")), "completed b:published")
	f.check(a.process.Process.Signal(syscall.SIGCONT))
	equal(t, "job", outline(f.wait("old")), "completed a:published")
	equal(t, "applied", f.applied("b"), "new")
}

func TestForgettingAHostFreesWhatItWasCommitting(t *testing.T) {
	f := setUp(t)
	f.freezeBeforeCommit("any:pool", "k").end(syscall.SIGKILL)
	f.start("b")
	f.check(f.Forget(f.ctx, "a"))
	equal(t, "job", outline(f.wait("k")), "completed b:published")
}

func TestASuccessorInTheSameHomeWaitsForAFrozenCommit(t *testing.T) {
	f := setUp(t)
	a := f.freezeBeforeCommit("a", "old")
	successor := f.launch("a", "successor")
	successor.says("serving")
	f.change("successor", "other", "y", "")
	f.wait("other")
	f.change("successor", "new", "X", "")
	successor.says("key=new")
	f.check(a.process.Process.Signal(syscall.SIGCONT))
	f.wait("old")
	f.wait("new")
	equal(t, "published last", f.published("a"), "new")
}

func TestAJobIsRefusedAfterASuccessorsLaterOne(t *testing.T) {
	for name, touches := range map[string][]string{"the same name": {"x"}, "any name": nil} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			f.freezeBeforeCommit("a", "old").end(syscall.SIGKILL)
			f.launch("a", "successor").says("serving")
			f.must(f.Submit(f.ctx, "successor", shell("new", "true"), Intent{Touches: touches}))
			f.wait("new")
			f.start("a")
			equal(t, "job", outline(f.wait("old")), "failed a:failed job-overtaken")
			equal(t, "published last", f.published("a"), "new")
		})
	}
}
