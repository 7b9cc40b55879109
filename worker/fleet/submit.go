package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/jobs"
)

// createRecord returns the signature that the key stands for, or "" if the key was free.
// It also drops a few old records: with a time to live instead, Redis could evict live ones when it is full.
var createRecord = sync.OnceValue(func() *redis.Script {
	return redis.NewScript(dropRecord + `
local record, index, sending, spent = unpack(KEYS)
local key, signature, order, now, prefix, seconds = unpack(ARGV)
local standing = redis.call("HGET", record, "signature")
if standing then return standing end
local cutoff = (redis.call("TIME")[1] - seconds) .. "000000"
for _, old in ipairs(redis.call("ZRANGEBYSCORE", index, "-inf", cutoff, "LIMIT", 0, 100)) do
	drop(prefix .. old, old, spent)
	redis.call("ZREM", index, old)
end
redis.call("HSET", record, "signature", signature, "order", order, "endings", 0)
-- A job comes after all that are here, whatever its submitter's clock says.
local last = redis.call("ZREVRANGE", index, 0, 0, "WITHSCORES")[2] or 0
redis.call("ZADD", index, string.format("%.0f", math.max(now, last + 1)), key)
redis.call("SET", sending, 1, "EX", 10)
return ""`)
})

// Submit sends a request to HOST, any:POOL or all:POOL. If its key has a job
// already, that job is returned, and sent again only if Redis has lost it.
func (q *Queue) Submit(ctx context.Context, on string, request jobs.Request, intent Intent) (jobs.Job, error) {
	if err := cmp.Or(target(on).check(), q.needSecret()); err != nil {
		return jobs.Job{}, err
	}
	request, signature, err := address(target(on), request)
	if err != nil {
		return jobs.Job{}, err
	}
	fresh, err := q.register(ctx, target(on), request, signature, intent)
	if err != nil {
		return jobs.Job{}, q.explain(ctx, err)
	}
	job, err := q.dispatch(ctx, request, fresh)
	if err != nil {
		return job, jobs.Refer(fault.New(fault.Uncertain, "submission-uncertain", "the job may not have been sent: %w", q.explain(ctx, err)).
			WithRetry().WithHint("Submit the same request with --key %s; it runs at most once.", request.Key), request.Key)
	}
	return job, nil
}

// address gives a request its key, and makes its target and any project it names part of what the key stands for.
func address(on target, request jobs.Request) (addressed jobs.Request, signature string, err error) {
	if !request.ProjectNamed {
		request.Project = ""
	}
	request.Signature, err = json.Marshal(struct {
		On      target          `json:"on"`
		Project string          `json:"project,omitempty"`
		Request json.RawMessage `json:"request,omitempty"`
	}{on, request.Project, request.Signature})
	if err == nil {
		request.Key, signature, err = request.Identify()
	}
	return request, signature, err
}

// register makes sure that the key has a record, and that it is this request's. It returns the order if that is new.
func (q *Queue) register(ctx context.Context, on target, request jobs.Request, signature string, intent Intent) (fresh *order, err error) {
	standing, err := q.redis.HGet(ctx, recordKey(request.Key), "signature").Result()
	if isNil(err) {
		var placed order
		if placed, err = q.place(ctx, on, request, signature, intent); err != nil {
			return nil, err
		}
		if standing, err = q.create(ctx, placed, signature); err == nil && standing == "" {
			return &placed, nil
		}
	}
	if err == nil && standing != signature {
		return nil, jobs.KeyConflict(request.Key)
	}
	return nil, err
}

// place works out the order for a key that has no record.
func (q *Queue) place(ctx context.Context, on target, request jobs.Request, signature string, intent Intent) (placed order, err error) {
	kept, sentBefore := readReceipt(q.config.Home, request.Key)
	if sentBefore && kept.Signature != signature {
		return placed, jobs.KeyConflict(request.Key)
	}
	// A lost job goes to the same hosts in the same order, whether or not they have registered again.
	if placed = kept.Order; !sentBefore || kept.Queue != q.address {
		placed = order{On: on}
	}
	placed.Version, placed.Key, placed.Kind, placed.Project = messageVersion, request.Key, request.Kind, request.Project
	if err := q.again(ctx, &placed, signature); err != nil {
		return placed, err
	}
	placed.Names, placed.Intent, placed.CreatedAt = request.Names(), intent, time.Now().UTC().Truncate(time.Microsecond)
	if len(placed.Hosts) == 0 {
		if placed.Hosts, err = q.choose(ctx, placed.On); err != nil {
			return placed, err
		}
	}
	_, err = placed.message(request).seal(q.config.Secret)
	return placed, err
}

func (q *Queue) create(ctx context.Context, placed order, signature string) (standing string, err error) {
	document, err := json.Marshal(placed)
	if err != nil {
		return "", err
	}
	standing, err = createRecord().Run(ctx, q.redis, []string{recordKey(placed.Key), jobsKey, sendingKey(placed.Key), spentKey},
		placed.Key, signature, document, placed.CreatedAt.UnixMicro(), recordKey(""), int(recordLifetime.Seconds())).Text()
	if err == nil && cmp.Or(standing, signature) == signature {
		// A submitter may have no writable home; it then only loses the receipt.
		_ = receipt{Queue: q.address, Signature: signature, Order: placed}.write(q.config.Home)
	}
	return standing, err
}

// current returns a job's record. Of one that was just made, there is only to ask whether its first host is up.
func (q *Queue) current(ctx context.Context, key string, fresh *order) (record, bool, error) {
	if fresh == nil {
		return q.read(ctx, key)
	}
	first := fresh.Hosts[0]
	alive, err := q.redis.Exists(ctx, aliveKey(first)).Result()
	return record{order: *fresh, up: map[string]bool{first: alive == 1}, carried: map[string]bool{first: true}}, true, err
}

// dispatch sends a new or lost job to its first host, which sends it on to the rest.
func (q *Queue) dispatch(ctx context.Context, request jobs.Request, fresh *order) (jobs.Job, error) {
	r, found, err := q.current(ctx, request.Key, fresh)
	if err != nil || !found {
		return jobs.Job{}, cmp.Or[error](err, lost())
	}
	job := r.job()
	if job.Status != jobs.Queued && job.Status != jobs.Interrupted {
		return job, nil
	}
	if err := q.send(ctx, r.message(request)); err != nil {
		return job, err
	}
	if job.Status == jobs.Interrupted {
		return q.Job(ctx, request.Key)
	}
	return job, q.redis.Del(ctx, sendingKey(request.Key)).Err()
}

func (o order) message(request jobs.Request) message {
	return message{Request: request, On: o.On, Host: o.Hosts[0], Expires: o.expires(), Followers: o.Hosts[1:]}
}

// receipt is a submitter's own note of a job. It tells a job that Redis has lost from one that never was.
type receipt struct {
	Queue     string `json:"queue"`
	Signature string `json:"signature"`
	Order     order  `json:"order"`
}

func receiptPath(home, key string) string {
	return filepath.Join(home, "receipts", digest.Hex(digest.Bytes([]byte(key)))+".json")
}

func readReceipt(home, key string) (kept receipt, found bool) {
	data, err := os.ReadFile(receiptPath(home, key))
	found = err == nil && json.Unmarshal(data, &kept) == nil
	return kept, found
}

func (r receipt) write(home string) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return atomicfile.Write(receiptPath(home, r.Order.Key), data, 0o600)
}

// SentTo returns the address of the queue that this home submitted a key to, if it did.
func SentTo(home, key string) (address string, sent bool) {
	kept, found := readReceipt(home, key)
	return kept.Queue, found
}

// lostJob is the document of a job that Redis no longer has.
func (o order) lostJob() jobs.Job {
	return jobs.Job{
		Schema: jobs.Schema, ID: o.Key, Kind: o.Kind, Project: o.Project, Owner: string(o.On), Attempt: 1, Results: []jobs.Result{},
		Status: jobs.Interrupted, Error: jobs.Refer(lost(), o.Key), CreatedAt: o.CreatedAt, UpdatedAt: o.CreatedAt,
	}
}
