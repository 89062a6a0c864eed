//go:build compat

package compat

import (
	"context"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

const mcaptchaDriver = tools + "cargo/debug/mcaptcha-driver"

// mcaptchaStory is what the driver has to print. Redis cannot be the oracle here, since it lacks the module.
const mcaptchaStory = `ping: true
visit before registering: None
exists: true
registered again: false
visit: Some(10)
visit: Some(10)
visit: Some(30)
visit: Some(30)
proof accepted at difficulty: 50
proof accepted again: false
token valid: true
token valid again: false
old name exists: false
visitors under the new name: 5
exists after removal: false
visitors: 1
visitors after the duration: 0
`

func TestMCaptchaClient(t *testing.T) {
	if got := run(t, "", mcaptchaDriver, startSeep(t)); got != mcaptchaStory {
		t.Errorf("got:\n%s\nwant:\n%s", got, mcaptchaStory)
	}
}

// floodBatch sends new callers and hits on earlier ones, and returns how many were refused.
func floodBatch(ctx context.Context, c *redis.Client, batch int) (refused int64, err error) {
	const size = 500
	pipe := c.Pipeline()
	for n := batch * size; n < (batch+1)*size; n++ {
		pipe.Do(ctx, "RATE.TAKE", "flood:"+strconv.Itoa(n), 1_000_000, 600)
		pipe.Do(ctx, "RATE.TAKE", "flood:"+strconv.Itoa(n%50_000), 1_000_000, 600)
	}
	replies, _ := pipe.Exec(ctx) // each has its own error
	for _, reply := range replies {
		if redis.IsOOMError(reply.Err()) {
			refused++
		} else if reply.Err() != nil {
			return refused, reply.Err()
		}
	}
	return refused, nil
}

func TestMCaptchaClientDuringAFlood(t *testing.T) {
	addr := startSeep(t, "--maxmemory", "8mb")
	c := redis.NewClient(&redis.Options{Addr: addr, MaxRetries: -1, ReadTimeout: time.Minute})
	t.Cleanup(func() { _ = c.Close() })
	ctx, stop := context.WithTimeout(t.Context(), 4*time.Minute)
	defer stop()

	var refused atomic.Int64
	flood, ctx := errgroup.WithContext(ctx)
	flood.Go(func() error {
		for batch := 0; ctx.Err() == nil; batch++ {
			n, err := floodBatch(context.WithoutCancel(ctx), c, batch)
			if err != nil {
				return err
			}
			refused.Add(n)
		}
		return nil
	})
	// Well after the first refusal, the callers who came again have also taken what room there was for them.
	for refused.Load() < 500_000 {
		if ctx.Err() != nil {
			t.Fatalf("the flood ended after %d refusals: %v", refused.Load(), flood.Wait())
		}
		time.Sleep(10 * time.Millisecond)
	}

	before := refused.Load()
	if got := run(t, "", mcaptchaDriver, addr); got != mcaptchaStory {
		t.Errorf("got:\n%s\nwant:\n%s", got, mcaptchaStory)
	}
	stop()
	if err := flood.Wait(); err != nil || refused.Load() == before {
		t.Errorf("the flood had %d refusals while the client ran, and ended with %v", refused.Load()-before, err)
	}
}
