package cluster

import (
	"go.etcd.io/raft/v3"

	"seep/cluster/replica"
	"seep/cluster/roster"
	"seep/store"
)

// How often a leader logs the time, so that followers reclaim what is due.
const (
	busyTimeTicks = 2 * electionTicks
	idleTimeTicks = 60 * electionTicks
)

// leadership is the part of a group that serves clients. It lasts
// from takeOver to either finishHandover or resign.
type leadership struct {
	journal   *replica.Journal // not nil during a leadership
	store     *store.Store     // not nil while clients are served
	successor roster.ID        // not 0 while the leadership drains

	timeLogged    int    // the tick
	changesLogged uint64 // changes at that time
	recentCommit  uint64 // the commit index a tick ago
	stableAt      uint64 // the entry that configStable waits for
}

// takeOver starts a leadership if the node leads and has caught up: once an entry
// of its own term is committed, so are all that earlier leaders acknowledged.
func (g *group) takeOver() {
	if !g.leads() || g.journal != nil || g.dispatchedTerm != g.log.State.Term || g.raft.BasicStatus().LeadTransferee != raft.None {
		return
	}
	c := g.cluster
	journal, time := replica.NewJournal(c.kick), g.time
	g.journal, g.timeLogged = journal, c.ticks
	g.awaitStableConfig()
	g.work(func() (func(), error) {
		live := g.replica.Lead(journal, time.now())
		return func() {
			if g.journal == journal {
				g.store, c.changed = live, true
				g.logger().Info("leading", "term", g.log.State.Term)
			}
		}, nil
	})
}

// propose hands Raft the transactions that have gathered.
func (g *group) propose() {
	if g.journal == nil {
		return
	}
	// Raft must not have been deposed, or elected again, unnoticed.
	if g.followRaft(); g.journal == nil {
		return
	}
	for _, entry := range g.journal.Seal() {
		if g.raft.Propose(entry) != nil {
			g.resign()
			return
		}
	}
}

// stopServing sends no more requests to the store. It has to come before the
// store refuses them, or they would be routed to it again.
func (g *group) stopServing() {
	if g.store != nil {
		g.keepTime(g.now())
		g.store = nil
		g.cluster.publish()
		g.cluster.changed = true
	}
}

// resign ends a leadership that was cut short. The store may hold changes that will
// never be committed, so it is built again from those that are.
func (g *group) resign() {
	g.logger().Warn("no longer leading; rebuilding from the committed log")
	g.stopServing()
	g.journal.Abandon()
	g.journal, g.successor = nil, 0
	g.cluster.counters.Rebuilds++
	g.restore()
}

// handOver starts to pass the leadership on without losing a reply: first
// everything that has run is committed.
func (g *group) handOver(successor roster.ID) {
	g.stopServing()
	g.successor = successor
	g.work(func() (func(), error) {
		g.replica.Drain()
		return nil, nil
	})
}

// finishHandover has Raft transfer the leadership once the journal has drained.
// If Raft gives that up, the next tick starts a new leadership.
func (g *group) finishHandover() {
	if g.successor != 0 && g.journal.Drained() {
		g.logger().Info("handing over", "to", g.successor)
		g.raft.TransferLeader(uint64(g.successor))
		g.journal, g.successor = nil, 0
	}
}

func (g *group) maintainLeadership() {
	g.followRaft()
	g.takeOver()
	if g.store == nil {
		return
	}
	c := g.cluster
	if since := c.ticks - g.timeLogged; !g.configStable() || since >= idleTimeTicks || since >= busyTimeTicks && g.changes != g.changesLogged {
		g.timeLogged, g.changesLogged = c.ticks, g.changes
		g.work(func() (func(), error) {
			g.replica.LogTime()
			return nil, nil
		})
	}
	g.move()
	g.balance()
	g.recentCommit = g.log.State.Commit
}
