package fleet

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/wait"
	"github.com/mcpprep/mcpprep/jobs"
)

const (
	// Polling starts fast, for jobs with nothing to do, and slows to spare Redis.
	firstPoll, lastPoll = 10 * time.Millisecond, 500 * time.Millisecond
	// outageTolerance lets a wait ride out a restart of Redis.
	outageTolerance = time.Minute
)

// Job returns the job with this key. One that Redis has lost is interrupted, with an error whose code is uncertain.
func (q *Queue) Job(ctx context.Context, key string) (jobs.Job, error) {
	if err := jobs.CheckKey(key); err != nil {
		return jobs.Job{}, err
	}
	r, found, err := q.read(ctx, key)
	if err != nil {
		return jobs.Job{}, q.explain(ctx, err)
	}
	if found {
		return r.job(), nil
	}
	_, dropped, err := q.spent(ctx, key)
	switch kept, sent := readReceipt(q.config.Home, key); {
	case err != nil:
		return jobs.Job{}, q.explain(ctx, err)
	case dropped, sent && kept.Queue == q.address && time.Since(kept.Order.CreatedAt) > recordLifetime:
		return jobs.Job{}, recordRemoved(key)
	case !sent || kept.Queue != q.address:
		return jobs.Job{}, fault.From(jobs.UnknownKey(key)).
			WithHint("List the jobs with: mcpprep jobs. If Redis has lost this one, submitting its key again is safe.")
	default:
		return kept.Order.lostJob(), nil
	}
}

// list returns the queue's jobs that filter selects, newest first.
func (q *Queue) list(ctx context.Context, filter jobs.Filter) ([]jobs.Job, error) {
	selected, seen := []jobs.Job{}, map[string]bool{}
	for start := int64(0); ; start += pageSize {
		keys, err := q.redis.ZRevRange(ctx, jobsKey, start, start+pageSize-1).Result()
		if err != nil || len(keys) == 0 {
			return selected, q.explain(ctx, err)
		}
		for _, key := range keys {
			r, found, err := q.read(ctx, key)
			if err != nil && !fault.Is(err, fault.Unsupported) {
				return nil, q.explain(ctx, err)
			}
			// New jobs push old ones onto the next page.
			if !found || seen[key] || filter.Project != "" && r.Project != filter.Project {
				continue
			}
			if job := r.job(); filter.Status == "" || job.Status == filter.Status {
				seen[key] = true
				if selected = append(selected, job); len(selected) == filter.Limit {
					return selected, nil
				}
			}
		}
	}
}

// JobsAmong returns the queue's jobs that filter selects, merged with a home's own, which it has
// selected too, newest first. That home's parts in the queue's jobs are left out.
func (q *Queue) JobsAmong(ctx context.Context, own []jobs.Job, filter jobs.Filter) ([]jobs.Job, error) {
	all, err := q.list(ctx, filter)
	for _, job := range own {
		if job.Owner == "" {
			all = append(all, job)
		}
	}
	slices.SortStableFunc(all, func(a, b jobs.Job) int { return b.CreatedAt.Compare(a.CreatedAt) })
	if filter.Limit > 0 {
		all = all[:min(len(all), filter.Limit)]
	}
	return all, err
}

// Follow returns the job once it has finished, and meanwhile copies the hosts' logs to log and shows
// progress the job. Either may be nil. If ctx ends first, it returns the job as last seen, and ctx's error.
func (q *Queue) Follow(ctx context.Context, key string, log io.Writer, progress func(jobs.Job)) (jobs.Job, error) {
	job, err := q.Job(context.WithoutCancel(ctx), key)
	if err != nil {
		return job, err
	}
	logged, answered := "0", time.Now()
	for interval := firstPoll; ; interval = min(interval*5/4, lastPoll) {
		if log != nil {
			if logged, err = q.copyLog(ctx, key, logged, log); err != nil && !unreachable(err) {
				return job, err
			}
		}
		if progress != nil {
			progress(job)
		}
		if job.Status.Finished() {
			return job, nil
		}
		if !wait.For(ctx, interval) {
			return job, ctx.Err()
		}
		switch latest, err := q.Job(ctx, key); {
		case err == nil:
			job, answered = latest, time.Now()
		case fault.Is(err, fault.NotFound):
			job.Status, job.Step, job.Error = jobs.Interrupted, "", jobs.Refer(lost(), key)
		case !unreachable(err):
			return job, err
		case time.Since(answered) > outageTolerance:
			return job, jobs.Refer(fault.New(fault.Uncertain, "queue-unreachable", "lost sight of the job: %w", err).WithRetry().
				WithHint("Once Redis is back: %s", jobs.Recovery(key)), key)
		}
	}
}

func unreachable(err error) bool { return fault.HasReason(err, "queue-unreachable") }

// Log writes what the queue holds of the hosts' logs.
func (q *Queue) Log(ctx context.Context, key string, w io.Writer) error {
	if _, err := q.Job(ctx, key); err != nil {
		return err
	}
	_, err := q.copyLog(ctx, key, "0", w)
	return err
}

func (q *Queue) copyLog(ctx context.Context, key, after string, w io.Writer) (last string, err error) {
	pieces, err := q.redis.XRange(ctx, logKey(key), "("+after, "+").Result()
	if err != nil {
		return after, q.explain(ctx, err)
	}
	for _, piece := range pieces {
		text, _ := piece.Values["text"].(string)
		if _, err := io.WriteString(w, text); err != nil {
			return after, err
		}
		after = piece.ID
	}
	return after, nil
}

// markCancelled does nothing if a host has finished since the caller looked, as the job may then be over.
var markCancelled = sync.OnceValue(func() *redis.Script {
	return redis.NewScript(`
if redis.call("HGET", KEYS[1], "endings") ~= ARGV[1] then return 0 end
redis.call("HSET", KEYS[1], "cancelled", 1)
return 1`)
})

// Cancel stops a job on every host, and returns it once those that are up have stopped.
// Hosts that are down never start it. A job that has finished is returned as it is.
func (q *Queue) Cancel(ctx context.Context, key string) (jobs.Job, error) {
	for marked := false; !marked; {
		r, found, err := q.read(ctx, key)
		if err != nil {
			return jobs.Job{}, q.explain(ctx, err)
		}
		if !found {
			break
		}
		if status := r.job().Status; status.Finished() && status != jobs.Interrupted {
			break
		}
		if marked, err = markCancelled().Run(ctx, q.redis, []string{recordKey(key)}, r.endings).Bool(); err != nil {
			return jobs.Job{}, q.explain(ctx, err)
		}
	}
	return q.Follow(ctx, key, nil, nil)
}
