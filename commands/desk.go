package commands

import (
	"math/rand/v2"
	"sync"

	"seep/cluster/relay"
	"seep/internal/resp"
	"seep/store"
)

// Desk runs parcels from the plain port of a node, which has authenticated their
// clients. It is safe for concurrent use.
type Desk struct {
	engine *Engine
	idle   sync.Pool // of deputies

	mu       sync.Mutex
	watching map[uint64]*deputy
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
