package cluster_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"seep/test/clustertest"
	"seep/test/oracle"
	"seep/test/seeptest"
)

// endlessDrain outlasts a test, so a node that exits has cut its drain short.
var endlessDrain = []string{"--cluster-drain-time", "3600000"}

const draining = "sending clients to the other nodes"

func TestNoRequestFailsWhileANodeStops(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t, 3, slices.Concat(calm, endlessDrain, []string{"--cluster-groups", "3"})...)
	for _, n := range c.Nodes {
		n.Program = seeptest.Binary(t) // for its handling of signals
	}
	c.Start()
	leaving := c.Leader("k")
	plain := oracle.Dial(t, leaving.Plain, 2)

	// This client follows MOVED, and tries nothing else again.
	clients := make(map[string]*redis.Client)
	for _, n := range c.Nodes {
		clients[n.Addr] = n.Client()
	}
	target := leaving.Addr
	count := int64(0)
	increment := func() {
		got, err := clients[target].Incr(t.Context(), "k").Result()
		if to, moved := redis.IsMovedError(err); moved {
			target = to
			return
		}
		count++
		if err != nil || got != count {
			t.Fatalf("INCR gave %d, %v, want %d", got, err, count)
		}
	}
	increment()
	leaving.Signal(syscall.SIGTERM)
	clustertest.Await(t, "the drain", func() bool {
		increment()
		return target != leaving.Addr && strings.Contains(leaving.Log(), draining)
	})
	converse(t, oracle.Dial(t, leaving.Addr, 2), "GET k", "(error) MOVED")
	converse(t, plain, "INCR forwarded", "1")
	converse(t, oracle.Dial(t, leaving.Plain, 2), "INCR forwarded", "2")

	leaving.Stop() // the second signal
	increment()
}

func TestDrainEndsAfterItsTime(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, append(calm, "--cluster-groups", "1", "--cluster-drain-time", "50")...)
	c.Nodes[0].Stop()
	awaitLog(t, c.Nodes[0], draining)
}

func TestNoDrainWithoutASuccessor(t *testing.T) {
	t.Parallel()
	for _, nodes := range []int{1, 3} {
		c := clustertest.Start(t, nodes, slices.Concat(brisk, endlessDrain, []string{"--cluster-groups", "3"})...)
		for _, n := range c.Nodes {
			n.Signal(syscall.SIGTERM)
		}
		for _, n := range c.Nodes {
			if code := n.Wait(); code != 0 {
				t.Errorf("one of %d nodes exited with %d", nodes, code)
			}
		}
	}
}
