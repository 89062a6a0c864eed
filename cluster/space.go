package cluster

import (
	"errors"
	"slices"
	"sync/atomic"
	"syscall"

	"seep/persist"
)

// A node keeps a reserve on its disk as a lone node does, and tells its peers
// how much room it has beyond that. Three things follow from it:
//
//   - A leader refuses a write for which it, or a majority, lacks room (room.go).
//   - A follower that the others go on without turns entries away while it can
//     still make a snapshot. It catches up from its leader's, once that fits (room.go).
//   - A node that runs short trims its log, and replaces snapshots that hold keys
//     which have gone (this file).

const (
	// A disk is full with less room for writes than fullBelow, and stays so until
	// it has clearAbove. The gap keeps groups from changing leaders at every write.
	fullBelow  = 32 << 10
	clearAbove = 128 << 10

	// refillStep is how much log is written before the disk is measured again. A quota
	// is not in the count of free bytes, and shows only when the reserve cannot grow.
	refillStep = 256 << 10

	// minTrim is the size of the smallest log that is worth snapshots on a full disk.
	minTrim = 128 << 10
	// minShrink is the least that memory has to fall for the same.
	minShrink = 64 << 10
)

var errMajorityFull = errors.New("too many nodes of the cluster have a full disk")

// space is a node's account of its disk.
type space struct {
	reserve    *persist.Reserve
	data       atomic.Int64 // what the reserve has to cover
	refilledAt atomic.Int64 // writer.written when the reserve was last fitted to that
	admitted   atomic.Int64 // bytes of effects that this node's leaders have accepted
	closing    atomic.Bool  // the log is to give up its wait for space

	// The rest belongs to the loop.
	measured   persist.Budget
	measuredAt int64    // writer.written then
	incoming   int64    // bytes of the snapshots that are being received
	committed  [3]int64 // how much of admitted was committed at this tick, and at those before
	full       bool
	shortUntil int   // the tick up to which the node would rather not lead
	reported   room  // as of the last time that peers were told at once
	err        error // why the node is not fit for writes, or nil
}

// openSpace takes the first measure of the disk, before the loop starts.
func (c *Cluster) openSpace() {
	s := &c.space
	s.reserve = persist.NewReserve(c.dir)
	s.data.Store(c.dataSize())
	s.measured = s.reserve.Refill(s.data.Load(), 0)
	c.maintainSpace()
}

// keepReserve is the goroutine that measures the disk, which the loop must not wait for.
func (c *Cluster) keepReserve() {
	for c.pause(c.tickInterval()) {
		c.refillReserve()
	}
}

// refillReserve is also called after each refillStep of the log, and as soon as
// files have been removed, before another program takes their space.
func (c *Cluster) refillReserve() {
	s := &c.space
	written := c.writer.written.Load()
	budget := s.reserve.Refill(s.data.Load(), written)
	s.refilledAt.Store(written)
	c.post(func() {
		s.measured, s.measuredAt = budget, written
		s.data.Store(c.dataSize())
		if !budget.Whole && !s.full { // by the next tick, fast writes may have used the reserve up
			c.measureRoom()
			for _, g := range c.groups {
				g.limit()
			}
		}
	})
}

// dataSize bounds the bytes that the node's keys would take in snapshots. Memory
// alone would do, but large collections take several times more there than in a file.
func (c *Cluster) dataSize() int64 {
	files := c.snapshotBytes() + c.writer.size + c.writer.recorded - c.writer.written.Load()
	memory := c.opts.Memory.Used()
	for _, g := range c.groups {
		memory += g.log.Bytes(g.applied, ^uint64(0))
	}
	if slices.ContainsFunc(c.groups, func(g *group) bool { return g.restores > 0 }) {
		memory = max(memory, c.space.data.Load()) // it lacks that group's keys for now
	}
	return min(memory, files)
}

// budget returns the last measure of the disk, less what has been promised since.
func (c *Cluster) budget() persist.Budget {
	s := &c.space
	budget := s.measured
	budget.Usable -= c.writer.recorded - s.measuredAt + s.incoming
	budget.Data = s.data.Load()
	return budget
}

// maintainSpace brings all that depends on disk space up to date, at every tick.
func (c *Cluster) maintainSpace() {
	s := &c.space
	s.data.Store(c.dataSize())
	c.measureRoom()
	c.limitWrites()
	c.logSpace()
	if c.logOutgrowsDisk() && len(c.writer.holdouts) == 0 {
		c.rollLog()
	}
	for _, g := range c.groups {
		g.peakMemory = max(g.peakMemory, c.opts.Memory.Used())
	}
}

// measureRoom renews what the node tells its peers, and has them told at once of a large change.
func (c *Cluster) measureRoom() {
	s, budget := &c.space, c.budget()
	s.full = budget.Writes() < fullBelow || s.full && budget.Writes() < clearAbove
	now := room{Writes: budget.Writes(), Removals: budget.Removals()}
	for _, g := range c.groups {
		if c.ticks < g.laggingUntil {
			now.Lagging = append(now.Lagging, g.number)
		}
	}
	if s.full {
		now.Writes = 0
	}
	now.Short = s.full || now.Lagging != nil || c.ticks < s.shortUntil
	c.room = now

	far := func(a, b int64) bool { return max(a, b)-min(a, b) > max(a, b)/8 }
	was := s.reported
	if far(now.Writes, was.Writes) || far(now.Removals, was.Removals) || now.Short != was.Short || !slices.Equal(now.Lagging, was.Lagging) {
		s.reported = now
		c.changed = true
	}
}

// logSpace sets the error that health checks show, and logs each change of it.
func (c *Cluster) logSpace() {
	var err error
	switch {
	case c.room.isFull():
		err = syscall.ENOSPC
	case slices.ContainsFunc(c.groups, func(g *group) bool { return g.limits.majorityFull }):
		err = errMajorityFull
	}
	if errors.Is(err, c.space.err) {
		return
	}
	c.space.err = err
	if err == nil {
		c.opts.Logger.Info("the log has room again")
	} else {
		c.opts.Logger.Error("the log has no room; writes need a majority that has some, but deletes go on", "error", err)
	}
}

// logOutgrowsDisk reports whether the log has to be trimmed, while there is room for the snapshots.
func (c *Cluster) logOutgrowsDisk() bool {
	const perGroup = 256 // a new segment opens with a record for each
	return c.writer.size > max(c.budget().Surplus(), minTrim+perGroup*int64(len(c.groups)))
}

// savesSpace reports whether a snapshot of the group would help a full disk, here or on a follower.
func (g *group) savesSpace() bool {
	c := g.cluster
	if slices.Contains(c.writer.holdouts, g.number) && c.logOutgrowsDisk() {
		return true
	}
	lagging, needsNewer := g.laggingFollowers()
	// The file of an earlier run, or of a leader, may hold any number of keys that have gone.
	shrunk := !g.savedHere || g.peakMemory-c.opts.Memory.Used() > max(minShrink, g.peakMemory/64)
	return needsNewer || shrunk && (c.space.full || lagging)
}
