package relay

import (
	"slices"
	"time"

	"seep/internal/errcode"
	"seep/internal/resp"
	"seep/internal/varint"
)

const (
	// MaxAnswer is the size of replies at which a node leaves the rest of a parcel for the next.
	MaxAnswer = 256 << 10
	// maxHeld is the size of replies that may wait for an earlier one. Past
	// it, only that one is asked for.
	maxHeld = 1 << 20
	// window is the most errands in one round.
	window = 4096

	longestPause = 20 * time.Millisecond
)

var (
	replyUnknown = errorReply(errcode.Uncertain.New("the outcome is unknown: the slot's leader was lost " +
		"before it confirmed the command, which may or may not take effect"))
	replyUnserved = errorReply(errcode.ClusterDown.New("The cluster is down for this slot: " +
		"this node cannot get through to its leader; nothing was changed"))
)

func errorReply(err error) []byte {
	var w resp.Writer
	w.Error(err)
	return w.Buf
}

// Batch gathers the errands of one client, and delivers them together.
type Batch struct {
	Network Network
	Local   Line // to this node

	encoded []byte
	errands []errand
	held    int // bytes of replies that have not been handed over
	trips   []trip

	watch    Watch  // of the delivery that is under way
	watchers []Line // those that may hold a watch
}

type errand struct {
	from, to int // in encoded
	group    uint8
	reads    bool
	reply    []byte // nil until it has one

	outcome Outcome // of its last trip
}

// trip is the parcel of one round for one node.
type trip struct {
	line    Line
	parcel  []byte
	errands []*errand
	await   func() (answer []byte, sent bool)
}

// Add copies an errand into the batch. One that only reads may run twice.
func (b *Batch) Add(e Errand, reads bool) {
	from := len(b.encoded)
	b.encoded = e.appendTo(b.encoded)
	b.errands = append(b.errands, errand{from: from, to: len(b.encoded), group: uint8(e.Group), reads: reads})
}

// Size returns the bytes of the errands that have gathered.
func (b *Batch) Size() int { return len(b.encoded) }

// Held returns the bytes that the batch holds.
func (b *Batch) Held() int {
	const perErrand = 64 // its places in errands and in a trip
	held := cap(b.encoded) + cap(b.errands)*perErrand + b.held
	for _, t := range b.trips[:cap(b.trips)] {
		held += cap(t.parcel)
	}
	return held
}

// Release lets go of the buffers of an empty batch.
func (b *Batch) Release() { b.encoded, b.errands, b.trips = nil, nil, nil }

// Deliver has every errand run, passes their replies to take in order, and
// leaves the batch empty. What cannot be done gets an error for a reply.
func (b *Batch) Deliver(watch Watch, take func(reply []byte)) {
	b.watch = watch
	var stalled time.Time
	for open := b.errands; len(open) > 0; {
		round := open[:min(len(open), window)]
		if b.held > maxHeld {
			round = open[:1]
		}
		switch {
		case b.round(round):
			stalled = time.Time{}
		case stalled.IsZero():
			stalled = time.Now()
		case time.Since(stalled) < b.Network.Patience():
			time.Sleep(min(time.Millisecond+time.Since(stalled)/4, longestPause))
		default:
			for i := range round {
				b.settle(&round[i], replyUnserved)
			}
		}
		for ; len(open) > 0 && open[0].reply != nil; open = open[1:] {
			take(open[0].reply)
			b.held, open[0].reply = b.held-len(open[0].reply), nil
		}
	}
	const keptBytes = 256 << 10
	if b.encoded, b.errands = b.encoded[:0], b.errands[:0]; b.Held() > keptBytes {
		b.Release()
	}
}

// settle gives an errand its reply, unless it has one.
func (b *Batch) settle(e *errand, reply []byte) {
	if e.reply == nil {
		e.reply, b.held = reply, b.held+len(reply)
	}
}

// round sends each leader one parcel, and reports whether any errand has got its reply.
func (b *Batch) round(errands []errand) (progress bool) {
	before := b.held
	b.pack(errands)
	for i := range b.trips {
		t := &b.trips[i]
		t.await = t.line.Send(t.parcel)
		if b.watch.ID != 0 && !slices.Contains(b.watchers, t.line) {
			b.watchers = append(b.watchers, t.line)
		}
	}
	// This node's share runs when it is awaited, so that comes first.
	if i := slices.IndexFunc(b.trips, func(t trip) bool { return t.line == b.Local }); i > 0 {
		b.trips[0], b.trips[i] = b.trips[i], b.trips[0]
	}
	for i := range b.trips {
		t := &b.trips[i]
		b.unpack(t)
		clear(t.errands)
		t.line, t.await = nil, nil
	}
	return b.held > before
}

// pack sorts the errands that have no reply into trips. It asks only once who
// leads a group, or two nodes might each get part of its errands.
func (b *Batch) pack(errands []errand) {
	var tripOf [maxGroups]int16 // 1 more than the index
	b.trips = b.trips[:0]
	for i := range errands {
		e := &errands[i]
		if e.reply != nil {
			continue
		}
		if tripOf[e.group] == 0 {
			line, err := b.Network.Leader(int(e.group))
			if err != nil {
				b.refuse(errands[i:], e.group, err)
				continue
			}
			tripOf[e.group] = int16(b.tripTo(line) + 1)
		}
		t := &b.trips[tripOf[e.group]-1]
		t.parcel, t.errands = append(t.parcel, b.encoded[e.from:e.to]...), append(t.errands, e)
	}
}

func (b *Batch) refuse(errands []errand, group uint8, reason error) {
	reply := errorReply(reason)
	for i := range errands {
		if errands[i].group == group {
			b.settle(&errands[i], reply)
		}
	}
}

// tripTo returns the index of the trip on a line, and starts one if need be.
func (b *Batch) tripTo(line Line) int {
	if line == nil {
		line = b.Local
	}
	i := slices.IndexFunc(b.trips, func(t trip) bool { return t.line == line })
	if i < 0 {
		i = len(b.trips)
		b.trips = slices.Grow(b.trips, 1)[:i+1] // with the buffers of an earlier round
		t := &b.trips[i]
		t.line, t.parcel, t.errands = line, b.watch.appendTo(t.parcel[:0]), t.errands[:0]
	}
	return i
}

// unpack awaits a trip, and settles those of its errands that must not be sent again.
func (b *Batch) unpack(t *trip) {
	answer, sent := t.await()
	if len(answer) == 0 && !sent {
		return
	}
	r := varint.NewReader(answer)
	for _, e := range t.errands {
		var reply []byte
		if e.outcome, reply = readAnswer(&r); e.outcome == Done {
			b.settle(e, reply)
		}
	}
	// A read that was repeated after a later errand of its group could see what that did.
	var overtaken [maxGroups]bool
	for _, e := range slices.Backward(t.errands) {
		if e.outcome == Unknown && (!e.reads || overtaken[e.group]) {
			b.settle(e, replyUnknown)
		}
		overtaken[e.group] = overtaken[e.group] || e.reply != nil
	}
}

// EndWatch tells the nodes that were sent a watch to forget it, and does not wait for them.
func (b *Batch) EndWatch(w Watch) {
	for _, line := range b.watchers {
		go line.Send(w.appendTo(nil))()
	}
	b.watchers = nil
}

// Broadcast has every other node that is up run an errand that needs no leader.
// It returns the replies of those that answer.
func Broadcast(network Network, e Errand) (replies [][]byte) {
	parcel := e.appendTo(Watch{}.appendTo(nil))
	var awaits []func() ([]byte, bool)
	for _, line := range network.Others() {
		awaits = append(awaits, line.Send(parcel))
	}
	for _, await := range awaits {
		answer, _ := await()
		if outcome, reply := readAnswer(new(varint.NewReader(answer))); outcome == Done {
			replies = append(replies, reply)
		}
	}
	return replies
}
