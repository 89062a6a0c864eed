package commands

import (
	"sync"

	"seep/internal/resp"
	"seep/store"
)

// maxConvoy is the most commands that share a transaction.
const maxConvoy = 32

// convoy runs quick commands of a pipeline, on one key each, as one
// transaction, to share its cost. Clients cannot tell: if anything fails the
// convoy is undone, and its commands run one by one.
type convoy struct {
	tx       store.Tx
	call     Call
	commands [maxConvoy]*command
	keys     [maxConvoy]*store.Key
	size     int // how many have joined
	ran      int
}

// convoys are shared by all sessions, which keeps one per core in its cache.
var convoys = sync.Pool{New: func() any {
	v := new(convoy)
	v.call.Tx, v.call.positions = &v.tx, []int{1}
	return v
}}

// Pipeline executes requests until they run out, the batch is [Session.Full]
// or the session ends, and returns those that are left.
func (s *Session) Pipeline(requests []resp.Request) []resp.Request {
	for alone := 0; len(requests) > 0 && !s.closing && !s.Full(); {
		ran := 0
		if alone <= 0 && len(requests) > 1 {
			ran, alone = s.tryConvoy(requests[:min(len(requests), maxConvoy)])
		}
		if ran == 0 {
			s.Execute(requests[0])
			ran, alone = 1, alone-1
		}
		requests = requests[ran:]
	}
	return requests
}

// tryConvoy returns how many of the requests it has answered, or else how many
// were in a convoy that failed.
func (s *Session) tryConvoy(requests []resp.Request) (ran, failed int) {
	if s.multi != nil || s.tracking != nil || s.plain != nil || s.deputy != nil || s.Stranger() {
		return 0, 0
	}
	first := s.quick(requests[0])
	if s.touchBatch(); first == nil || s.view.closely {
		return 0, 0
	}
	v := convoys.Get().(*convoy)
	defer v.release()
	v.commands[0], v.keys[0], v.size = first, first.keys.declare(&v.tx, s.db, requests[0][1]), 1
	st := s.engine.Topology.Serving(v.keys[0].Slot())
	if st == nil {
		return 0, 1
	}

	b := &s.batch
	start, replies, hits, lookups := len(b.reply.Buf), len(b.ends), s.hits.Len(), s.ledger.lookups
	position, err := v.tx.Convoy(st, s.readClock(st), func() (err error) {
		defer s.survivePanic(&err, s.db, b.reply.Proto)
		v.gather(s, st, requests)
		return v.run(s, requests)
	})
	if err != nil {
		b.reply.Rewind(start)
		s.hits.Rewind(hits)
		b.ends, s.ledger.lookups = b.ends[:replies], lookups
		return 0, v.size
	}
	s.nowLasts -= v.ran
	b.await(replies, len(b.ends)-1, st, position)
	s.ledger.countQuick(v.commands[:v.ran])
	return v.ran, 0
}

// quick returns the command of a request that can join a convoy, or nil.
func (s *Session) quick(args resp.Request) *command {
	cmd := s.lookUp(args[0])
	if cmd == nil || !cmd.isQuick(args) || cmd.flags&(write|readOnly) == 0 || !cmd.accepts(len(args)) || cmd.keys.first != 1 {
		return nil
	}
	if cmd.keys.last != 1 || cmd.keys.find != nil {
		c := &s.calls[0] // for its room
		if c.positions = cmd.keys.positions(c.positions[:0], args); len(c.positions) != 1 {
			return nil
		}
	}
	return cmd
}

// gather lets the requests after the first join, up to one that cannot.
func (v *convoy) gather(s *Session, st *store.Store, requests []resp.Request) {
	for _, args := range requests[1:] {
		cmd := s.quick(args)
		if cmd == nil {
			break
		}
		key := v.tx.Join(s.db, args[1], cmd.keys.counters)
		if key == nil || st != s.engine.lone && st != s.engine.Topology.Serving(key.Slot()) {
			break
		}
		v.commands[v.size], v.keys[v.size] = cmd, key
		v.size++
	}
	v.tx.Depart()
}

func (v *convoy) run(s *Session, requests []resp.Request) error {
	c := &v.call
	c.session, c.Reply = s, &s.batch.reply
	for i := 0; i < v.size && !s.Full(); i++ {
		s.lastCommand, c.command, c.Args, c.keys = v.commands[i], v.commands[i], requests[i][1:], v.keys[i:i+1]
		if err := c.run(); err != nil {
			return err
		}
		if err := v.tx.Next(); err != nil {
			return err
		}
		s.batch.endReply()
		v.ran++
	}
	return nil
}

func (v *convoy) release() {
	v.tx.Reset() // it may not have run
	v.call.session, v.call.Reply, v.call.Args, v.ran = nil, nil, nil, 0
	convoys.Put(v)
}
