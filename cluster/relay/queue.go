package relay

import (
	"encoding/binary"
	"slices"
	"time"

	"seep/internal/errcode"
	"seep/internal/resp"
	"seep/internal/varint"
)

const (
	// MaxAnswer is the size of replies at which a node leaves the rest of a batch for the next.
	MaxAnswer = 256 << 10
	// maxHeld is the size of replies that may wait for an earlier one. Past
	// it, only that one is asked for.
	maxHeld = 1 << 20
	// window is the most requests in one round.
	window = 4096

	longestPause = 20 * time.Millisecond
)

// ErrUncertain is the reply to a request that may or may not have taken effect.
var ErrUncertain = errcode.Uncertain.New("the outcome is unknown: the slot's leader was lost " +
	"before it confirmed the command, which may or may not take effect")

var (
	replyUnknown  = errorReply(ErrUncertain)
	replyUnserved = errorReply(errcode.ClusterDown.New("The cluster is down for this slot: " +
		"this node cannot get through to its leader; nothing was changed"))
)

func errorReply(err error) []byte {
	var w resp.Writer
	w.Error(err)
	return w.Buf
}

// Queue gathers the requests of one client, and delivers them together.
type Queue struct {
	Local   Peer // to this node
	Streams *Streams

	encoded  []byte
	requests []request
	held     int // bytes of replies that have not been handed over
	sends    []send

	watchers []Peer // those that may hold a watch

	// Of the delivery that is under way:
	watch      Watch
	stream     *stream   // nil in a cluster of format 1
	round      Round     // the latest
	doubtSince time.Time // when the first round began that left a write in doubt
}

type request struct {
	from, to int // in encoded
	place    int // in the queue
	group    uint8
	reads    bool
	reply    []byte // nil until it has one

	outcome Outcome // of its last send
	inDoubt bool    // it writes, and may have run
}

// send is the batch of one round for one node.
type send struct {
	peer     Peer
	batch    []byte
	requests []*request
	await    func() (answer []byte, sent bool)
}

// Add copies a request into the queue. One that only reads may run twice.
func (q *Queue) Add(e Request, reads bool) {
	from := len(q.encoded)
	q.encoded = e.appendTo(q.encoded)
	q.requests = append(q.requests, request{place: len(q.requests), from: from, to: len(q.encoded), group: uint8(e.Group), reads: reads})
}

// Size returns the bytes of the requests that have gathered.
func (q *Queue) Size() int { return len(q.encoded) }

// Held returns the bytes that the queue holds.
func (q *Queue) Held() int {
	const perRequest = 64 // its places in requests and in a send
	held := cap(q.encoded) + cap(q.requests)*perRequest + q.held
	for _, t := range q.sends[:cap(q.sends)] {
		held += cap(t.batch)
	}
	return held
}

// Release lets go of the buffers of an empty queue.
func (q *Queue) Release() { q.encoded, q.requests, q.sends = nil, nil, nil }

// Deliver has every request run, passes their replies to take in order, and
// leaves the queue empty. What cannot be done gets an error for a reply.
func (q *Queue) Deliver(network Network, watch Watch, take func(reply []byte)) {
	q.watch, q.round, q.doubtSince = watch, Round{}, time.Time{}
	if network.Require(StreamFormat) == nil {
		q.stream = q.Streams.take()
		defer q.returnStream(len(q.requests))
	}
	var stalled time.Time
	for open := q.requests; len(open) > 0; {
		round := open[:min(len(open), window)]
		if q.held > maxHeld {
			round = open[:1]
		}
		switch {
		case q.sendRound(network, round):
			stalled = time.Time{}
		case stalled.IsZero():
			stalled = time.Now()
		case time.Since(stalled) < network.Patience():
			time.Sleep(min(time.Millisecond+time.Since(stalled)/4, longestPause))
		default:
			for i := range round {
				q.giveUp(&round[i], replyUnserved)
			}
		}
		for ; len(open) > 0 && open[0].reply != nil; open = open[1:] {
			take(open[0].reply)
			q.held -= len(open[0].reply)
			open[0].reply = nil
		}
	}
	const keptBytes = 256 << 10
	q.encoded, q.requests = q.encoded[:0], q.requests[:0]
	if q.Held() > keptBytes {
		q.Release()
	}
}

func (q *Queue) returnStream(requests int) {
	q.stream.next += uint64(requests)
	q.Streams.put(q.stream)
	q.stream = nil
}

// giveUp answers a request with a reply that says that it has not run, unless it may have.
func (q *Queue) giveUp(e *request, reply []byte) {
	if e.inDoubt {
		reply = replyUnknown
	}
	q.answer(e, reply)
}

// answer gives a request its reply, unless it has one.
func (q *Queue) answer(e *request, reply []byte) {
	if e.reply == nil {
		e.reply = reply
		q.held += len(reply)
	}
}

// sendRound sends each leader one batch, and reports whether any request has got its reply.
func (q *Queue) sendRound(network Network, requests []request) (progress bool) {
	before, began := q.held, time.Now()
	if s := q.stream; s != nil {
		s.rounds++
		q.round = Round{Stream: s.id, Number: s.rounds, Answered: s.next + uint64(requests[0].place)}
	}
	q.pack(network, requests)
	for i := range q.sends {
		t := &q.sends[i]
		t.await = t.peer.Send(t.batch)
		if q.watch.ID != 0 && !slices.Contains(q.watchers, t.peer) {
			q.watchers = append(q.watchers, t.peer)
		}
	}
	// This node's share runs when it is awaited, so that comes first.
	if i := slices.IndexFunc(q.sends, func(t send) bool { return t.peer == q.Local }); i > 0 {
		q.sends[0], q.sends[i] = q.sends[i], q.sends[0]
	}
	for i := range q.sends {
		t := &q.sends[i]
		if q.unpack(t) && q.doubtSince.IsZero() {
			q.doubtSince = began
		}
		clear(t.requests)
		t.peer, t.await = nil, nil
	}
	return q.held > before
}

// pack sorts the requests that have no reply into sends. It asks only once who
// leads a group, or two nodes might each get part of its requests.
func (q *Queue) pack(network Network, requests []request) {
	var sendOf [MaxGroups]int16 // 1 more than the index
	q.sends = q.sends[:0]
	for i := range requests {
		e := &requests[i]
		if e.reply != nil {
			continue
		}
		if sendOf[e.group] == 0 {
			peer, err := network.Leader(int(e.group))
			if err != nil {
				q.refuse(requests[i:], e.group, err)
				continue
			}
			sendOf[e.group] = int16(q.sendTo(peer) + 1)
		}
		t := &q.sends[sendOf[e.group]-1]
		if q.stream != nil {
			t.batch = binary.AppendUvarint(t.batch, uint64(e.place-requests[0].place))
		}
		t.batch = append(t.batch, q.encoded[e.from:e.to]...)
		t.requests = append(t.requests, e)
	}
}

func (q *Queue) refuse(requests []request, group uint8, reason error) {
	reply := errorReply(reason)
	for i := range requests {
		if requests[i].group == group {
			q.giveUp(&requests[i], reply)
		}
	}
}

// sendTo returns the index of the send to a peer, and starts one if need be.
func (q *Queue) sendTo(peer Peer) int {
	if peer == nil {
		peer = q.Local
	}
	i := slices.IndexFunc(q.sends, func(t send) bool { return t.peer == peer })
	if i < 0 {
		i = len(q.sends)
		q.sends = slices.Grow(q.sends, 1)[:i+1] // with the buffers of an earlier round
		t := &q.sends[i]
		t.peer, t.requests = peer, t.requests[:0]
		if !q.doubtSince.IsZero() {
			q.round.Doubt = time.Since(q.doubtSince) + time.Millisecond
		}
		t.batch = q.watch.appendTo(q.round.appendTo(t.batch[:0]))
	}
	return i
}

// unpack awaits a send, and answers those of its requests that need not or must not
// be sent again. It reports whether that leaves a write in doubt.
func (q *Queue) unpack(t *send) (doubt bool) {
	answer, sent := t.await()
	if len(answer) == 0 && !sent {
		return false
	}
	r := varint.NewReader(answer)
	var unknown [MaxGroups]bool // a later request of the group has to follow it again
	for _, e := range t.requests {
		var reply []byte
		e.outcome, reply = readAnswer(&r)
		if e.outcome == Done && unknown[e.group] && q.stream != nil {
			e.outcome = Unknown
		}
		switch e.outcome {
		case Done:
			q.answer(e, reply)
		case Unknown:
			unknown[e.group] = true
			e.inDoubt = !e.reads
			doubt = doubt || e.inDoubt
		}
	}
	if q.stream == nil {
		q.giveUpDoubts(t)
	}
	return doubt
}

// giveUpDoubts answers the requests that cannot be sent again without a stream.
func (q *Queue) giveUpDoubts(t *send) {
	// A read that was repeated after a later request of its group could see what that did.
	var overtaken [MaxGroups]bool
	for _, e := range slices.Backward(t.requests) {
		if e.outcome == Unknown && (!e.reads || overtaken[e.group]) {
			q.answer(e, replyUnknown)
		}
		overtaken[e.group] = overtaken[e.group] || e.reply != nil
	}
}

// EndWatch tells the nodes that were sent a watch to forget it, and does not wait for them.
func (q *Queue) EndWatch(w Watch) {
	for _, peer := range q.watchers {
		go peer.Send(w.appendTo(nil))()
	}
	q.watchers = nil
}

// Broadcast has every other node that is up run a request that needs no leader.
// It returns the replies of those that answer.
func Broadcast(network Network, e Request) (replies []resp.Reply) {
	batch := e.appendTo(Watch{}.appendTo(nil))
	var awaits []func() ([]byte, bool)
	for _, peer := range network.Others() {
		awaits = append(awaits, peer.Send(batch))
	}
	for _, await := range awaits {
		answer, _ := await()
		if outcome, reply := readAnswer(new(varint.NewReader(answer))); outcome == Done {
			replies = append(replies, reply)
		}
	}
	return replies
}
