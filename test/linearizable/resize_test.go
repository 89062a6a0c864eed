package linearizable

import (
	"slices"
	"strings"
	"testing"
	"time"

	"seep/test/clustertest"
)

// faultsPerResize is one for each node that comes, and one for each that goes.
const faultsPerResize = 4

// resize takes a cluster from three nodes to five and back, a number of times.
// A fault strikes during each of the moves that this causes. Any node may be
// the one to go, and the second change of a pair does not wait for the first.
func resize(t *testing.T, through port, rounds int) {
	c := newCluster(t, 3)
	spare := []*clustertest.Node{c.Add(), c.Add()}
	addrs := through(c)
	for i, n := range spare {
		n.Skew = time.Duration(2*i-1) * 50 * time.Hour
		c.Forget(n)
	}
	o := newOrdeal(t, c, addrs, faults)
	strikeSoon := func() {
		// A move takes about an election timeout.
		time.Sleep(time.Duration(o.random.Int64N(int64(electionTimeout))))
		o.strike()
	}
	for range rounds {
		for _, n := range spare {
			o.progress()
			c.Rejoin(n, c.Nodes[o.random.IntN(3)])
			n.Start()
			strikeSoon()
		}
		c.Settle()
		for i, chosen := range o.random.Perm(len(c.Nodes))[:len(spare)] {
			spare[i] = c.Nodes[chosen]
			c.Remove(spare[i])
			strikeSoon()
		}
		for _, n := range spare {
			if n.Wait(); !n.Removed() || strings.Contains(n.Log(), "DATA RACE") {
				t.Fatalf("%s has crashed, or has a data race", n.Addr)
			}
		}
		c.Nodes = slices.DeleteFunc(c.Nodes, (*clustertest.Node).Removed)
		c.Settle()
	}
	if illegal := o.judge(); illegal != nil {
		t.Errorf("not linearizable: %q", illegal)
	}
}

func TestShortResize(t *testing.T) { resize(t, clientPort, 1) }
