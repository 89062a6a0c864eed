//go:build compat

package compat

import (
	"slices"
	"strings"
	"testing"

	"seep/test/clustertest"
)

// clusterClient is a running driver.
type clusterClient struct {
	name    string
	ask     func(string) string
	tallies []*tally
}

// failures makes each call once, and returns the answers that are errors.
func (c clusterClient) failures() (failed []string) {
	for _, y := range c.tallies {
		if answer := c.ask(y.call + " " + y.key); strings.HasPrefix(answer, "error") {
			failed = append(failed, answer)
		}
	}
	return failed
}

// expectNoFailures counts the errors in ten rounds of a client's calls.
func (c clusterClient) expectNoFailures(t *testing.T, event string) {
	t.Helper()
	for round := range 10 {
		if failed := c.failures(); len(failed) > 0 {
			t.Errorf("%s, round %d after %s: %d of %d calls failed, as with %s", c.name, round+1, event, len(failed), len(c.tallies), failed[0])
			return
		}
	}
}

// startClusterClients starts every driver, with a node first among its seeds, and has it learn the slots.
func startClusterClients(t *testing.T, c *clustertest.Cluster, first *clustertest.Node) (clients []clusterClient) {
	others := slices.DeleteFunc(c.Addrs(), func(addr string) bool { return addr == first.Addr })
	for name, driver := range clusterDrivers {
		ask, tallies := driver.start(t, c, slices.Concat([]string{first.Addr}, others))
		clients = append(clients, clusterClient{name, ask, tallies})
	}
	for _, client := range clients {
		clustertest.Await(t, client.name+" to start", func() bool { return len(client.failures()) == 0 })
	}
	return clients
}

// awaitOtherLeader waits until the nodes other than old know a leader among themselves for every group.
func awaitOtherLeader(t *testing.T, c *clustertest.Cluster, old *clustertest.Node) {
	oldID := old.ID()
	clustertest.Await(t, "the other nodes to lead", func() bool {
		for _, n := range c.Nodes {
			if n == old {
				continue
			}
			for _, g := range n.Status().Groups {
				if g.Leader == 0 || g.Leader == oldID {
					return false
				}
			}
		}
		return true
	})
}

func TestClusterClientsLeaveANodeThatIsCutOff(t *testing.T) {
	for _, groups := range []string{"1", "6"} {
		t.Run(groups+" groups", func(t *testing.T) {
			c := clustertest.Start(t, 3, "--cluster-groups", groups)
			cut := c.Leader("k")
			clients := startClusterClients(t, c, cut)

			// The clients are idle meanwhile, so each still sends its next call to the node that is cut off.
			c.Isolate(cut)
			awaitOtherLeader(t, c, cut)
			direct := cut.Client()
			clustertest.Await(t, "the node to give up", func() bool { return direct.ClusterSlots(t.Context()).Err() != nil })
			for _, client := range clients {
				client.expectNoFailures(t, "the cut")
			}
			cut.Kill()
			for _, client := range clients {
				client.expectNoFailures(t, "the death of the node that was cut off")
			}
		})
	}
}

// With one group, a map that named only the leader would leave clients with no node to ask.
func TestClusterClientsOutliveTheOnlyLeader(t *testing.T) {
	c := clustertest.Start(t, 3, "--cluster-groups", "1")
	leader := c.Leader("k")
	clients := startClusterClients(t, c, leader)
	leader.Kill()
	awaitOtherLeader(t, c, leader)
	for _, client := range clients {
		clustertest.Await(t, client.name+" to recover", func() bool { return len(client.failures()) == 0 })
		client.expectNoFailures(t, "its recovery")
	}
}
