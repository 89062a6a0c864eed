package main

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// A tally reads how many hits some keys hold together.
type tally func(ctx context.Context, client *redis.Client, keys []string) (int64, error)

// plainCounts is the tally of keys that INCR made. They come in tens of millions, so it asks for many at once.
func plainCounts(ctx context.Context, client *redis.Client, keys []string) (sum int64, err error) {
	values, err := client.MGet(ctx, keys...).Result()
	for i, value := range values {
		text, _ := value.(string)
		hits, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return 0, fmt.Errorf("%s holds %v, want a count", keys[i], value)
		}
		sum += hits
	}
	return sum, err
}

// eachKey is the tally that sends a query for each key, and reads the hits from its reply.
func eachKey(query command, read func(reply *redis.Cmd) (int64, error)) tally {
	return func(ctx context.Context, client *redis.Client, keys []string) (sum int64, err error) {
		pipe := client.Pipeline()
		replies := make([]*redis.Cmd, len(keys))
		for i, key := range keys {
			replies[i] = pipe.Do(ctx, query.on(key)...)
		}
		if _, err := pipe.Exec(ctx); err != nil {
			return 0, err
		}
		for _, reply := range replies {
			hits, err := read(reply)
			if err != nil {
				return 0, err
			}
			sum += hits
		}
		return sum, nil
	}
}

var holdsABC = eachKey(cmd("GET KEY"), func(reply *redis.Cmd) (int64, error) {
	if reply.Val() != "abc" {
		return 0, fmt.Errorf("%v: want abc", reply)
	}
	return 1, nil
})

func number(query string) tally { return eachKey(cmd("%s", query), (*redis.Cmd).Int64) }

// quotaUsed reads RATE.PEEK, whose remainder allows for the hit that it asks about.
func quotaUsed(reply *redis.Cmd) (int64, error) {
	verdict, err := reply.Int64Slice()
	if err != nil || len(verdict) != 6 {
		return 0, fmt.Errorf("%v: want six integers", reply)
	}
	return quota - 1 - verdict[2], nil
}

// intervalsAhead reads the TTL of a GCRA key, which each hit extends by one interval.
func intervalsAhead(reply *redis.Cmd) (int64, error) {
	ttl, err := reply.Int64()
	return int64(math.Ceil(float64(ttl-1) * quota / quotaPeriod)), err
}
