package cluster

import (
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/tracker"

	"seep/cluster/roster"
)

// balance hands a group over to the first node in its succession that is fit to
// lead it. Leadership only ever moves toward the front of that list, so nodes
// that disagree on who is up cannot pass it back and forth.
func (g *group) balance() {
	c := g.cluster
	if c.leaving {
		g.interruptSave()
	}
	// The next leader would have to make a learner's snapshot again.
	if !g.configStable() || g.saving() || g.teaches() && !c.leaving {
		return
	}
	for _, id := range g.succession() {
		if id == c.id && !c.leaving && !c.tooFullToLead(id, g.number) {
			return
		}
		// One that has just come back may be about to go again.
		if p := c.peers[id]; p.welcomes(g.number) && (c.leaving || p.upFor() >= electionTicks) && g.keepsUp(id) {
			g.handOver(id)
			return
		}
	}
}

// keepsUp reports whether a member's log is at most a tick behind, and
// has all that the last change of members called for.
func (g *group) keepsUp(id roster.ID) (ok bool) {
	g.raft.WithProgress(func(member uint64, _ raft.ProgressType, p tracker.Progress) {
		if roster.ID(member) == id {
			ok = p.State == tracker.StateReplicate && p.Match >= max(g.recentCommit, g.stableAt)
		}
	})
	return ok
}

// Leave hands over every group that the node leads, as far as there is a node
// to take it, and keeps the node from leading again. It goes on voting.
func (c *Cluster) Leave() {
	deadline := time.Now().Add(5 * c.timeout)
	for busy := true; busy && time.Now().Before(deadline) && c.pause(c.tickInterval()/10); {
		c.ask(func() {
			c.changed = c.changed || !c.leaving
			c.leaving, busy = true, false
			for _, g := range c.groups {
				g.balance()
				heir := slices.ContainsFunc(g.succession(), func(id roster.ID) bool { return c.peers[id].welcomes(g.number) })
				// Between two leaders, the next may need this node's vote.
				busy = busy || heir && (g.leads() || g.leader == 0 && g.unled < electionTicks)
			}
		})
	}
}
