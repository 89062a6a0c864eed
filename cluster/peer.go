package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	pb "go.etcd.io/raft/v3/raftpb"

	"seep/cluster/roster"
	"seep/cluster/transport"
)

// peer is another node, as the loop knows it. Each of two nodes dials the
// other, and sends on the connection that it dialled.
type peer struct {
	cluster *Cluster
	id      roster.ID
	bus     string
	link    *transport.Link
	hangUp  context.CancelFunc
	frames  []byte // to send at the end of this turn of the loop
	format  int    // that frames has announced

	// outdated is set while its build is refused. It would hang up on every link, so none is dialled.
	outdated atomic.Bool

	inbound *transport.Conn // the newest connection that it has dialled
	reads   int             // the newest format that it reads, as it said then
	up      bool
	since   int // the tick at which up last changed
	heard   int // the tick of its last frame
	report  report
}

// connect starts dialling a peer at an address, in place of any that it had.
func (p *peer) connect(bus string) {
	c := p.cluster
	if p.hangUp != nil {
		p.hangUp()
	}
	ctx, hangUp := context.WithCancel(c.ctx)
	link, hello := transport.NewLink(), c.hello(purposeLink, p.id)
	p.bus, p.link, p.hangUp = bus, link, hangUp
	c.running.Go(func() {
		for told := (complaints{}); ctx.Err() == nil; c.pause(c.tickInterval()) {
			if p.outdated.Load() {
				continue
			}
			err := c.network.Dial(ctx, bus, hello, func(conn *transport.Conn) error {
				clear(told)
				return link.Pump(conn, func() { c.post(c.report) })
			})
			if _, refused := errors.AsType[transport.Refusal](err); refused {
				c.swapRosters(bus)
			}
			if ctx.Err() == nil && told.isNew(err) {
				c.opts.Logger.Warn("cannot reach a node; will keep trying", "node", p.id, "address", bus, "error", err)
			}
		}
	})
}

// complaints keeps a failure that repeats from filling the log.
type complaints map[string]bool

// isNew goes by the root cause alone, since repeats differ in details such as ports.
func (told complaints) isNew(err error) bool {
	text := err.Error()
	cause := text[strings.LastIndexByte(text, ':')+1:]
	known := told[cause]
	told[cause] = true
	return !known
}

// queue adds a frame to those for the peer. Each write announces its format,
// since a link may lose any earlier one. A build that knows only the first
// format hangs up at that frame, before it has taken anything that it cannot read.
func (p *peer) queue(fill func([]byte) []byte) {
	if format := p.cluster.format(); format > max(p.format, firstFormat) {
		p.frames = transport.AppendFrame(p.frames, func(b []byte) []byte { return append(b, frameFormat, byte(format)) })
		p.format = format
	}
	p.frames = transport.AppendFrame(p.frames, fill)
}

func (p *peer) send(group int, m *pb.Message) {
	p.queue(func(b []byte) []byte { return appendRaft(b, group, m) })
}

// flush sends all that has gathered in one write. Raft makes up for what is lost.
func (p *peer) flush() {
	const keptBytes = 1 << 20
	if len(p.frames) == 0 {
		return
	}
	if !p.cluster.stalled() && !p.link.Send(p.frames) {
		for _, g := range p.cluster.groups {
			g.raft.ReportUnreachable(uint64(p.id))
		}
	}
	p.format = 0
	if p.frames = p.frames[:0]; cap(p.frames) > keptBytes {
		p.frames = nil
	}
}

func (p *peer) tick() {
	p.queue(func(b []byte) []byte { return b })
	if p.cluster.ticks-p.heard > electionTicks {
		p.setUp(false)
	}
}

// listen passes on what a peer's link sends. Reads is the newest format that the peer reads.
func (p *peer) listen(conn *transport.Conn, reads int) error {
	c := p.cluster
	c.post(func() { p.inbound, p.reads, c.reroute = conn, reads, true })
	defer c.post(func() {
		if p.inbound == conn {
			p.setUp(false)
		}
	})
	var messages []message
	return conn.Receive(func(frame []byte, more bool) error {
		m, err := decodeMessage(frame, p.id, c.id)
		if err != nil || m.raft.GetType() == pb.MsgSnap {
			return errors.Join(errMalformed, err)
		}
		if messages = append(messages, m); !more {
			together := messages
			messages = nil
			c.post(func() {
				if c.peers[p.id] == p && reads >= c.format() {
					p.receive(together)
				} else {
					conn.Close() // it will dial again, and learn that it has been removed or is too old
				}
			})
		}
		return nil
	})
}

// receive handles the messages that came together on a connection.
func (p *peer) receive(messages []message) {
	c := p.cluster
	p.heard = c.ticks
	for _, m := range messages {
		if m.format != 0 {
			if c.raiseFormat(m.format) != nil {
				return
			}
		} else if m.report != nil {
			p.takeReport(m.report)
		} else if g := c.group(m.group); g != nil {
			g.receive(p, m)
		}
	}
	p.setUp(true)
}

func (p *peer) setUp(up bool) {
	c := p.cluster
	if up == p.up {
		return
	}
	p.up, p.since, c.changed = up, c.ticks, true
	if up {
		c.opts.Logger.Info("a node is up", "node", p.id, "address", p.bus)
	} else {
		c.opts.Logger.Warn("a node is down", "node", p.id, "address", p.bus)
	}
	for _, g := range c.groups {
		g.peerChanged(p)
	}
}

func (p *peer) upFor() int { return p.cluster.ticks - p.since }

// welcomes reports whether a peer, which may be nil, could lead a group at once.
func (p *peer) welcomes(group int) bool {
	return p != nil && p.up && !p.report.Leaving && !slices.Contains(p.report.Behind, group) && !p.cluster.tooFullToLead(p.id, group)
}
