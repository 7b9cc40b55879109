package fleet

import (
	"context"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/process"
	"github.com/mcpprep/mcpprep/internal/base/wait"
)

const (
	connectTimeout = 3 * time.Second
	// lifetime is how long a job waits for a host that is down, and how long such a host stays in its pools.
	lifetime = 24 * time.Hour
	// recordLifetime is how long Redis keeps a job's record. Hosts keep their own for ever.
	recordLifetime = 90 * 24 * time.Hour
)

// What mcpprep keeps in Redis, beside asynq's own keys.
const (
	hostsKey      = "mcpprep:hosts"      // hash: name → Host
	regroupingKey = "mcpprep:regrouping" // exists while hosts register again, after Redis lost them
	jobsKey       = "mcpprep:jobs"       // sorted set: keys in order of submission, scored by its time
	spentKey      = "mcpprep:spent"      // hash: key → spent
	cargoIndexKey = "mcpprep:cargoes"    // sorted set: the ids of Cargo, scored by its expiry
)

func aliveKey(host string) string  { return "mcpprep:alive:" + host }  // expires unless its worker renews it
func recordKey(key string) string  { return "mcpprep:job:" + key }     // hash: see record
func sendingKey(key string) string { return "mcpprep:sending:" + key } // exists from a record's creation until its task's
func logKey(key string) string     { return "mcpprep:log:" + key }     // stream: pieces of the hosts' logs
func cargoKey(id string) string    { return "mcpprep:cargo:" + id }    // hash: offset → chunk

// Config names a queue.
type Config struct {
	// URL is redis://, rediss:// or unix://, with a password if it needs one.
	URL string
	// Secret signs and verifies requests. Reading needs none.
	Secret string
	// Home keeps a receipt for each job submitted from here.
	Home string
}

// Queue is a connection to a fleet. It is safe for concurrent use.
type Queue struct {
	config Config
	redis  *redis.Client
	// address is the URL without its credentials.
	address string
}

// Connect reaches the queue, or says quickly why it can't.
func Connect(ctx context.Context, config Config) (*Queue, error) {
	// Parsers quote what they refuse, so their errors would show the password.
	options, err := redis.ParseURL(config.URL)
	parsed, _ := url.Parse(config.URL)
	if err != nil || strings.Contains(parsed.EscapedPath()+parsed.RawQuery+parsed.Fragment, "@") {
		return nil, fault.New(fault.Invalid, "bad-queue", "the queue's address is not a Redis URL").
			WithHint("Write redis://[:PASSWORD@]HOST[:PORT][/DB], or rediss:// for TLS. Percent-encode / ? # and %% in a password.")
	}
	process.Withhold(config.Secret)
	if options.Password != "" {
		process.Withhold(config.URL, options.Password)
	}
	options.ContextTimeoutEnabled, options.DisableIdentity = true, true
	address := url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}
	if parsed.Query().Has("db") {
		address.RawQuery = "db=" + strconv.Itoa(options.DB)
	}
	queue := &Queue{config: config, redis: redis.NewClient(options), address: address.String()}

	limited, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if err := queue.redis.Ping(limited).Err(); err != nil {
		_ = queue.Close()
		return nil, queue.explain(ctx, err)
	}
	return queue, nil
}

// Close drops the connection.
func (q *Queue) Close() error { return q.redis.Close() }

// explain turns Redis's errors into ones that say what to do.
func (q *Queue) explain(ctx context.Context, err error) error {
	if _, explained := errors.AsType[*fault.Error](err); err == nil || explained {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if redis.HasErrorPrefix(err, "WRONGPASS") || redis.HasErrorPrefix(err, "NOAUTH") || redis.HasErrorPrefix(err, "AUTH") {
		return fault.New(fault.Failed, "queue-denied", "the queue at %s refused the password, or wants one", q.address).
			WithHint("Set MCPPREP_QUEUE to redis://[USER]:PASSWORD@HOST:PORT.")
	}
	if _, replied := errors.AsType[redis.Error](err); replied && !redis.HasErrorPrefix(err, "LOADING") {
		return fault.New(fault.Failed, "queue-error", "the queue at %s answered: %s", q.address, err.Error()).
			WithHint("It must be a writable Redis 6.2 or later, or Valkey, and not a cluster.")
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		err = failure.Err
	}
	return fault.New(fault.Failed, "queue-unreachable", "can't reach the queue at %s: %s", q.address, err.Error()).WithRetry().
		WithHint("Check that Redis runs there. For TLS write rediss://, and name a private CA with SSL_CERT_FILE.")
}

// persist repeats a write through an outage of Redis, for as long as ctx lasts.
func (q *Queue) persist(ctx context.Context, write func() error) error {
	for {
		if err := q.explain(ctx, write()); !unreachable(err) || !wait.For(ctx, reportInterval) {
			return err
		}
	}
}

func (q *Queue) needSecret() error {
	if q.config.Secret == "" {
		return fault.New(fault.Invalid, "missing-queue-secret", "MCPPREP_QUEUE_SECRET is not set").
			WithHint("Give every worker and submitter the same one; make it with: openssl rand -hex 32")
	}
	return nil
}
