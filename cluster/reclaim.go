package cluster

// A follower frees what has expired or leaked only up to an instant that its
// leader has logged. The leader logs one after changes and when something falls
// due, so a group in which neither happens writes nothing.

const (
	// reclaimTicks is the longest that a leader puts off logging the time.
	reclaimTicks = 2 * electionTicks
	// floodChanges is how many transactions since the last such entry make the next one urgent.
	floodChanges = 1000
	// sweptPerTick is how much memory a follower may be made to sweep for each tick that passes.
	sweptPerTick = 16 << 20
)

// timeLog is what a leader knows of the last time that it logged for its followers.
type timeLog struct {
	busy    bool   // the worker has yet to log it, and may be waiting for a slow script
	tick    int    // at which it was asked to
	changes uint64 // of the group by then
	used    int64  // the node's memory by then
	nextDue int64  // the first millisecond after it at which there is more to free
}

// logTime lets the followers free what has fallen due, if that is worth an entry.
func (g *group) logTime() {
	c, last := g.cluster, &g.timeLog
	nothingDue := g.changes == last.changes && g.store.Now().Now.Milli() < last.nextDue
	if last.busy || nothingDue || c.ticks-last.tick < g.reclaimInterval() {
		return
	}
	*last = timeLog{busy: true, tick: c.ticks, changes: g.changes, used: c.opts.Memory.Used()}
	live := g.store
	g.work(func() (func(), error) {
		// In the other order, the leader could free a key between the two, and never tell the followers.
		nextDue := live.NextDue()
		g.replica.LogTime()
		return func() {
			if g.store == live {
				last.busy = false
				last.nextDue = nextDue
			}
		}, nil
	})
}

// reclaimInterval returns the ticks between two entries that log the time. Keys
// that are due count toward a follower's maxmemory until the next, and could cost
// the groups that it leads an OOM. So they come sooner when memory may run out.
func (g *group) reclaimInterval() int {
	c := g.cluster
	limit := c.opts.Settings.Current().MaxMemory
	used := max(c.opts.Memory.Used(), g.timeLog.used)
	if limit == 0 || used < limit/4*3 && g.changes-g.timeLog.changes < floodChanges {
		return reclaimTicks
	}
	return int(min(1+used/sweptPerTick, reclaimTicks))
}
