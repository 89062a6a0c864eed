package cluster

import (
	"slices"
	"time"

	"seep/cluster/raftlog"
	"seep/cluster/roster"
)

// This file has what a node asks at its start. Open loads the snapshots, and
// leaves it to Raft to hand over the committed entries that follow them.

// AwaitReplay returns once each replica has applied the entries that it knows
// to be committed, or follows another node, to which its clients can be sent.
// It also returns if the node stops.
func (c *Cluster) AwaitReplay() {
	replayed := c.replayTest()
	c.awaitGroups(func(g *group) bool { return replayed(g) || g.leader != 0 && !g.leads() })
}

// AwaitLeaders waits as a request for each group would: until it has a leader,
// or has been without one for so long that its requests are refused at once.
func (c *Cluster) AwaitLeaders() {
	for group := range c.Groups() {
		_, _ = c.Route(roster.FirstSlot(group, c.Groups())) // any answer will do
	}
}

// LastOccupied returns the highest database, from first on, in which a replica
// has a live key once it has applied the entries that it knows to be committed.
// It finds none if the node stops first.
func (c *Cluster) LastOccupied(first int) (last int, found bool) {
	replayed := c.replayTest()
	asked, answered := make(map[*group]bool), make(map[*group]bool)
	done := c.awaitGroups(func(g *group) bool {
		if asked[g] || !replayed(g) {
			return answered[g]
		}
		asked[g] = true
		_, now := g.now()
		g.work(func() (func(), error) {
			db, occupied := g.replica.LastOccupied(first, now)
			return func() {
				answered[g] = true
				last = max(last, db)
				found = found || occupied
			}, nil
		})
		return false
	})
	if !done {
		return 0, false
	}
	return last, found
}

// LogCommits has the log record how far each group is committed. That otherwise
// waits for the next entry, so the next start would not know of the last one.
// Call it before Close, which waits for the log: from now on the log does not wait for disk space.
func (c *Cluster) LogCommits() {
	c.space.closing.Store(true)
	c.post(func() {
		for _, g := range c.groups {
			g.record(raftlog.Update{})
		}
	})
}

// replayTest returns a test, for the loop, of whether a replica has applied what is committed by now.
func (c *Cluster) replayTest() func(*group) bool {
	committed := make(map[*group]uint64)
	c.awaitGroups(func(g *group) bool {
		committed[g] = g.log.State.Commit
		return true
	})
	// A group that moves away meanwhile leaves an empty replica, with nothing committed.
	return func(g *group) bool { return g.applied >= min(committed[g], g.log.State.Commit) }
}

// awaitGroups has the loop test every replica until all pass. It reports false if the node stops first.
func (c *Cluster) awaitGroups(test func(*group) bool) bool {
	const interval = 2 * time.Millisecond
	done := false
	for c.ask(func() { done = len(slices.DeleteFunc(slices.Clone(c.groups), test)) == 0 }) {
		if done {
			return true
		}
		c.pause(interval)
	}
	return false
}
