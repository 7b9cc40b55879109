package main

import (
	"context"
	"strconv"

	"github.com/redis/go-redis/v9"
	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["trees"] = controlTrees }

// trees count N checks how many trees wait in the script's Redis. The others act on the newest: trees expire,
// trees flip changes one bit, and trees swap puts the one before it in its place, which is a sound pack too.
func controlTrees(ts *testscript.TestScript, _ bool, args []string) {
	const prefix = "mcpprep:cargo:"
	ctx, client := context.Background(), redis.NewClient(&redis.Options{Addr: ts.Getenv("REDIS")})
	defer client.Close()
	ids, err := client.ZRevRange(ctx, "mcpprep:cargoes", 0, -1).Result()
	ts.Check(err)
	switch args[0] {
	case "count":
		if got := strconv.Itoa(len(ids)); got != args[1] {
			ts.Fatalf("%s trees, want %s", got, args[1])
		}
	case "expire":
		ts.Check(client.Do(ctx, "PEXPIRE", prefix+ids[0], 0).Err())
	case "flip":
		chunk, err := client.HGet(ctx, prefix+ids[0], "0").Bytes()
		ts.Check(err)
		chunk[len(chunk)/2] ^= 1
		ts.Check(client.HSet(ctx, prefix+ids[0], "0", chunk).Err())
	case "swap":
		ts.Check(client.Rename(ctx, prefix+ids[1], prefix+ids[0]).Err())
	default:
		ts.Fatalf("unknown: trees %s", args[0])
	}
}
