package fleet

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/jobs"
)

// order is the part of a record that never changes.
type order struct {
	Version int    `json:"version"`
	Key     string `json:"key"`
	Kind    string `json:"kind"`
	Project string `json:"project"`
	On      target `json:"on"`
	// Hosts has the one that goes first first. For any:POOL it is one empty name.
	Hosts     []string  `json:"hosts"`
	Names     []string  `json:"names,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	Intent
}

// Intent is what the fleet must know of a job's work.
type Intent struct {
	// Touches are the servers that the job can change; none means any.
	// Each host runs it after the earlier jobs that touch one of them.
	Touches []string `json:"touches,omitempty"`
	// Alike makes the job fail if it leaves hosts with different versions of a server.
	Alike bool `json:"alike,omitempty"`
}

func (o order) expires() time.Time { return o.CreatedAt.Add(lifetime) }

// record is a job's hash in Redis. Its fields are signature, order, cancelled, endings (a count),
// and for each host that has started, busy:HOST or, once and for all, done:HOST.
// after:HOST names the job that this one waits for there, and overtaken:HOST one that went ahead of it.
// committing names the host that an any:POOL job stays with.
type record struct {
	order
	cancelled  bool
	endings    string
	committing string
	busy, done map[string]jobs.Job
	after      map[string]string

	// up and carried say, of hosts not yet done, whether the worker lives and whether asynq still has the task.
	up, carried map[string]bool
}

// read returns a job's record, and false if Redis has none.
func (q *Queue) read(ctx context.Context, key string) (record, bool, error) {
	r, found, err := q.fetch(ctx, key)
	if err != nil || !found {
		return r, found, err
	}
	if r.up, r.carried, err = q.survey(ctx, r); err != nil || r.job().Status != jobs.Interrupted {
		return r, true, err
	}
	// A host reports before its task is removed, so a task that has just ended is no loss.
	again, found, err := q.fetch(ctx, key)
	if err != nil || !found {
		return again, found, err
	}
	if again.endings != r.endings {
		return q.read(ctx, key)
	}
	return r, true, nil
}

func (q *Queue) fetch(ctx context.Context, key string) (record, bool, error) {
	fields, err := q.redis.HGetAll(ctx, recordKey(key)).Result()
	if err != nil || len(fields) == 0 {
		return record{}, false, err
	}
	r := record{
		cancelled: fields["cancelled"] != "", endings: fields["endings"], committing: fields["committing"],
		busy: map[string]jobs.Job{}, done: map[string]jobs.Job{}, after: map[string]string{},
	}
	readable := json.Unmarshal([]byte(fields["order"]), &r.order) == nil && r.Version == messageVersion && len(r.Hosts) > 0
	for field, value := range fields {
		state, host, _ := strings.Cut(field, ":")
		if state == "after" {
			r.after[host] = value
		}
		if reports := map[string]map[string]jobs.Job{"busy": r.busy, "done": r.done}[state]; reports != nil {
			var job jobs.Job
			readable = readable && json.Unmarshal([]byte(value), &job) == nil
			reports[host] = job
		}
	}
	if !readable {
		return record{}, false, fault.New(fault.Unsupported, "message-version", "the queue's record of job %q is damaged, or from a newer mcpprep", key).
			WithHint("Upgrade mcpprep, or submit the request with a new key.")
	}
	return r, true, nil
}

// survey asks, in one transaction, about each host that the job still waits for.
func (q *Queue) survey(ctx context.Context, r record) (up, carried map[string]bool, err error) {
	alive, states := map[string]*redis.IntCmd{}, map[string]*redis.StringCmd{}
	batch := q.redis.TxPipeline()
	for _, host := range r.due() {
		if _, done := r.done[host]; !done {
			alive[host] = batch.Exists(ctx, aliveKey(host))
			states[host] = batch.HGet(ctx, taskKey(r.On.queue(host), r.Key), "state")
		}
	}
	if len(alive) == 0 {
		return nil, nil, nil
	}
	// A task may yet come, from the submitter or from the first host.
	sending := batch.Exists(ctx, sendingKey(r.Key))
	first := batch.HGet(ctx, taskKey(r.On.queue(r.Hosts[0]), r.Key), "state")
	if _, err := batch.Exec(ctx); err != nil && !isNil(err) {
		return nil, nil, err
	}
	up, carried = map[string]bool{}, map[string]bool{}
	for host, state := range states {
		up[host] = alive[host].Val() == 1
		carried[host] = sending.Val() == 1 || deliverable(first) || deliverable(state)
	}
	return up, carried, nil
}

func deliverable(state *redis.StringCmd) bool {
	return state.Val() != "" && state.Val() != asynq.TaskStateArchived.String()
}

// due returns the hosts whose turn has come.
func (r record) due() []string {
	switch {
	case r.On.anyOne():
		return []string{r.taker()}
	case passed(r.done[r.Hosts[0]]):
		return r.Hosts
	}
	return r.Hosts[:1]
}

// taker returns the host that finished an any:POOL job, else the last to start it, else "".
func (r record) taker() string {
	reports := r.done
	if len(reports) == 0 {
		reports = r.busy
	}
	var latest string
	for host, job := range reports {
		if latest == "" || job.Attempt > reports[latest].Attempt {
			latest = host
		}
	}
	return latest
}

// passed reports whether the first host's job lets the others follow.
func passed(job jobs.Job) bool { return job.Status == jobs.Completed }
