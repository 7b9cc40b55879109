package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/jobs"
)

// patience is how long a task waits in hand for its turn. Then it goes back
// to the queue, since the job ahead of it may need its room to arrive.
const patience = 500 * time.Millisecond

var errNotItsTurn = errors.New("an earlier job comes first")

// line lets one host's jobs start in the order of submission, where they touch the same name.
// Tasks arrive in any order, so it goes by the queue's index of jobs, and stores nothing of its own.
type line struct {
	queue *Queue
	host  Host
	// recall starts on a task that is in the queue, and returns at once.
	recall func(queue, taskID string)

	mu sync.Mutex
	// ahead holds, oldest first, the jobs that may still run here.
	ahead []order
	// The index had count jobs with scores from floor to newest when it was last read.
	floor, newest, count int64
	// waiting and running are the jobs in hand; moved is closed when one leaves.
	waiting map[string]bool
	running map[string]order
	moved   chan struct{}
	// sentBack holds, for each job that went back to the queue, the one that it waits for.
	sentBack map[string]string
}

func newLine(queue *Queue, host Host, recall func(queue, taskID string)) *line {
	return &line{
		queue: queue, host: host, recall: recall, moved: make(chan struct{}),
		waiting: map[string]bool{}, running: map[string]order{}, sentBack: map[string]string{},
	}
}

// inTurn calls run once no earlier job stands in the way, or returns errNotItsTurn.
// The order is zero for a job that is not in line.
func (l *line) inTurn(ctx context.Context, key string, run func(order) error) error {
	own, err := l.await(ctx, key)
	if err == nil {
		err = run(own)
	}
	l.leave(key, err == nil)
	return err
}

func (l *line) await(ctx context.Context, key string) (order, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting[key] = true
	delete(l.sentBack, key)
	// What came before a job that is in line has been read with it.
	if l.place(key) < 0 {
		if err := l.catchUp(ctx); err != nil {
			return order{}, err
		}
	}
	for deadline := time.Now().Add(patience); ; {
		blocker, err := l.admit(ctx, key)
		if blocker == "" || err != nil {
			return l.running[key], err
		}
		if l.sentBack[blocker] != "" || time.Now().After(deadline) {
			l.sentBack[key] = blocker
			return order{}, errors.Join(errNotItsTurn, l.queue.note(ctx, key, "after:"+l.host.Name, blocker))
		}
		moved := l.moved
		l.mu.Unlock()
		select {
		case <-moved:
		case <-time.After(time.Until(deadline)):
		}
		l.mu.Lock()
	}
}

// admit counts the job as running, or returns the key of one that must end first.
func (l *line) admit(ctx context.Context, key string) (blocker string, err error) {
	place := l.place(key)
	if place < 0 {
		return "", nil // it has ended, or Redis has lost it, so nothing will run
	}
	own := l.ahead[place]
	// Passing a job is a note in its record: should it come after all, it must not undo this one.
	var passing []string
	for _, earlier := range slices.Backward(l.ahead[:place]) {
		if !own.meets(earlier) {
			continue
		}
		if _, running := l.running[earlier.Key]; running || l.waiting[earlier.Key] {
			return earlier.Key, nil
		}
		r, found, err := l.queue.read(ctx, earlier.Key)
		if err != nil && !fault.Is(err, fault.Unsupported) {
			return "", err
		}
		if found && r.comesTo(l.host.Name) {
			return earlier.Key, nil
		}
		passing = append(passing, earlier.Key)
	}
	// Redis may have lost a job that still runs here.
	for _, other := range l.running {
		if own.meets(other) {
			return other.Key, nil
		}
	}
	for _, passed := range passing {
		if err := l.queue.note(ctx, passed, "overtaken:"+l.host.Name, key); err != nil {
			return "", err
		}
		l.drop(passed)
	}
	l.running[key] = own
	return "", nil
}

func (l *line) leave(key string, ended bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.waiting, key)
	delete(l.running, key)
	close(l.moved)
	l.moved = make(chan struct{})
	if ended {
		l.recallAfter(key)
		l.drop(key)
	}
}

// recallAfter takes up what went back to the queue to wait for a job.
func (l *line) recallAfter(key string) {
	if len(l.sentBack) == 0 {
		return
	}
	for _, o := range l.ahead {
		if l.sentBack[o.Key] == key {
			l.recall(o.On.queue(l.host.Name), taskPrefix+o.Key)
		}
	}
}

func (l *line) place(key string) int {
	return slices.IndexFunc(l.ahead, func(o order) bool { return o.Key == key })
}

// drop moves the jobs before this one, which are few however long the line is.
func (l *line) drop(key string) {
	if place := l.place(key); place >= 0 {
		copy(l.ahead[1:], l.ahead[:place])
		l.ahead = l.ahead[1:]
	}
	delete(l.sentBack, key)
}

// catchUp reads what the index has gained. If the part already read has changed, it starts again.
func (l *line) catchUp(ctx context.Context) error {
	for len(l.ahead) > 0 && time.Now().After(l.ahead[0].expires()) {
		l.drop(l.ahead[0].Key)
	}
	if l.floor == 0 {
		l.floor = time.Now().Add(-lifetime).UnixMicro()
		l.ahead, l.newest, l.count = nil, l.floor, 0
	}
	newest := strconv.FormatInt(l.newest, 10)
	batch := l.queue.redis.Pipeline()
	gained := batch.ZRangeByScoreWithScores(ctx, jobsKey, &redis.ZRangeBy{Min: "(" + newest, Max: "+inf"})
	count := batch.ZCount(ctx, jobsKey, "("+strconv.FormatInt(l.floor, 10), newest)
	if _, err := batch.Exec(ctx); err != nil {
		return err
	}
	if count.Val() != l.count {
		l.floor = 0
		return l.catchUp(ctx)
	}
	for page := range slices.Chunk(gained.Val(), pageSize) {
		if err := l.extend(ctx, page); err != nil {
			return err
		}
	}
	return nil
}

func (l *line) extend(ctx context.Context, page []redis.Z) error {
	batch, replies := l.queue.redis.Pipeline(), make([]*redis.SliceCmd, len(page))
	for i, entry := range page {
		key, _ := entry.Member.(string)
		replies[i] = batch.HMGet(ctx, recordKey(key), "order", "done:"+l.host.Name, "cancelled")
	}
	if _, err := batch.Exec(ctx); err != nil {
		return err
	}
	for _, reply := range replies {
		var o order
		document, _ := reply.Val()[0].(string)
		open := reply.Val()[1] == nil && reply.Val()[2] == nil
		if open && json.Unmarshal([]byte(document), &o) == nil && o.Version == messageVersion && o.reaches(l.host) {
			o.Hosts, o.Names = nil, nil
			l.ahead = append(l.ahead, o)
		}
	}
	l.newest, l.count = int64(page[len(page)-1].Score), l.count+int64(len(page))
	return nil
}

func (o order) reaches(host Host) bool {
	return slices.Contains(o.Hosts, host.Name) || o.On.anyOne() && o.On.includes(host)
}

// meets reports whether two jobs may change the same server.
func (o order) meets(other order) bool {
	return len(o.Touches) == 0 || len(other.Touches) == 0 || slices.ContainsFunc(o.Touches, func(name string) bool {
		return slices.ContainsFunc(other.Touches, func(theirs string) bool { return strings.EqualFold(name, theirs) })
	})
}

// comesTo reports whether host must still expect the job. One that is lost, or in another member's hands, is not waited for.
func (r record) comesTo(host string) bool {
	if _, done := r.done[host]; done || r.cancelled {
		return false
	}
	due := r.due()
	if slices.Contains(due, host) {
		return !r.part(host).Status.Finished()
	}
	if r.committing != "" {
		return false
	}
	status := r.part(due[0]).Status
	return status == jobs.Queued || status == jobs.Running && !r.On.anyOne()
}

var storeNote = sync.OnceValue(func() *redis.Script {
	return redis.NewScript(`return redis.call("EXISTS", KEYS[1]) == 1 and redis.call("HSET", KEYS[1], ARGV[1], ARGV[2]) or 0`)
})

// note sets a field of a job's record, if Redis still has that.
func (q *Queue) note(ctx context.Context, key, field, value string) error {
	return storeNote().Run(ctx, q.redis, []string{recordKey(key)}, field, value).Err()
}
