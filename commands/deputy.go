package commands

import (
	"errors"
	"math/rand/v2"
	"sync"

	"seep/relay"
	"seep/resp"
	"seep/store"
)

var errNotHere = errors.New("TRYAGAIN this node does not lead the slot; nothing was changed")

// Desk runs parcels from the plain port of a node, which has authenticated their
// clients. It is safe for concurrent use.
type Desk struct {
	engine *Engine
	idle   sync.Pool // of deputies

	mu       sync.Mutex
	watching map[uint64]*deputy
}

// deputy is a session that stands in for a client of a plain port, for one
// parcel or for as long as it watches keys.
type deputy struct {
	Session
	parcel   relay.Parcel
	outcomes []relay.Outcome
	group    int    // of the errand that runs
	watches  uint64 // the WATCH commands that it has run
}

// NewDesk returns a desk for the parcels of one node.
func (e *Engine) NewDesk() *Desk {
	desk := &Desk{engine: e, watching: make(map[uint64]*deputy)}
	desk.idle.New = func() any {
		d := &deputy{Session: Session{engine: e, watchSlot: noSlot, authenticated: true}}
		d.deputy, d.ledger.stripe = d, &e.stripes[rand.IntN(stripes)]
		return d
	}
	return desk
}

// Send implements relay.Line for the desk's own node.
func (desk *Desk) Send(parcel []byte) func() ([]byte, bool) {
	return func() ([]byte, bool) { return desk.Answer(parcel), true }
}

// Answer runs a parcel, and returns its answer once the replies in it are safe.
// A malformed one gets none.
func (desk *Desk) Answer(parcel []byte) []byte {
	desk.engine.Buffers.Add(int64(len(parcel)))
	defer desk.engine.Buffers.Add(-int64(len(parcel)))
	d := desk.idle.Get().(*deputy)
	defer desk.idle.Put(d)
	defer d.parcel.Reset()
	switch {
	case !d.parcel.Parse(parcel, store.Databases):
		return nil
	case d.parcel.Watch.ID != 0:
		return desk.answerWatching(d.parcel.Watch, d.parcel.Errands)
	default:
		defer d.endMulti()
		return d.run(d.parcel.Errands)
	}
}

// answerWatching runs a WATCH, or an EXEC that depends on some.
func (desk *Desk) answerWatching(w relay.Watch, errands []relay.Errand) (answer []byte) {
	d := desk.takeWatcher(w.ID)
	switch {
	case len(errands) != 1: // the watch has ended
	case d.watches != w.Count:
		// Another node led the slot for some of them, so the EXEC has to fail.
		reply := resp.Writer{Proto: errands[0].Proto}
		if len(errands[0].Requests) > 1 {
			reply.NullArray()
		} else {
			reply.OK()
		}
		answer = relay.AppendAnswer(nil, relay.Done, reply.Buf)
	default:
		if answer = d.run(errands); d.outcomes[0] == relay.Done && d.watchSlot != noSlot {
			d.watches++
			desk.mu.Lock()
			defer desk.mu.Unlock()
			desk.watching[w.ID] = d
			return answer
		}
	}
	d.endMulti()
	d.watches = 0
	desk.idle.Put(d)
	return answer
}

func (desk *Desk) takeWatcher(id uint64) *deputy {
	desk.mu.Lock()
	defer desk.mu.Unlock()
	d := desk.watching[id]
	if d == nil {
		return desk.idle.Get().(*deputy)
	}
	delete(desk.watching, id)
	return d
}

// Close ends the watches. No Answer may be running.
func (desk *Desk) Close() {
	for _, d := range desk.watching {
		d.endMulti()
	}
}

// run runs errands as one batch, and returns their answer.
func (d *deputy) run(errands []relay.Errand) []byte {
	b := &d.batch
	d.beginBatch()
	d.LimitReplies(d.engine.Settings.Current().MaxMemoryClients)
	// Should this node take a group over just now, later errands must not overtake one that it refused.
	var refused [store.Shards]bool
	d.outcomes = d.outcomes[:0]
	for i := range errands {
		e, outcome := &errands[i], relay.Done
		if refused[e.Group] || len(b.reply.Buf) > relay.MaxAnswer || !d.runErrand(e) {
			refused[e.Group], outcome = true, relay.NotRun
		}
		d.outcomes = append(d.outcomes, outcome)
		b.endReply()
	}
	d.postLines()
	failures := b.wait()
	const perErrand = 4
	answer, start := make([]byte, 0, len(b.reply.Buf)+perErrand*len(errands)), 0
	for i, end := range b.ends {
		reply := b.reply.Buf[start:end]
		if start = end; failures != nil && failures[i] != nil && d.outcomes[i] == relay.Done {
			d.outcomes[i], reply = relay.Unknown, nil
		}
		answer = relay.AppendAnswer(answer, d.outcomes[i], reply)
	}
	d.ledger.post(0, 0)
	d.endBatch()
	return answer
}

// runErrand writes an errand's reply, or reports that this node cannot run it.
func (d *deputy) runErrand(e *relay.Errand) bool {
	reply := &d.batch.reply
	d.group, d.db, reply.Proto = e.Group, e.DB, e.Proto
	start, hits := len(reply.Buf), d.hits.Len()
	var err error
	for _, args := range e.Requests {
		reply.Rewind(start)
		err = d.dispatch(args)
	}
	if err == nil {
		return true
	}
	reply.Rewind(start)
	d.hits.Rewind(hits)
	if errors.Is(err, errNotHere) {
		return false
	}
	reply.Error(err.Error())
	return true
}

// route never waits for an election, which would hold up the other groups of the parcel.
func (d *deputy) route(slot int) (*store.Store, error) {
	if st := d.engine.Topology.Serving(slot); st != nil {
		return st, nil
	}
	return nil, errNotHere
}

// covers reports whether a command over all keys has to look at a shard.
func (d *deputy) covers(shard int) bool {
	return d.engine.Network.Group(shard*store.SlotsPerShard) == d.group
}
