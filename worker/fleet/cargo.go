package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/redis/go-redis/v9"

	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/scratch"
)

const (
	maxCargoBytes = 64 << 20
	// cargoBudget bounds all cargo together. The oldest makes way.
	cargoBudget   = 256 << 20
	cargoLifetime = time.Hour
	// A chunk bounds what Redis buffers for each reader. With its header, it just fills one of the allocator's sizes.
	chunkBytes = 128<<10 - 64
)

// Why cargo doesn't arrive.
var (
	ErrCargoGone    = errors.New("the queue no longer has it")
	ErrCargoAltered = errors.New("it has been altered in the queue")
)

// Cargo names a file that waits in Redis for other hosts. In a signed message, it vouches for the content.
type Cargo struct {
	Digest string `json:"digest"`
	Size   int64  `json:"size"`
}

// id begins with the size, so that the index alone tells what all cargo takes.
func (c Cargo) id() string { return fmt.Sprint(c.Size, ":", digest.Hex(c.Digest)) }

// Stow puts what write writes into Redis, for a while. A write past the room that there is fails.
func (q *Queue) Stow(ctx context.Context, write func(io.Writer) error) (cargo Cargo, err error) {
	var budget int64
	if err := q.persist(ctx, func() (err error) { budget, err = q.budget(ctx); return err }); err != nil {
		return cargo, err
	}
	if budget <= 0 {
		return cargo, errors.New("the queue's Redis has used half of its maxmemory")
	}
	dir, err := scratch.New("cargo")
	if err != nil {
		return cargo, err
	}
	defer dir.Remove()
	file, err := os.Create(filepath.Join(dir.Path, "file"))
	if err != nil {
		return cargo, err
	}
	defer file.Close()
	if err := write(&bounded{file: file, limit: min(budget, maxCargoBytes)}); err != nil {
		return cargo, err
	}
	if cargo.Digest, cargo.Size, err = digest.File(file.Name()); err != nil {
		return cargo, err
	}
	return cargo, q.persist(ctx, func() error { return q.upload(ctx, cargo, file, budget) })
}

// budget leaves half of a limited Redis to jobs, since a full one stops the fleet.
func (q *Queue) budget(ctx context.Context) (int64, error) {
	ids, err := q.redis.ZRangeByScore(ctx, cargoIndexKey, &redis.ZRangeBy{Min: fmt.Sprint(time.Now().Unix()), Max: "+inf"}).Result()
	memory := q.redis.InfoMap(ctx, "memory") // a Redis that won't tell counts as having no limit
	limit, _ := strconv.ParseInt(memory.Item("Memory", "maxmemory"), 10, 64)
	if limit == 0 {
		return cargoBudget, err
	}
	others, _ := strconv.ParseInt(memory.Item("Memory", "used_memory"), 10, 64)
	for _, id := range ids {
		digits, _, _ := strings.Cut(id, ":")
		size, _ := strconv.ParseInt(digits, 10, 64)
		others -= size
	}
	return min(cargoBudget, limit/2-max(0, others)), err
}

// reserveRoom enters cargo in the index, and removes what has expired or no longer fits beside it.
var reserveRoom = sync.OnceValue(func() *redis.Script {
	return redis.NewScript(`
local index = KEYS[1]
local id, prefix, budget, seconds = unpack(ARGV)
local time = redis.call("TIME")
local now, total = time[1] + time[2] / 1e6, tonumber(string.match(id, "^%d+"))
local standing = redis.call("ZREVRANGE", index, 0, -1, "WITHSCORES")
for i = 1, #standing, 2 do
	if standing[i] ~= id then
		total = total + (tonumber(string.match(standing[i], "^%d+")) or 0)
		if total > tonumber(budget) or tonumber(standing[i + 1]) < now then
			redis.call("DEL", prefix .. standing[i])
			redis.call("ZREM", index, standing[i])
		end
	end
end
return redis.call("ZADD", index, string.format("%.6f", now + seconds), id)`)
})

// storeChunk stores nothing that the index doesn't count, and nothing without an expiry.
var storeChunk = sync.OnceValue(func() *redis.Script {
	return redis.NewScript(`
local index, chunks = unpack(KEYS)
local expires = redis.call("ZSCORE", index, ARGV[1])
if not expires then return 0 end
redis.call("HSET", chunks, ARGV[2], ARGV[3])
return redis.call("EXPIREAT", chunks, string.format("%.0f", expires))`)
})

func (q *Queue) upload(ctx context.Context, cargo Cargo, content io.ReaderAt, budget int64) error {
	err := reserveRoom().Run(ctx, q.redis, []string{cargoIndexKey}, cargo.id(), cargoKey(""), budget, int(cargoLifetime.Seconds())).Err()
	buffer := make([]byte, chunkBytes)
	for offset := int64(0); offset < cargo.Size && err == nil; offset += chunkBytes {
		chunk := buffer[:min(chunkBytes, cargo.Size-offset)]
		if _, err = content.ReadAt(chunk, offset); err == nil {
			err = storeChunk().Run(ctx, q.redis, []string{cargoIndexKey, cargoKey(cargo.id())}, cargo.id(), offset, chunk).Err()
		}
	}
	return err
}

// Fetch writes cargo to a new file. Unless it returns nil, nothing may read that.
func (q *Queue) Fetch(ctx context.Context, cargo Cargo, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for offset := int64(0); offset < cargo.Size; {
		chunk, err := q.redis.HGet(ctx, cargoKey(cargo.id()), fmt.Sprint(offset)).Bytes()
		switch {
		case isNil(err):
			return ErrCargoGone
		case err != nil:
			return q.explain(ctx, err)
		case int64(len(chunk)) != min(chunkBytes, cargo.Size-offset):
			return ErrCargoAltered
		}
		if _, err := file.Write(chunk); err != nil {
			return err
		}
		offset += chunkBytes
	}
	sum, _, err := digest.File(path)
	if err == nil && sum != cargo.Digest {
		return ErrCargoAltered
	}
	return err
}

// bounded is a file that takes only so much.
type bounded struct {
	file           *os.File
	written, limit int64
}

func (b *bounded) Write(data []byte) (int, error) {
	if b.written += int64(len(data)); b.written > b.limit {
		return 0, fmt.Errorf("it takes more than the %s that the queue has room for", humanize.IBytes(uint64(b.limit)))
	}
	return b.file.Write(data)
}
