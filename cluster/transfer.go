package cluster

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"seep/cluster/roster"
	"seep/cluster/transport"
	"seep/persist/disk"
	"seep/persist/snapshot"
	"seep/store"
)

// A snapshot travels on a connection of its own, so that it holds up nothing
// else: Raft's message, the file in frames, an empty frame, and back a verdict.
// The context of the message is the size of the file, in 8 bytes, or is empty.
const (
	transferChunk = 256 << 10
	// transferTimeout allows for the receiver's disk, which syncs and checks the whole file.
	transferTimeout = time.Minute
)

var errNoReplica = errors.New("the node has yet to learn that the group is placed on it")

func (g *group) sendSnapshot(m *pb.Message) {
	c, to := g.cluster, m.GetTo()
	p := c.peers[roster.ID(to)]
	if p == nil || !p.up || g.learns(p.id) && g.predatesMembers() {
		g.raft.ReportSnapshot(to, raft.SnapshotFailure)
		return
	}
	content := io.NopCloser(io.MultiReader())
	// It is opened here, before a newer snapshot can have it removed.
	if f, _ := openSnapshotData(m.Snapshot); f != 0 {
		var err error
		if content, err = os.Open(c.dir.Path(f.name())); err != nil {
			g.logger().Warn("cannot send a snapshot", "error", err)
			g.raft.ReportSnapshot(to, raft.SnapshotFailure)
			return
		}
	}
	m.Context = binary.LittleEndian.AppendUint64(nil, uint64(g.fileSize))
	lagging := g.lags(p.id) // then it has logged why it refuses
	bus, hello, opening := p.bus, c.hello(purposeSnapshot, p.id), appendRaft(nil, g.number, m)
	c.running.Go(func() {
		defer content.Close() //nolint:errcheck // it was only read
		err := c.network.Dial(c.ctx, bus, hello, func(conn *transport.Conn) error { return sendFile(conn, opening, content) })
		if err != nil && c.ctx.Err() == nil {
			if !lagging {
				g.logger().Warn("cannot send a snapshot", "to", p.id, "error", err)
			}
			c.pause(c.timeout)
			c.post(func() { g.raft.ReportSnapshot(to, raft.SnapshotFailure) })
			return
		}
		c.post(func() {
			c.counters.SnapshotsSent++
			g.raft.ReportSnapshot(to, raft.SnapshotFinish)
		})
	})
}

func sendFile(conn *transport.Conn, opening []byte, content io.Reader) error {
	if err := conn.Write(opening); err != nil {
		return err
	}
	for chunk := make([]byte, transferChunk); ; {
		n, err := content.Read(chunk)
		if err != nil && err != io.EOF {
			return err
		}
		if err := conn.Write(chunk[:n]); err != nil {
			return err
		}
		if n == 0 {
			conn.Timeout = transferTimeout
			return conn.ReadVerdict()
		}
	}
}

func (p *peer) receiveSnapshot(conn *transport.Conn) error {
	c := p.cluster
	opening, err := conn.Read()
	if err != nil {
		return err
	}
	m, err := decodeMessage(opening, p.id, c.id)
	if err != nil || m.raft.GetType() != pb.MsgSnap {
		return errors.Join(errMalformed, err)
	}
	end, err := c.beginReceiving(m)
	if err != nil {
		return errors.Join(err, conn.WriteVerdict(err))
	}
	defer end()
	f, extra := openSnapshotData(m.raft.Snapshot)
	if f == 0 {
		_, err = conn.Read()
	} else {
		f = c.newFile()
		err = c.receiveFile(conn, f.name())
	}
	if err != nil {
		return errors.Join(err, conn.WriteVerdict(err))
	}
	m.raft.Snapshot.Data = snapshotData(f, extra)
	adopted := false
	ran := c.ask(func() {
		if g := c.group(m.group); g != nil {
			g.step(m.raft)
			g.advance()
			adopted = g.file == f
		}
	})
	if ran && !adopted && f != 0 {
		err = c.dir.Remove(f.name())
	}
	return errors.Join(err, conn.WriteVerdict(nil))
}

// beginReceiving sets disk space aside for the snapshot that a message opens, until end is called.
func (c *Cluster) beginReceiving(m message) (end func(), err error) {
	var size int64
	if len(m.raft.Context) == 8 {
		size = int64(min(binary.LittleEndian.Uint64(m.raft.Context), unlimited))
	}
	var g *group
	err = errStopped
	c.ask(func() {
		g = c.group(m.group)
		switch {
		case g == nil:
			err = errNoReplica
		case size > 0 && !g.hasRoomForSnapshot(size):
			err = syscall.ENOSPC
		default:
			err = nil
			c.space.incoming += size
		}
	})
	if err != nil {
		return nil, err
	}
	c.space.reserve.BeginSnapshot(c.writer.written.Load())
	return func() {
		c.post(func() {
			c.space.incoming -= size
			g.endSnapshot()
		})
	}, nil
}

// receiveFile leaves a snapshot file that is whole and on disk, or none.
func (c *Cluster) receiveFile(conn *transport.Conn, name string) error {
	err := c.dir.Publish(name, func(f *disk.File) error {
		for offset := int64(0); ; {
			chunk, err := conn.Read()
			if err != nil || len(chunk) == 0 {
				return err
			}
			if err := f.Put(chunk, offset); err != nil {
				return err
			}
			offset += int64(len(chunk))
		}
	})
	if err != nil {
		return err
	}
	if _, err := snapshot.Open(c.dir, name, store.Format); err != nil {
		return errors.Join(err, c.dir.Remove(name))
	}
	return nil
}
