package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/mcpprep/mcpprep/jobs"
)

// Redis keeps the last 10 MiB or so of a job's log; each host keeps its own whole.
const (
	pieceHead, pieceTail = 4 << 10, 12 << 10
	maxPieces            = 640
	logLifetime          = 14 * 24 * time.Hour
)

// report is what a host tells the queue about its part in a job.
type report struct {
	host string
	job  jobs.Job
	// signature, if set, keeps the report from a different request that has the key since Redis lost this one.
	signature string
	log       string
	// opening asks whether to start; final can't be changed afterwards; asking doesn't store the job.
	opening, final, asking bool
	// committing keeps an any:POOL job with this host, until it reports otherwise or is forgotten.
	committing bool
	// claim is this host's attempt at an any:POOL job, which belongs to whoever made the latest. It is 0 for other jobs.
	claim int
}

// answer is the queue's reply to a report.
type answer string

const (
	goOn        answer = "go"
	isCancelled answer = "cancelled"
	isDone      answer = "done"      // this host has made its final report before
	isTaken     answer = "taken"     // another member of the pool has the job
	isOvertaken answer = "overtaken" // this host has started a later job for the same name
	isLost      answer = "lost"
)

var storeReport = sync.OnceValue(func() *redis.Script {
	return redis.NewScript(`
local record, log, hosts = unpack(KEYS)
local host, job, signature, text, opening, final, pieces, seconds, claim, asking, committing = unpack(ARGV)
local standing, cancelled, done, overtaken, after, busy, holder =
	unpack(redis.call("HMGET", record, "signature", "cancelled", "done:" .. host, "overtaken:" .. host, "after:" .. host, "busy:" .. host, "committing"))
if not standing or (signature ~= "" and signature ~= standing) then return "lost" end
if cancelled and opening == "1" then
	redis.call("HDEL", record, "busy:" .. host)
	return "cancelled"
end
if done then return "done" end
if claim ~= "0" then
	if holder and holder ~= host and redis.call("HEXISTS", hosts, holder) == 1 then return "taken" end
	for _, field in ipairs(redis.call("HKEYS", record)) do
		local state, other = string.match(field, "^(%a+):(.*)")
		-- What a host has finished stands, unless another finished first.
		local rival = state == "busy" and other ~= host and final ~= "1"
		if state == "done" or (rival and cjson.decode(redis.call("HGET", record, field)).attempt >= tonumber(claim)) then
			return "taken"
		end
	end
	if committing == "1" then
		redis.call("HSET", record, "committing", host)
	elseif holder then
		redis.call("HDEL", record, "committing")
	end
end
if asking == "1" then return cancelled and "cancelled" or "go" end
if after then redis.call("HDEL", record, "after:" .. host) end
if text ~= "" then
	redis.call("XADD", log, "MAXLEN", pieces, "*", "text", text)
	redis.call("EXPIRE", log, seconds)
end
if final == "1" then
	redis.call("HSET", record, "done:" .. host, job)
	redis.call("HDEL", record, "busy:" .. host)
	redis.call("HINCRBY", record, "endings", 1)
elseif busy ~= job then
	redis.call("HSET", record, "busy:" .. host, job)
end
return cancelled and "cancelled" or (overtaken and opening == "1" and "overtaken") or "go"`)
})

func (q *Queue) report(ctx context.Context, r report) (answer, error) {
	document, err := json.Marshal(r.job)
	if err != nil {
		return "", err
	}
	reply, err := storeReport().Run(ctx, q.redis, []string{recordKey(r.job.ID), logKey(r.job.ID), hostsKey},
		r.host, document, r.signature, r.log, r.opening, r.final, maxPieces, int(logLifetime.Seconds()), r.claim, r.asking, r.committing).Text()
	return answer(reply), err
}

// excerpt keeps the head and tail of what is written to it.
type excerpt struct {
	head, tail []byte
	omitted    int
}

func (e *excerpt) Write(data []byte) (int, error) {
	room := min(len(data), pieceHead-len(e.head))
	e.head, e.tail = append(e.head, data[:room]...), append(e.tail, data[room:]...)
	if extra := len(e.tail) - pieceTail; extra > 0 {
		e.tail, e.omitted = e.tail[:copy(e.tail, e.tail[extra:])], e.omitted+extra
	}
	return len(data), nil
}

// piece returns the excerpt with the host's name before each line.
func (e *excerpt) piece(host string) string {
	text := bytes.Clone(e.head)
	if e.omitted > 0 {
		text = fmt.Appendf(text, "\n[%d more bytes are in the host's own log]\n", e.omitted)
	}
	var piece strings.Builder
	for line := range bytes.Lines(append(text, e.tail...)) {
		fmt.Fprintf(&piece, "%s: %s\n", host, bytes.TrimSuffix(line, []byte("\n")))
	}
	return piece.String()
}
