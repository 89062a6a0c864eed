package plainport

import (
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"seep/test/clustertest"
	"seep/test/oracle"
)

// bystander returns a node other than the given one.
func bystander(c *clustertest.Cluster, n *clustertest.Node) *clustertest.Node {
	return c.Nodes[(slices.Index(c.Nodes, n)+1)%len(c.Nodes)]
}

// count increments keys in pipelines until done is closed, and for one more. Every
// hit has to count once, and in order.
func count(t *testing.T, client *oracle.Client, keys []string, done <-chan struct{}) {
	t.Helper()
	const depth = 4
	hits := 0
	for last := false; !last; {
		select {
		case <-done:
			last = true
		default:
		}
		var requests strings.Builder
		for i := range depth * len(keys) {
			requests.WriteString(oracle.Encode("INCR", keys[i%len(keys)]))
		}
		client.Send(requests.String())
		for range depth {
			hits++
			for range keys {
				client.ExpectNext(strconv.Itoa(hits))
			}
		}
	}
}

func TestPipelinesRideOutTheLossOfALeader(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			c := start(t, 3)
			keys, client, watcher := tags(c), oracle.Dial(t, c.Nodes[0].Plain, 2), c.Nodes[0].Client()
			done := make(chan struct{})
			go func() {
				defer close(done)
				for t.Context().Err() == nil && watcher.DBSize(t.Context()).Val() == 0 {
					continue // each call waits for a commit
				}
				c.Nodes[1].Signal(signal)
				c.Nodes[1].Wait()
			}()
			count(t, client, keys, done)
		})
	}
}

func TestWhatALostLeaderHadNotCommittedRunsAgain(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	leader := c.Leader("k")
	entry := bystander(c, leader)
	reader, writer, watcher := oracle.Dial(t, entry.Plain, 2), oracle.Dial(t, entry.Plain, 2), oracle.Dial(t, entry.Plain, 2)
	sha := watcher.Do("SCRIPT", "LOAD", "return redis.call('GET', KEYS[1])").Text
	pipeline(watcher, "SET k 1", "OK", "WATCH k", "OK")

	// The leader can get nothing committed, and dies once it has run the write.
	probe := oracle.Dial(t, leader.Addr, 2)
	for _, n := range c.Nodes {
		c.Cut(leader, n)
	}
	reader.Send(oracle.Encode("GET", "k"))
	writer.Send(oracle.Encode("INCR", "n"))
	clustertest.Await(t, "the write to run", func() bool { return strings.Contains(probe.Do("INFO", "keyspace").Text, "keys=2") })
	leader.Kill()

	reader.ExpectNext(`"1"`)
	writer.ExpectNext("1")
	pipeline(watcher, "MULTI", "OK", "INCR k", "QUEUED", "EXEC", "(nil array)", "GET n", `"1"`, "EVALSHA "+sha+" 1 k", `"1"`)
}

func TestWithoutAMajority(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, "--cluster-groups", "3", "--cluster-election-timeout", "300")
	c.Nodes[1].Kill()
	c.Nodes[2].Kill()
	client := oracle.Dial(t, c.Nodes[0].Plain, 2)
	// A read is answered only once the node has stepped down. Until then a write would be UNCERTAIN.
	for _, key := range []string{"a", "b", "c"} {
		client.Expect("GET "+key, "(error) CLUSTERDOWN...")
	}
	for _, command := range []string{"INCR a", "MGET a b c", "DEL a b c", "DBSIZE", "SCAN 0", "WATCH a", "MCAPTCHA_CACHE.RENAME_CAPTCHA a b"} {
		client.Expect(command, "(error) CLUSTERDOWN...")
	}
	client.Expect("PING", "PONG")
	if got := client.Info("loading"); got != 0 {
		t.Errorf("loading is %d", got)
	}
}
