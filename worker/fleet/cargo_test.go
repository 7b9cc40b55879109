package fleet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

func noise(seed byte, size int64) io.Reader {
	return io.LimitReader(rand.NewChaCha8([32]byte{seed}), size)
}

func (f *fixture) stow(seed byte, size int64) (Cargo, error) {
	return f.Stow(f.ctx, func(w io.Writer) error {
		_, err := io.Copy(w, noise(seed, size))
		return err
	})
}

func TestCargoArrivesWholeOrNotAtAll(t *testing.T) {
	f := setUp(t)
	const size = 2*chunkBytes + 5
	path, second := filepath.Join(f.dir, "fetched"), fmt.Sprint(chunkBytes)
	sent, _ := io.ReadAll(noise(1, size))
	for what, test := range map[string]struct {
		command []any
		want    error
	}{
		"other bytes":     {[]any{"HSET", second, make([]byte, chunkBytes)}, ErrCargoAltered},
		"a short chunk":   {[]any{"HSET", second, ""}, ErrCargoAltered},
		"a missing chunk": {[]any{"HDEL", second}, ErrCargoGone},
		"expired":         {[]any{"PEXPIRE", 0}, ErrCargoGone},
	} {
		cargo, err := f.stow(1, size) // which mends the last one's damage
		f.check(err)
		f.check(f.Fetch(f.ctx, cargo, path))
		fetched, _ := os.ReadFile(path)
		equal(t, "the same bytes", bytes.Equal(fetched, sent), true)
		left := f.redis.TTL(f.ctx, cargoKey(cargo.id())).Val()
		equal(t, "it expires", left > cargoLifetime/2 && left < cargoLifetime*3/2, true)

		f.check(f.redis.Do(f.ctx, append([]any{test.command[0], cargoKey(cargo.id())}, test.command[1:]...)...).Err())
		equal(t, what, f.Fetch(f.ctx, cargo, path), test.want)
	}
}

func TestCargoPastTheLimitStaysBehind(t *testing.T) {
	f := setUp(t)
	_, err := f.Stow(f.ctx, func(w io.Writer) error {
		_, err := w.Write(make([]byte, maxCargoBytes+1))
		return err
	})
	equal(t, "the error", fmt.Sprint(err), "it takes more than the 64 MiB that the queue has room for")
	equal(t, "keys", f.redis.DBSize(f.ctx).Val(), 0)
}

func TestOldCargoMakesWayAndHalfOfRedisStaysFree(t *testing.T) {
	const limit = 24 << 20
	f := setUp(t, "--maxmemory", fmt.Sprint(limit))
	var all []Cargo
	for seed := range byte(10) {
		cargo, err := f.stow(seed, 3<<20)
		f.check(err)
		all = append(all, cargo)
		used, _ := strconv.Atoi(f.redis.InfoMap(f.ctx, "memory").Item("Memory", "used_memory"))
		if used > limit/2+1<<20 {
			t.Fatalf("Redis uses %d bytes after %d", used, len(all))
		}
	}
	path := filepath.Join(f.dir, "fetched")
	f.check(errors.Join(f.Fetch(f.ctx, all[9], path), f.Fetch(f.ctx, all[8], path)))
	equal(t, "the oldest", f.Fetch(f.ctx, all[0], path), ErrCargoGone)
	_, err := f.stow(10, limit/2)
	equal(t, "one that would fill it is refused", err != nil, true)
}
