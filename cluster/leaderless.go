package cluster

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"syscall"
	"time"

	"seep/cluster/roster"
	"seep/internal/slot"
	"seep/store"
)

// This file has what cluster clients are told of a group whose leader this node does not know.

// standIn returns the node under which the slot map shows a group without a leader.
//
// The map must have no gap, or Jedis and redis-py use none of it. Nor may this
// node name itself: clients forget the nodes that a map leaves out, and would be
// stuck here. So it names the group's first other node, and prefers one that is up.
// Only the sole member of a cluster has no other to name.
func (c *Cluster) standIn(m *slot.Map, number int) int {
	candidates := slices.Concat(c.roster.Placement[number], c.roster.Placement[c.roster.Groups()])
	chosen := m.Self
	for _, id := range candidates {
		switch node := c.nodeIndex(id); {
		case node < 0 || node == m.Self:
		case !m.Nodes[node].Down:
			return node
		case chosen == m.Self:
			chosen = node
		}
	}
	return chosen
}

// farReplicas is the replicas of a group that a node in a minority cannot reach.
// They may have elected a leader among themselves.
type farReplicas struct {
	nodes    []roster.Member // in the order in which they should lead
	majority int             // of all of the group's replicas

	// probing is a lock that is held while the nodes are probed, so that requests share
	// one probe. A simulated clock would stand still during the wait for a mutex.
	probing  chan struct{}
	probedAt time.Time
	likely   string // what likelyLeader found then
}

// farReplicasOf returns nil unless this node is in a minority, and the nodes that are down have a majority of a group.
func (c *Cluster) farReplicasOf(m *slot.Map, number int) *farReplicas {
	placement := c.roster.Placement[number]
	far := &farReplicas{majority: len(placement)/2 + 1, probing: make(chan struct{}, 1)}
	for _, id := range placement {
		if node := c.nodeIndex(id); node >= 0 && m.Nodes[node].Down {
			far.nodes = append(far.nodes, c.roster.Members[node])
		}
	}
	if !m.InMinority() || len(far.nodes) < far.majority {
		return nil
	}
	return far
}

// RouteClient is [Cluster.Route] for the request of a cluster client, which may
// reach nodes that this one cannot. A node that is cut off sends it to the other
// side with MOVED, because CLUSTERDOWN makes neither Jedis nor go-redis load a new map.
func (c *Cluster) RouteClient(n int) (*store.Store, error) {
	st, err := c.Route(n)
	if err == nil || !errors.Is(err, errNoLeader) {
		return st, err
	}
	if far := c.view.Load().route(n).beyond; far != nil {
		if address := c.likelyLeader(far); address != "" {
			return nil, slot.Moved{Slot: n, Address: address, Guess: true}
		}
	}
	return nil, err
}

// likelyLeader returns the address of the first of the far replicas that may be
// running. It is empty if too few of them are left to have a leader.
func (c *Cluster) likelyLeader(far *farReplicas) string {
	far.probing <- struct{}{}
	defer func() { <-far.probing }()
	if time.Since(far.probedAt) < c.timeout {
		return far.likely
	}
	running := slices.DeleteFunc(slices.Clone(far.nodes), c.refusesClients)
	far.probedAt = time.Now()
	far.likely = ""
	if len(running) >= far.majority {
		far.likely = movedAddress(running[0])
	}
	return far.likely
}

// refusesClients reports whether a node's machine says that nothing listens on
// its client port. Silence says nothing: that is how a partition looks.
func (c *Cluster) refusesClients(node roster.Member) bool {
	ctx, cancel := context.WithTimeout(c.ctx, c.tickInterval())
	defer cancel()
	_, hangUp, err := c.network.Connect(ctx, net.JoinHostPort(node.Host, strconv.Itoa(node.Port)))
	if err == nil {
		hangUp()
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}
