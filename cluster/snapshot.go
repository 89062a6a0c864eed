package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"os"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"seep/cluster/raftlog"
	"seep/cluster/replica"
	"seep/cluster/roster"
	"seep/persist/disk"
)

const (
	snapshotFiles disk.Series = "group-%08d.db"

	// minLogBytes is the least that a group logs between two snapshots.
	minLogBytes = 4 << 20
)

// file is the number of a snapshot file on this node. 0 stands for no keys.
type file uint64

func (f file) name() string {
	if f == 0 {
		return ""
	}
	return snapshotFiles.Name(uint64(f))
}

func (c *Cluster) newFile() file { return file(c.lastFile.Add(1)) }

// The data of a Raft snapshot is the number of the file that has the keys, in
// 8 bytes, and the group's extra data.
func snapshotData(f file, extra []byte) []byte {
	return append(binary.LittleEndian.AppendUint64(nil, uint64(f)), extra...)
}

func openSnapshotData(s *pb.Snapshot) (f file, extra []byte) {
	if data := s.GetData(); len(data) >= 8 {
		return file(binary.LittleEndian.Uint64(data)), data[8:]
	}
	return 0, nil
}

// snapshots is the part of a group that keeps its log short.
type snapshots struct {
	file     file // that of the log's base
	fileSize int64
	restores int // queued for the worker

	changes      uint64             // transactions so far
	savedChanges uint64             // those of them that the file has
	cancelSave   context.CancelFunc // not nil while a snapshot is being made
	retrySaveAt  int                // the tick before which none is begun

	savedHere    bool  // this node has made the file since it started
	peakMemory   int64 // the most that the node has used since then
	laggingUntil int   // the tick up to which peers are told that the replica lacks disk space
}

func (s *snapshots) saving() bool { return s.cancelSave != nil }

func (s *snapshots) interruptSave() {
	if s.saving() {
		s.cancelSave()
	}
}

// logLimit is how much log calls for a snapshot. It grows with the data, so
// that the work of snapshots stays in proportion to that of writes.
func (s *snapshots) logLimit() int64 { return max(minLogBytes, s.fileSize/2) }

// rebase takes over what the base of the log says, as if it had just been applied.
func (g *group) rebase() {
	meta := g.log.Base.GetMetadata()
	g.dispatched, g.dispatchedTerm, g.members = meta.GetIndex(), meta.GetTerm(), meta.GetConfState()
	_, g.extra = openSnapshotData(g.log.Base)
	g.lastConfig = g.dispatched
	g.followFile()
}

// followFile switches to the file of the base, and removes the old one once
// the log on disk no longer rests on it.
func (g *group) followFile() {
	c, old := g.cluster, g.file
	g.file, _ = openSnapshotData(g.log.Base)
	g.fileSize = 0
	if info, err := os.Stat(c.dir.Path(g.file.name())); g.file != 0 && err == nil {
		g.fileSize = info.Size() // if it is missing, reading it will say so
	}
	if old != 0 {
		c.writer.then = append(c.writer.then, func() { g.discard(old) })
	}
}

// discard removes a file, after the jobs that may still read it.
func (g *group) discard(f file) {
	if f != 0 {
		g.work(func() (func(), error) { return nil, g.cluster.dir.Remove(f.name()) })
	}
}

// endSnapshot releases the reserve, once the file that a snapshot has replaced is gone.
func (g *group) endSnapshot() {
	c := g.cluster
	c.writer.then = append(c.writer.then, func() {
		g.work(func() (func(), error) {
			c.space.reserve.EndSnapshot()
			c.refillReserve()
			return nil, nil
		})
	})
}

// restore has the replica built again from the base and the committed entries.
func (g *group) restore() {
	name, entries, dispatched := g.file.name(), g.log.Between(g.log.BaseIndex(), g.dispatched), g.dispatched
	g.restores++
	g.interruptSave()
	g.work(func() (func(), error) {
		return func() {
			g.restores--
			g.applied = max(g.applied, dispatched)
			g.cluster.changed = true
		}, g.replica.Restore(name, entries)
	})
}

// adopt replaces the replica with a snapshot from the leader, whose file is in place.
func (g *group) adopt(snapshot *pb.Snapshot, entries []*pb.Entry) {
	c := g.cluster
	g.record(raftlog.Update{Base: snapshot, Reset: true, Entries: entries})
	g.rebase()
	g.restore()
	g.savedChanges = g.changes
	g.savedHere = false
	c.changed = true
	c.counters.SnapshotsReceived++
	g.logger().Info("catching up from a snapshot", "entry", g.dispatched, "bytes", g.fileSize)
	if len(g.extra) > 0 {
		if err := c.readRoster(g.extra); err != nil {
			g.fail(err)
		}
	}
}

// canSave reports whether the replica is in a state that a snapshot can hold.
func (g *group) canSave() bool { return g.successor == 0 && (g.store != nil || !g.leads()) }

// save makes a snapshot and rests the log on it. It then calls done, with
// whether it did so, and with an error if the disk was too full.
func (g *group) save(done func(saved bool, err error)) {
	c := g.cluster
	ctx, cancel := context.WithCancel(c.ctx)
	g.cancelSave = cancel
	f, dispatched, changes := c.newFile(), g.dispatched, g.changes
	memory := c.opts.Memory.Used()
	g.work(func() (func(), error) {
		c.space.reserve.BeginSnapshot(c.writer.written.Load())
		index, err := g.replica.Save(ctx, f.name(), dispatched)
		var full error
		if disk.IsFull(err) {
			full = err
		}
		if full != nil || errors.Is(err, replica.ErrNotNow) {
			f, err = 0, nil
		}
		return func() {
			defer g.endSnapshot()
			cancel()
			g.cancelSave = nil
			// Only the latest members and extra data are known, and they may be too new.
			if f == 0 || index <= g.log.BaseIndex() || g.lastConfig > index {
				g.discard(f)
				done(false, full)
				return
			}
			term, _ := g.log.Term(index) // it lies between the base and the commit index
			meta := &pb.SnapshotMetadata{Index: &index, Term: &term, ConfState: g.members}
			g.record(raftlog.Update{Base: &pb.Snapshot{Data: snapshotData(f, g.extra), Metadata: meta}})
			g.followFile()
			g.compact()
			g.savedChanges = changes
			g.savedHere, g.peakMemory = true, memory
			c.writer.then = append(c.writer.then, func() { done(true, nil) })
		}, err
	})
}

// compact frees the entries that the base holds. A leader keeps those that a
// follower still needs, unless a snapshot would be less to send.
func (g *group) compact() {
	base := g.log.BaseIndex()
	upTo := base
	if g.leads() {
		first, _ := g.log.FirstIndex()
		g.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
			if max(p.Next, p.PendingSnapshot+1) < first || g.lags(roster.ID(id)) {
				return // only a snapshot can help it now
			}
			if has := max(p.Match, p.PendingSnapshot); has < upTo && g.log.Bytes(has, base) <= 2*g.logLimit() {
				upTo = has
			}
		})
	}
	g.log.Compact(upTo)
}
