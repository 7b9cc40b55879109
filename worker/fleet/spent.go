package fleet

import (
	"context"
	"strings"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/jobs"
)

// spent is what stays of a job once its record is dropped, so that its key doesn't run again.
type spent struct {
	// signature is the end of the request's.
	signature string
	// host finished the job, if just one did.
	host string
}

// dropRecord is Lua for createRecord.
const dropRecord = `
local function drop(record, key, spent)
	local signature, hosts = redis.call("HGET", record, "signature"), {}
	for _, field in ipairs(redis.call("HKEYS", record)) do
		hosts[#hosts + 1] = string.match(field, "^done:(.*)")
	end
	if signature then redis.call("HSET", spent, key, string.sub(signature, -16) .. " " .. (#hosts == 1 and hosts[1] or "")) end
	redis.call("DEL", record)
end`

func (q *Queue) spent(ctx context.Context, key string) (was spent, found bool, err error) {
	note, err := q.redis.HGet(ctx, spentKey, key).Result()
	if isNil(err) {
		return was, false, nil
	}
	was.signature, was.host, _ = strings.Cut(note, " ")
	return was, err == nil, err
}

// again sends an order whose key has been used only to hosts whose ledgers will answer it.
// The order starts as its receipt has it, if there is one.
func (q *Queue) again(ctx context.Context, placed *order, signature string) error {
	was, found, err := q.spent(ctx, placed.Key)
	switch old := !placed.CreatedAt.IsZero() && time.Since(placed.CreatedAt) > recordLifetime; {
	case err != nil, !found && !old:
		return err
	case !strings.HasSuffix(signature, was.signature):
		return jobs.KeyConflict(placed.Key)
	case was.host != "":
		placed.On, placed.Hosts = target(was.host), nil
	case placed.On.anyOne() || len(placed.Hosts) == 0 || found && len(placed.Hosts) == 1:
		return recordRemoved(placed.Key)
	}
	return nil
}

func recordRemoved(key string) *fault.Error {
	return fault.New(fault.NotFound, "record-removed", "job %q is over %.0f days old, so the queue no longer has its record", key, recordLifetime.Hours()/24).
		WithHint("Each host still has its own part. Run there: %s\nTo do the work again, use a new key.", jobs.Recovery(key))
}
