package commands

import (
	"errors"
	"net"

	"seep/cluster/relay"
	"seep/internal/resp"
	"seep/internal/slot"
)

// Network is what the plain port needs of a cluster.
type Network interface {
	relay.Network
	// LoneMap returns the slot map that a lone node would show a client of the local address.
	LoneMap(local net.Addr) *slot.Map
}

// errRelay is how a session of the plain port learns that a request needs keys.
var errRelay = errors.New("the request has to be relayed")

// plain is the part of a session that makes a cluster look like a lone node.
//
// Such a session runs only what needs no keys. For the rest it leaves gaps in
// its replies and gathers errands, which deputies run, here or on other nodes.
type plain struct {
	*Session
	errands relay.Batch
	gaps    []gap
	tally   tally // of the first gap

	out    []byte // the replies up to the first gap
	copied int    // how much of the session's own replies is in out, or was sent

	watched    relay.Watch
	watchBytes int // that deputies hold for it
}

// gap is the place of a reply that has yet to come.
type gap struct {
	at      int // in the session's own replies
	parts   int // if not 0, the number of errands whose replies add up to it
	writes  bool
	command *command
}

func newPlain(s *Session) *plain {
	return &plain{Session: s, errands: relay.Batch{Network: s.engine.Network, Local: s.engine.desk}}
}

// run does for a client of the plain port what the end of dispatch does for others.
func (p *plain) run(cmd *command, args [][]byte) error {
	p.endWatch()
	c := p.prepare(cmd, args, &p.batch.reply)
	p.slot = noSlot
	crosses := p.claim(c.keys) != nil
	p.tx.Reset()

	switch name := cmd.fullName; {
	case crosses:
		return p.acrossSlots(c, args)
	case name == "exec":
		return p.exec(c)
	case name == "watch":
		return p.watchKeys(c, args)
	case cmd.keys.any():
		return p.keyed(cmd, args)
	default:
		return p.keyless(c, args)
	}
}

// keyed handles a command whose keys, if it declares any, are in one slot.
func (p *plain) keyed(cmd *command, args [][]byte) error {
	if p.slot == noSlot {
		// It runs here, up to its first use of a key.
		c := p.prepare(cmd, args, &p.batch.reply)
		if err := p.transactKeys(noSlot, func() error { return nil }, c.run); !errors.Is(err, errRelay) {
			return err
		}
	}
	p.forward(cmd.flags&readOnly != 0, p.outbound(cmd, args))
	return nil
}

// outbound returns a request as its leader gets it, and notes what it will read there.
func (p *plain) outbound(cmd *command, args [][]byte) [][]byte {
	if t := p.tracking; t != nil && t.caches() {
		if t.note(cmd, args); cmd.isScript() {
			t.readBytes = maxTrackedBytes + 1 // it may read any key of its slot
		}
	}
	return p.withSource(cmd, args)
}

// withSource turns EVALSHA into EVAL, since the script may be new to the leader.
// For the same reason this node keeps the script of an EVAL.
func (p *plain) withSource(cmd *command, args [][]byte) [][]byte {
	var eval string
	switch cmd.fullName {
	case "eval", "eval_ro":
		_, _ = p.engine.scripts.Compile(args[1]) // the leader tells what is wrong with it
		return args
	case "evalsha":
		eval = "eval"
	case "evalsha_ro":
		eval = "eval_ro"
	default:
		return args
	}
	if s := p.engine.scripts.Find(args[1]); s != nil {
		return append([][]byte{[]byte(eval), s.Source}, args[2:]...)
	}
	return args
}

func (p *plain) errand(slot int, requests ...resp.Request) relay.Errand {
	return relay.Errand{Group: p.engine.Network.Group(slot), DB: p.db, Proto: p.batch.reply.Proto, Requests: requests}
}

// forward leaves the reply to the leader of the session's slot.
func (p *plain) forward(reads bool, requests ...resp.Request) {
	p.errands.Add(p.errand(p.slot, requests...), reads)
	p.leaveGap(gap{})
}

func (p *plain) leaveGap(g gap) {
	g.at, g.command = len(p.batch.reply.Buf), p.lastCommand
	p.gaps, p.batch.away = append(p.gaps, g), p.errands.Size()
}

// ask returns the reply to an errand, which runs after all earlier ones.
func (p *plain) ask(e relay.Errand, reads bool, w relay.Watch) (reply resp.Reply) {
	p.settle()
	p.errands.Add(e, reads)
	p.errands.Deliver(w, func(got []byte) { reply = got })
	return reply
}

// settle runs the errands that have gathered, and fills their gaps.
func (p *plain) settle() {
	gaps := p.gaps
	p.errands.Deliver(relay.Watch{}, func(reply []byte) {
		g := &gaps[0]
		if g.parts > 0 {
			if p.tally.add(reply, p.batch.reply.Max); p.tally.parts < g.parts {
				return
			}
			reply, p.tally = p.tally.reply(g.writes), tally{}
		}
		if err := resp.Reply(reply).Err(); err != nil {
			p.ledger.countError(err)
			p.ledger.of(g.command).failed++
		}
		p.out = append(append(p.out, p.batch.reply.Buf[p.copied:g.at]...), reply...)
		p.copied, gaps = g.at, gaps[1:]
		// Small requests may have big replies, which must not pile up.
		const sendAt = 64 << 10
		if len(p.out) >= sendAt {
			p.ledger.bytesOut += len(p.out)
			p.peer.Send(p.out)
			p.out = p.out[:0]
		}
	})
	p.gaps, p.batch.away = p.gaps[:0], 0
}

// replies completes the session's own replies, and ends the batch.
func (p *plain) replies(own []byte) []byte {
	p.settle()
	p.endWatch()
	all := append(p.out, own[p.copied:]...) //nolint:gocritic // out takes the memory back below
	if p.out, p.copied = all[:0], 0; cap(all) > keptReplyBytes {
		p.out = nil
	}
	return all
}

// pass makes a deputy's reply that of the session.
func (p *plain) pass(reply resp.Reply) error {
	p.batch.reply.Buf = append(p.batch.reply.Buf, reply...)
	return nil
}

func (p *plain) held() int {
	if p == nil {
		return 0
	}
	const perGap = 32
	return p.errands.Held() + cap(p.gaps)*perGap + cap(p.out) + cap(p.tally.elements) + p.watchBytes
}

func (p *plain) release() {
	if p != nil {
		p.errands.Release()
		p.gaps, p.out = nil, nil
	}
}
