package rate

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"seep/limiter"
	"seep/test/seeptest"
)

// verdict is the six integers of a reply.
type verdict struct{ allowed, limit, remaining, retry, reset, rule int64 }

// client asks a server about the key "k".
type client struct {
	*redis.Client
	t      *testing.T
	server *seeptest.Server
	now    int64 // Unix nanoseconds
}

func start(t *testing.T) *client {
	s := seeptest.Start(t, "--appendonly", "no", "--save", "")
	return &client{Client: s.Client(3), t: t, server: s, now: seeptest.Epoch.UnixNano()}
}

func (c *client) advance(d time.Duration) {
	c.server.Advance(d)
	c.now += int64(d)
}

func words(key string, r limiter.Rule) []any {
	ms := r.Period.Milliseconds()
	args := []any{key, r.Limit, fmt.Sprintf("%d.%03d", ms/1000, ms%1000), "ALGO", r.Algorithm.String(), "COST", r.Cost}
	if r.Algorithm == limiter.GCRA {
		args = append(args, "BURST", r.Burst)
	}
	return args
}

func (c *client) ask(command string, r limiter.Rule) verdict {
	c.t.Helper()
	n, err := c.Do(c.t.Context(), append([]any{"RATE." + command}, words("k", r)...)...).Int64Slice()
	if err != nil || len(n) != 6 {
		c.t.Fatalf("RATE.%s %v: %v, %v", command, words("k", r), n, err)
	}
	return verdict{n[0], n[1], n[2], n[3], n[4], n[5]}
}

func forEachAlgorithm(t *testing.T, test func(*testing.T, limiter.Algorithm)) {
	for a := range limiter.Algorithms {
		t.Run(strings.ToUpper(a.String()), func(t *testing.T) { test(t, a) })
	}
}

func millis(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

// grain is how early a LEAKY hit may leak.
func grain(period time.Duration) time.Duration {
	return min(max((period/1000).Truncate(time.Millisecond), time.Millisecond), time.Second)
}
