package cluster

import (
	"runtime"

	pb "go.etcd.io/raft/v3/raftpb"

	"seep/cluster/raftlog"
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

	size     int64 // of the log
	holdouts []int // groups that keep its oldest segment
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
		w.busy, w.finish = false, nil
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
	w.busy, w.began = true, c.ticks
	c.writes <- updates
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
		case updates := <-c.writes:
			// The links were woken too. On one core they would wait for the sync.
			runtime.Gosched()
			err := c.log.Upgrade(uint32(c.format()))
			if err == nil {
				err = c.log.Write(updates)
			}
			if err != nil {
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
