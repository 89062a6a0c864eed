package commands

import (
	"errors"

	"seep/cluster/relay"
	"seep/internal/errcode"
	"seep/store"
)

var errNotHere = errcode.TryAgain.New("this node does not lead the slot; nothing was changed")

// deputy is a session that stands in for a client of a plain port, for one
// parcel or for as long as it watches keys.
type deputy struct {
	Session
	parcel   relay.Parcel
	outcomes []relay.Outcome
	group    int    // of the errand that runs
	watches  uint64 // the WATCH commands that it has run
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
	reply.Error(err)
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
