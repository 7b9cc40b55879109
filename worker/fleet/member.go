package fleet

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/filelock"
	"github.com/mcpprep/mcpprep/internal/base/wait"
)

const (
	heartbeat = 2 * time.Second
	// A host counts as down after this long without a heartbeat.
	silenceLimit = 15 * time.Second
	regroupTime  = heartbeat + time.Second
)

// holdName renews a worker's hold on its name, takes a free one, or, for a time of 0, lets go.
var holdName = sync.OnceValue(func() *redis.Script {
	return redis.NewScript(`
local alive, hosts, regrouping = unpack(KEYS)
local name, host, token, previous, millis, regroup = unpack(ARGV)
local holder = redis.call("GET", alive)
if holder and holder ~= previous and holder ~= token then return 0 end
if millis == "0" then redis.call("DEL", alive) else redis.call("SET", alive, token, "PX", millis) end
if redis.call("HSET", hosts, name, host) == 1 and previous == token then
	redis.call("SET", regrouping, 1, "PX", regroup)
end
return 1`)
})

// join takes the host's name. The name's lock file holds the token of the last worker in this
// home; whoever gets the lock knows that one is dead, and needn't wait for its hold to run out.
func (s *server) join(ctx context.Context) (*os.File, error) {
	lock, err := filelock.Try(filepath.Join(s.queue.config.Home, "locks", "hosts", s.Name+".lock"), filelock.Exclusive)
	if errors.Is(err, filelock.ErrHeld) {
		return nil, s.nameTaken()
	}
	if err != nil {
		return nil, err
	}
	s.token = rand.Text()
	previous, err := io.ReadAll(lock)
	if err == nil {
		err = s.hold(ctx, string(previous), silenceLimit)
	}
	if err == nil {
		_, err = lock.WriteAt([]byte(s.token), 0)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

func (s *server) hold(ctx context.Context, previous string, duration time.Duration) error {
	document, err := json.Marshal(s.describe())
	if err != nil {
		return err
	}
	held, err := holdName().Run(ctx, s.queue.redis, []string{aliveKey(s.Name), hostsKey, regroupingKey},
		s.Name, document, s.token, previous, duration.Milliseconds(), regroupTime.Milliseconds()).Bool()
	if err == nil && !held {
		return s.nameTaken()
	}
	return s.queue.explain(ctx, err)
}

func (s *server) describe() Host {
	return Host{
		Name: s.Name, Pools: append([]string{}, s.Pools...), Version: s.Version, Concurrency: s.Concurrency,
		Running: int(s.running.Load()), LastSeen: time.Now().UTC().Truncate(time.Millisecond),
	}
}

func (s *server) nameTaken() error {
	return fault.New(fault.Conflict, "host-taken", "a worker named %q is already up", s.Name).
		WithHint("Choose another --name. The name of a worker that has died is free after %s.", silenceLimit)
}

// keepInTouch renews the hold until ctx ends, or until another worker has the name.
func (s *server) keepInTouch(ctx context.Context) error {
	reachable := true
	for wait.For(ctx, heartbeat) {
		switch err := s.hold(ctx, s.token, silenceLimit); {
		case fault.Is(err, fault.Conflict):
			return err
		case err != nil && reachable && ctx.Err() == nil:
			reachable = false
			s.Log.Warn("lost the queue; jobs in hand go on", "error", err)
		case err == nil && !reachable:
			reachable = true
			s.Log.Info("the queue is back")
		}
	}
	return nil
}

func (s *server) warnOfRisks(ctx context.Context) {
	const shortSecret = 16
	if info, err := s.queue.redis.Info(ctx, "persistence").Result(); err == nil && !strings.Contains(info, "aof_enabled:1") {
		s.Log.Warn("Redis has no append-only persistence, so a restart can lose jobs; set appendonly yes")
	}
	if len(s.queue.config.Secret) < shortSecret {
		s.Log.Warn("MCPPREP_QUEUE_SECRET is short enough to guess; make one with: openssl rand -hex 32")
	}
}
