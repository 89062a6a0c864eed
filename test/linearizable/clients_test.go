package linearizable

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/redis/go-redis/v9"

	"seep/test/clustertest"
)

const (
	clients     = 8
	keysPerKind = 4
	// Further clients only read. They do not hang on a write to a leader that is
	// cut off, so they are there to see what it wrongly answers.
	readers = 2
	// patience is how long a client waits for a reply before it turns to another node.
	patience = 500 * time.Millisecond
)

// workload is a set of clients and all that they have been told.
type workload struct {
	t     *testing.T
	nodes []*redis.Client
	began time.Time

	// Clients move on to new keys with each era. The cost of a check doubles
	// with every unknown outcome on one key.
	era      atomic.Int64
	answered atomic.Int64

	mu      sync.Mutex
	history []porcupine.Operation
}

func newWorkload(t *testing.T, addrs []string) *workload {
	w := &workload{t: t, began: time.Now()}
	for _, addr := range addrs {
		node := redis.NewClient(&redis.Options{
			Addr: addr, Protocol: 2, DisableIdentity: true, PoolSize: 4 * clients,
			MaxRetries: -1, DialerRetries: 1, ReadTimeout: patience,
		})
		t.Cleanup(func() { _ = node.Close() })
		w.nodes = append(w.nodes, node)
	}
	return w
}

func keyName(era int64, kind, n int) string { return fmt.Sprintf("%d:%d:%d", era, kind, n) }

// start runs the clients until stop is called. They keep no map of the slots,
// so a node that wrongly believes that it leads is sure to be asked.
func (w *workload) start(seed uint64) (stop func()) {
	ctx, cancel := context.WithCancel(w.t.Context())
	var running sync.WaitGroup
	for client := range uint64(clients + readers) {
		random := rand.New(rand.NewPCG(seed, client))
		running.Go(func() {
			for ctx.Err() == nil {
				kind := random.IntN(len(kinds))
				r := request{kinds[kind][random.IntN(len(kinds[kind]))], keyName(w.era.Load(), kind, random.IntN(keysPerKind))}
				if client >= clients && !r.verb.onlyReads() {
					continue
				}
				w.offer(r, random.IntN(len(w.nodes)))
				time.Sleep(time.Duration(random.IntN(4000)) * time.Microsecond)
			}
		})
	}
	stop = func() { cancel(); running.Wait() }
	w.t.Cleanup(stop)
	return stop
}

// offer tries the nodes in turn until one does not refuse, and reports whether that one answered.
func (w *workload) offer(r request, first int) bool {
	for i := range w.nodes {
		op := porcupine.Operation{Input: r, Call: int64(time.Since(w.began))}
		reply, err := w.nodes[(first+i)%len(w.nodes)].Do(context.Background(), r.verb.command(r.key)...).Result()
		op.Return = int64(time.Since(w.began))
		_, fromServer := errors.AsType[redis.Error](err)
		switch {
		case err == nil || errors.Is(err, redis.Nil):
			op.Output = render(reply)
		case refused(err):
			continue
		case fromServer && !strings.HasPrefix(err.Error(), "UNCERTAIN "):
			op.Output = err.Error()
		case r.verb.onlyReads():
			return false
		default:
			op.Output, op.Return = unknown, never
		}
		w.mu.Lock()
		w.history = append(w.history, op)
		w.mu.Unlock()
		if op.Output != unknown {
			w.answered.Add(1)
		}
		return op.Output != unknown
	}
	return false
}

// refused reports whether an error promises that the command had no effect.
func refused(err error) bool {
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Op == "dial"
	}
	code, _, _ := strings.Cut(err.Error(), " ")
	return code == "MOVED" || code == "CLUSTERDOWN" || code == "TRYAGAIN" || code == "LOADING"
}

// progress waits until the clients have had some more answers.
func (w *workload) progress() {
	w.t.Helper()
	enough := w.answered.Load() + 5*clients
	clustertest.Await(w.t, "the clients to get answers", func() bool { return w.answered.Load() >= enough })
}

// readAll adds the final state of every key to the history.
func (w *workload) readAll() {
	w.t.Helper()
	for era := range w.era.Load() + 1 {
		for kind, verbs := range kinds {
			for n := range keysPerKind {
				r := request{verbs[len(verbs)-1], keyName(era, kind, n)}
				clustertest.Await(w.t, "the state of "+r.key, func() bool { return w.offer(r, 0) })
			}
		}
	}
}
