//go:build compat

package upgrade

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"seep/test/clustertest"
)

// countOnce adds one to a counter only if it stands at ARGV[1], so it is safe to
// send again after a broken connection. It returns where the counter stands.
const countOnce = `
if (redis.call('GET', KEYS[1]) or '0') == ARGV[1] then redis.call('INCR', KEYS[1]) end
return tonumber(redis.call('GET', KEYS[1]) or '0')`

// load counts in every group without a break. Each reply has to be exactly the
// next number, so a count that is lost or doubled fails the test at once.
type load struct {
	t       *testing.T
	client  *redis.ClusterClient
	counts  map[string]*atomic.Int64 // acknowledged, by key
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func startLoad(t *testing.T, c *clustertest.Cluster) *load {
	ctx, cancel := context.WithCancel(t.Context())
	l := &load{t: t, client: c.Client(), counts: map[string]*atomic.Int64{}, cancel: cancel}
	for _, g := range c.Nodes[0].Status().Groups {
		key, count := clustertest.Tag(g)+"count", new(atomic.Int64)
		l.counts[key] = count
		l.running.Go(func() { l.count(ctx, key, count) })
	}
	t.Cleanup(l.running.Wait)
	return l
}

func (l *load) count(ctx context.Context, key string, count *atomic.Int64) {
	for inDoubt := false; inDoubt || ctx.Err() == nil; time.Sleep(time.Millisecond) {
		got, err := l.client.Eval(l.t.Context(), countOnce, []string{key}, count.Load()).Int64()
		if l.t.Context().Err() != nil {
			return
		}
		if inDoubt = err != nil && passing(err); inDoubt {
			continue
		}
		if want := count.Add(1); got != want {
			l.t.Errorf("%s: got %d, %v, want %d", key, got, err, want)
			return
		}
	}
}

// passing reports whether an error is one that the stop of a node may cause.
func passing(err error) bool {
	_, isReply := errors.AsType[redis.Error](err)
	code, _, _ := strings.Cut(err.Error(), " ")
	return !isReply || code == "UNCERTAIN" || code == "CLUSTERDOWN" || code == "MOVED" || code == "LOADING"
}

// awaitProgress returns once every group has counted some more.
func (l *load) awaitProgress() {
	l.t.Helper()
	for key, count := range l.counts {
		goal := count.Load() + 10
		clustertest.Await(l.t, "counts in "+key, func() bool { return count.Load() >= goal || l.t.Failed() })
	}
	if l.t.Failed() {
		l.t.FailNow()
	}
}

// stop ends the load with no count in doubt.
func (l *load) stop() {
	l.cancel()
	l.running.Wait()
}

// wantCounts checks that a cluster has exactly what was acknowledged.
func (l *load) wantCounts(c *clustertest.Cluster) {
	l.t.Helper()
	client := c.Client()
	for key, count := range l.counts {
		var got int64
		clustertest.Await(l.t, "a reply for "+key, func() bool {
			var err error
			got, err = client.Get(l.t.Context(), key).Int64()
			return err == nil || !passing(err)
		})
		if got != count.Load() {
			l.t.Errorf("%s is %d, and %d were acknowledged", key, got, count.Load())
		}
	}
}
