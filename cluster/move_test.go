package cluster_test

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"seep/cluster"
	"seep/persist"
	"seep/persist/disk/disktest"
	"seep/test/clustertest"
	"seep/test/oracle"
	"seep/test/seeptest"
)

// mark gives each group a key, and returns a check that they are all still there.
func mark(t *testing.T, c *clustertest.Cluster) (verify func()) {
	t.Helper()
	client, groups := c.Client(), c.Nodes[0].Status().Groups
	for _, g := range groups {
		expect(t, client, "OK", "SET", clustertest.Tag(g), "kept")
	}
	return func() {
		t.Helper()
		client := c.Client()
		for _, g := range groups {
			expect(t, client, "kept", "GET", clustertest.Tag(g))
		}
	}
}

// wantRetired waits for a node to stop as one that has been removed.
func wantRetired(t *testing.T, c *clustertest.Cluster, n *clustertest.Node) {
	t.Helper()
	n.Wait()
	if files := slices.Collect(maps.Keys(disktest.Read(t, n.Dir))); !n.Removed() || !slices.Equal(files, []string{persist.ClusterFile}) {
		t.Errorf("%s has stopped, and has left %q", n.Addr, files)
	}
	c.Forget(n)
}

func TestGroupsMoveAwayAndComeBack(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, append(brisk, "--cluster-groups", "4")...)
	verify, founders := mark(t, c), slices.Clone(c.Nodes)
	newcomer := c.Join(founders[1])
	c.Start()
	for _, n := range c.Nodes {
		clustertest.Await(t, "a file for no more than the groups that "+n.Addr+" holds", func() bool {
			files, _ := filepath.Glob(filepath.Join(n.Dir, "group-*.db"))
			return len(files) <= 3+1 && (n == newcomer || strings.Contains(n.Log(), "freeing its data"))
		})
	}
	for _, n := range newcomer.Status().Nodes {
		if n.Replicas != 3 {
			t.Errorf("%s holds %d of 12 replicas", n.Address, n.Replicas)
		}
	}
	verify()

	// What was given up has to stay so across a restart, and then be taken again.
	for _, n := range c.Nodes {
		n.Kill()
	}
	c.Start()
	c.Remove(founders[1])
	wantRetired(t, c, founders[1])
	c.Settle()
	wantRefusal(t, founders[1], "has been removed from its cluster")
	founders[0].Kill()
	verify()
}

func TestMoveFinishesAfterACrashAtEachStep(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 2, append(brisk, "--cluster-groups", "1", "--cluster-replicas", "1")...)
	verify := mark(t, c)
	// The one replica passes between the nodes, so a step that is lost loses the key.
	holder := c.Leader("k")
	other := c.Nodes[1-slices.Index(c.Nodes, holder)]
	seen := func(step string) bool { return strings.Contains(holder.Log()+other.Log(), step+`" group=0`) }
	c.Remove(holder)
	for _, step := range []string{"adding a learner", "from a snapshot", "promoting a learner", "handing over", "dropping a voter"} {
		for deadline := time.Now().Add(clustertest.Patience); !seen(step); time.Sleep(3 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the move does not get to %q", step)
			}
		}
		holder.Signal(syscall.SIGKILL)
		other.Kill()
		holder.Kill()
		holder.Launch()
		other.Launch()
	}
	wantRetired(t, c, holder)
	c.Settle()
	verify()
}

func TestMoveToANodeThatDiesIsUndone(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, append(brisk, "--cluster-groups", "4")...)
	verify, founders := mark(t, c), slices.Clone(c.Nodes)
	newcomer := c.Join(founders[0])
	newcomer.Start()
	awaitLog(t, newcomer, "a node is up")
	newcomer.Kill()
	verify()
	c.Remove(newcomer)
	c.Forget(newcomer)
	clustertest.Await(t, "three nodes", func() bool { return len(founders[0].Status().Nodes) == 3 })
	c.Settle()
	verify()

	newcomer.Launch()
	wantRetired(t, c, newcomer)
}

func TestNodeThatMissedChangesFindsItsWay(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, append(brisk, "--cluster-groups", "3")...)
	verify, absent, member := mark(t, c), c.Nodes[0], c.Nodes[1]
	absent.Kill()
	c.Join(member).Start()
	c.Join(member).Start()
	clustertest.Await(t, "the moves", func() bool {
		status := member.Status()
		return len(status.Nodes) == 5 && status.Moving == 0
	})
	c.Start()
	verify()
}

func TestJoinRefusals(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, append(brisk, "--cluster-groups", "2")...)
	n, member := c.Nodes[0], c.Nodes[1]
	n.Kill()
	old := n.ID()
	c.Rejoin(n, member)
	right := n.Settings
	waits := func(reason string, settings ...string) {
		t.Helper()
		n.Settings = slices.Concat(right, settings)
		n.Start()
		clustertest.Await(t, reason, func() bool {
			status := n.Status()
			return status.State == cluster.Joining && strings.Contains(status.Waiting, reason)
		})
	}
	n.Settings = slices.Concat(right, []string{"--cluster-groups", "5"})
	wantRefusal(t, n, "founded with cluster-groups 2")
	n.Settings = slices.Concat(right, []string{"--cluster-join", n.Addr})
	wantRefusal(t, n, "names this node itself")
	waits("cannot reach this node", "--cluster-announce-bus-port", oracle.FreePort(t))
	n.Kill()
	waits("still has its address")

	// It takes the place of its former self as soon as that is removed.
	clustertest.Await(t, "the removal", func() bool { return member.Client().Do(t.Context(), "CLUSTER", "REMOVE", old.String()).Err() == nil })
	c.Settle()
}

func TestPendingLeaksMoveWithTheirGroup(t *testing.T) {
	t.Parallel()
	servers := trio{seeptest.New(t), seeptest.New(t)}
	start := func(s *seeptest.Server, how string) {
		disktest.Must(t, s.TryRestart(slices.Concat(brisk, []string{how, servers[0].Addr, "--cluster-groups", "1", "--cluster-port", oracle.FreePort(t)})...))
	}
	start(servers[0], "--cluster-peers")
	_, client := servers[:1].leader(t)
	converse(t, client, "MCAPTCHA_CACHE.COUNT c 10", "OK", "MCAPTCHA_CACHE.COUNT c 20", "OK", "MCAPTCHA_CACHE.COUNT c 30", "OK")
	servers.advance(15 * time.Second)
	servers[1].Clock.Step(-time.Hour)
	start(servers[1], "--cluster-join")
	id := servers[0].Client(2).ClusterMyID(t.Context()).Val()[:16]
	clustertest.Await(t, "the removal", func() bool { return servers[1].Client(2).Do(t.Context(), "CLUSTER", "REMOVE", id).Err() == nil })
	clustertest.Await(t, "its end", func() bool { return strings.Contains(servers[1].Log(), "a node has been removed") })
	servers[0].Stop()

	heir := servers[1:]
	_, client = heir.leader(t)
	heir.advance(5*time.Second - time.Millisecond)
	converse(t, client, "MCAPTCHA_CACHE.GET c", "2")
	heir.advance(time.Millisecond)
	converse(t, client, "MCAPTCHA_CACHE.GET c", "1")
	heir.advance(10 * time.Second)
	converse(t, client, "MCAPTCHA_CACHE.GET c", "0", "CLUSTER REMOVE "+id, "(error) ERR "+id+" is not a member", "CLUSTER REMOVE x", "(error) ERR that is not")
}
