package cluster

import (
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/tracker"

	"seep/cluster/roster"
)

// balance hands a group over if another node should lead it.
func (g *group) balance() {
	c := g.cluster
	heir := g.heir()
	urgent := c.leaving || heir != 0 && c.health.disk.pace == paceSlow
	if urgent {
		g.interruptSave()
	}
	// The next leader would have to make a learner's snapshot again.
	if heir == 0 || !g.configStable() || g.saving() || g.teaches() && !urgent {
		return
	}
	g.handOver(heir)
}

// heir returns the first node in the group's succession that is fit to lead it,
// or 0 if this node should go on. Leadership moves only toward the front of that
// list, or from a slow or full disk to one that is not. So nodes that disagree on who is up
// cannot pass it back and forth, nor can nodes whose disks are all slow.
func (g *group) heir() (lastResort roster.ID) {
	c := g.cluster
	mustGo := c.leaving || c.tooFullToLead(c.id, g.number)
	for _, id := range g.succession() {
		if id == c.id && !mustGo && c.health.disk.pace != paceSlow {
			return 0
		}
		// One that has just come back may be about to go again.
		p := c.peers[id]
		if !p.welcomes(g.number) || !c.leaving && p.upFor() < electionTicks || !g.keepsUp(id) {
			continue
		}
		if p.report.Pace == pacePrompt {
			return id
		}
		if mustGo && lastResort == 0 {
			lastResort = id
		}
	}
	return lastResort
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
	scriptsEnd := time.Now().Add(c.opts.Settings.Current().BusyReplyThreshold)
	for busy := true; busy && time.Now().Before(deadline) && c.pause(c.tickInterval()/10); {
		c.ask(func() {
			c.changed = c.changed || !c.leaving
			c.leaving = true
			busy = false
			for _, g := range c.groups {
				g.balance()
				if g.store != nil && g.successor != 0 && time.Now().Before(scriptsEnd) {
					deadline = time.Now().Add(5 * c.timeout) // its handover waits for a script
				}
				heir := slices.ContainsFunc(g.succession(), func(id roster.ID) bool { return c.peers[id].welcomes(g.number) })
				// Between two leaders, the next may need this node's vote.
				busy = busy || heir && (g.leads() || g.leader == 0 && g.unled < electionTicks)
			}
		})
	}
}
