package cluster

import (
	"runtime"
	"sync/atomic"

	pb "go.etcd.io/raft/v3/raftpb"

	"seep/cluster/raftlog"
	"seep/persist/disk"
)

const (
	segmentSize = 64 << 20

	// stallTicks is how long a write may take before the node falls silent.
	// Its heartbeats would otherwise keep groups from a leader that can commit.
	stallTicks = 3 * electionTicks
)

// writer is the loop's side of the log: one write is under way, and the next gathers.
type writer struct {
	busy    bool
	began   int    // the tick
	finish  func() // ends the write that is under way
	updates []raftlog.Update
	replies []reply  // may be delivered only once the updates are on disk
	then    []func() // likewise
	roll    bool     // the next write ends its segment
	rolling bool     // that write has yet to finish

	recorded int64        // bounds the bytes of all updates so far
	written  atomic.Int64 // the part of recorded that is on disk

	size     int64 // of the log
	holdouts []int // groups that keep its oldest segment
}

// write is a job for the log's goroutine.
type write struct {
	updates  []raftlog.Update
	roll     bool
	recorded int64 // writer.recorded, up to these updates
}

type reply struct {
	group   *group
	message *pb.Message
}

// record changes a group's log in memory at once, and on disk soon.
func (g *group) record(u raftlog.Update) {
	u.Group, u.State = g.number, g.log.State
	g.log.Apply(u)
	w := &g.cluster.writer
	w.updates = append(w.updates, u)
	w.recorded += u.Size()
}

// rollLog starts a new segment, so that snapshots can free the present one.
func (c *Cluster) rollLog() {
	if len(c.groups) > 0 && !c.writer.rolling {
		c.writer.roll, c.writer.rolling = true, true
		c.groups[0].record(raftlog.Update{})
		c.writer.then = append(c.writer.then, func() { c.writer.rolling = false })
	}
}

// startWrite starts the next write if it can. It reports whether there was
// nothing to write, and it has instead given Raft more to do.
func (c *Cluster) startWrite() (delivered bool) {
	w := &c.writer
	if w.busy || len(w.updates)+len(w.replies)+len(w.then) == 0 {
		return false
	}
	updates, replies, then := w.updates, w.replies, w.then
	w.updates, w.replies, w.then = nil, nil, nil
	w.finish = func() {
		w.busy = false
		w.finish = nil
		for _, r := range replies {
			r.group.unwritten--
			r.group.deliver(r.message)
		}
		for _, f := range then {
			f()
		}
	}
	if len(updates) == 0 {
		w.finish()
		return true
	}
	w.busy = true
	w.began = c.ticks
	c.writes <- write{updates: updates, roll: w.roll, recorded: w.recorded}
	w.roll = false
	return false
}

func (c *Cluster) stalled() bool { return c.writer.busy && c.ticks-c.writer.began > stallTicks }

// writeLog is the log's goroutine. After a failed write the node cannot know
// what it has promised, so it stops, and the others go on without it.
func (c *Cluster) writeLog() {
	for {
		select {
		case <-c.ctx.Done():
			return
		case w := <-c.writes:
			// The links were woken too. On one core they would wait for the sync.
			runtime.Gosched()
			if err := c.write(w); err != nil {
				c.stop(err)
				return
			}
			size, holdouts := c.log.Size(), c.log.Holdouts()
			c.post(func() {
				c.writer.size, c.writer.holdouts = size, holdouts
				c.writer.finish()
			})
		}
	}
}

func (c *Cluster) write(w write) error {
	// With even the reserve used up, the node waits as it does for a stalled disk.
	err := c.log.Allocate(w.updates)
	for disk.IsFull(err) && !c.space.closing.Load() && c.pause(c.tickInterval()) {
		err = c.log.Allocate(w.updates)
	}
	if err != nil {
		return err
	}
	if err := c.log.Upgrade(uint32(c.format())); err != nil {
		return err
	}
	if w.roll {
		c.log.RollSoon()
	}
	before := c.log.Size()
	if err := c.log.Write(w.updates); err != nil {
		return err
	}
	c.writer.written.Store(w.recorded)
	if c.log.Size() < before || w.recorded-c.space.refilledAt.Load() >= refillStep {
		c.refillReserve()
	}
	return nil
}
