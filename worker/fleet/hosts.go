package fleet

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/wait"
)

// Host is a member of the fleet, as its worker last described itself.
type Host struct {
	Name    string   `json:"name"`
	Pools   []string `json:"pools"`
	Version string   `json:"version"`
	// Up is true while its worker keeps in touch.
	Up bool `json:"up"`
	// Running is how many jobs it has in hand, of at most Concurrency.
	Running     int `json:"running"`
	Concurrency int `json:"concurrency"`
	// Waiting is how many tasks are queued for this host alone.
	Waiting  int       `json:"waiting"`
	LastSeen time.Time `json:"last_seen"`
}

// Hosts returns the members by name.
func (q *Queue) Hosts(ctx context.Context) ([]Host, error) {
	documents, err := q.redis.HVals(ctx, hostsKey).Result()
	if err != nil {
		return nil, q.explain(ctx, err)
	}
	hosts, err := q.describe(ctx, documents)
	return hosts, q.explain(ctx, err)
}

// describe adds to hosts' own words whether they are up and what waits for them.
func (q *Queue) describe(ctx context.Context, documents []string) ([]Host, error) {
	hosts := []Host{}
	var alive, waiting, sentBack []*redis.IntCmd
	batch := q.redis.Pipeline()
	for _, document := range documents {
		var host Host
		if json.Unmarshal([]byte(document), &host) == nil && checkName("host", host.Name) == nil {
			hosts = append(hosts, host)
			alive = append(alive, batch.Exists(ctx, aliveKey(host.Name)))
			waiting = append(waiting, batch.LLen(ctx, pendingKey(hostQueue(host.Name))))
			sentBack = append(sentBack, batch.ZCard(ctx, retryKey(hostQueue(host.Name))))
		}
	}
	if _, err := batch.Exec(ctx); err != nil {
		return nil, err
	}
	for i := range hosts {
		hosts[i].Waiting = int(waiting[i].Val() + sentBack[i].Val())
		if hosts[i].Up = alive[i].Val() == 1; !hosts[i].Up {
			hosts[i].Running = 0
		}
	}
	slices.SortFunc(hosts, func(a, b Host) int { return strings.Compare(a.Name, b.Name) })
	return hosts, nil
}

// Forget takes a host that is down out of the fleet. Jobs that wait for it, or for a pool that it leaves empty, fail there.
func (q *Queue) Forget(ctx context.Context, name string) error {
	host, err := q.host(ctx, name)
	if err != nil {
		return q.explain(ctx, err)
	}
	if host.Up {
		return fault.New(fault.Conflict, "host-up", "%s is up", name).WithHint("Stop its worker first.")
	}
	hosts, err := q.Hosts(ctx)
	if err != nil {
		return err
	}
	queues := []string{hostQueue(name)}
	for _, pool := range host.Pools {
		if !slices.ContainsFunc(hosts, func(other Host) bool { return other.Name != name && slices.Contains(other.Pools, pool) }) {
			queues = append(queues, poolQueue(pool))
		}
	}
	for _, queue := range queues {
		if err := q.abandonTasks(ctx, queue, name); err != nil {
			return q.explain(ctx, err)
		}
	}
	return q.explain(ctx, q.redis.HDel(ctx, hostsKey, name).Err())
}

func (q *Queue) host(ctx context.Context, name string) (Host, error) {
	document, err := q.redis.HGet(ctx, hostsKey, name).Result()
	if err != nil && !isNil(err) {
		return Host{}, err
	}
	found, err := q.describe(ctx, []string{document})
	if err != nil {
		return Host{}, err
	}
	if len(found) == 0 {
		return Host{}, q.unknownHost(name)
	}
	return found[0], nil
}

func (q *Queue) unknownHost(name string) *fault.Error {
	return fault.New(fault.NotFound, "unknown-host", "no worker named %q has joined the queue at %s", name, q.address).
		WithHint("See who has with: mcpprep hosts")
}

// choose returns the hosts that a job on target goes to, the first one first.
// For any:POOL that is no host in particular.
func (q *Queue) choose(ctx context.Context, on target) ([]string, error) {
	pool, isPool := on.pool()
	if !isPool {
		if joined, err := q.redis.HExists(ctx, hostsKey, string(on)).Result(); joined || err != nil {
			return []string{string(on)}, err
		}
		if q.hasPool(ctx, string(on)) {
			return nil, q.unknownHost(string(on)).WithHint("That is a pool: give --on all:%s for each member, or --on any:%s for one.", on, on)
		}
		return nil, q.unknownHost(string(on))
	}
	// A pool that is still filling up again would get only part of a rollout.
	if remaining := q.redis.PTTL(ctx, regroupingKey).Val(); remaining > 0 {
		wait.For(ctx, min(remaining, regroupTime))
	}
	hosts, err := q.Hosts(ctx)
	if err != nil {
		return nil, err
	}
	var up, down []string
	for _, host := range hosts {
		switch {
		case !on.includes(host):
		case host.Up:
			up = append(up, host.Name)
		case time.Since(host.LastSeen) < lifetime:
			down = append(down, host.Name)
		}
	}
	if len(up)+len(down) == 0 {
		return nil, fault.New(fault.NotFound, "empty-pool", "the pool %q has no members", pool).
			WithHint("See the pools with: mcpprep hosts. A worker joins one with --pool %s.", pool)
	}
	if on.anyOne() {
		return []string{""}, nil
	}
	return append(up, down...), nil
}

func (q *Queue) hasPool(ctx context.Context, pool string) bool {
	hosts, _ := q.Hosts(ctx)
	return slices.ContainsFunc(hosts, func(host Host) bool { return slices.Contains(host.Pools, pool) })
}

const maxNameLength = 64

// target says where a job runs: HOST, any:POOL or all:POOL.
type target string

func (t target) check() error {
	if pool, isPool := t.pool(); isPool {
		return checkName("pool", pool)
	}
	return checkName("host", string(t))
}

func (t target) pool() (string, bool) {
	if t.anyOne() || strings.HasPrefix(string(t), "all:") {
		return string(t[len("all:"):]), true
	}
	return "", false
}

func (t target) anyOne() bool { return strings.HasPrefix(string(t), "any:") }

func (t target) includes(host Host) bool {
	if pool, isPool := t.pool(); isPool {
		return slices.Contains(host.Pools, pool)
	}
	return string(t) == host.Name
}

// queue returns the asynq queue that takes this target's task to host.
func (t target) queue(host string) string {
	if pool, _ := t.pool(); t.anyOne() {
		return poolQueue(pool)
	}
	return hostQueue(host)
}

func hostQueue(host string) string { return "mcpprep-host:" + host }
func poolQueue(pool string) string { return "mcpprep-pool:" + pool }

func checkName(what, name string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
	if name == "" || len(name) > maxNameLength || strings.Trim(name, allowed) != "" {
		return fault.New(fault.Invalid, "bad-target", "%.80q is not a %s name", name, what).
			WithHint("A name is 1 to %d letters, digits, _, - and dots; --on takes HOST, any:POOL or all:POOL.", maxNameLength)
	}
	return nil
}
