package commands

import (
	"cmp"
	"errors"
	"net"
	"slices"

	"seep/slot"
	"seep/store"
)

// Topology says where the slots are.
type Topology interface {
	// Groups returns the number of stores that the slots are split among, on
	// all nodes together, or 0 on a lone node.
	Groups() int
	// Route returns the store that serves a slot, or the client's reply if no
	// store of this node does. It may wait a moment for an election. Once a
	// store has given store.ErrClosed, it is not returned again.
	Route(slot int) (*store.Store, error)
	// Serving is Route that neither waits nor explains: it returns nil instead.
	Serving(slot int) *store.Store
	// Map returns the slot map for a client that is connected to the local address.
	Map(local net.Addr) *slot.Map
}

// noSlot is the slot of a transaction that has yet to name a key.
const noSlot = -1

var (
	errCrossSlot = errors.New("CROSSSLOT Keys in request don't hash to the same slot")
	errNonLocal  = errors.New("ERR Script attempted to access a non local key in a cluster node: " +
		"all of its keys must hash to the same slot")
	errNotAllSlots = errors.New("ERR in a cluster, a transaction or a script cannot use a command that covers all keys")
	errPartly      = errors.New("UNCERTAIN the command took effect in only some of the node's slots")

	// errFoundSlot starts a transaction over, now that it is known where it belongs.
	errFoundSlot = errors.New("ERR the transaction has to be routed")
)

// claim binds the transaction to the slot of the keys.
func (s *Session) claim(keys []*store.Key) error {
	for _, k := range keys {
		if s.slot == noSlot {
			s.slot = k.Slot()
		} else if k.Slot() != s.slot && s.engine.groups > 1 {
			return errCrossSlot
		}
	}
	return nil
}

// transactKeys runs body as one transaction in the store that has its keys.
// Declare has to declare them, and to claim them, for each attempt.
func (s *Session) transactKeys(first int, declare, body func() error) error {
	for s.slot = first; ; {
		err := declare()
		st := cmp.Or(s.engine.lone, s.engine.keyless)
		if err == nil && s.slot != noSlot {
			st, err = s.route(s.slot)
		}
		if err != nil {
			s.tx.Reset()
			s.restartNested()
			return err
		}
		if err = s.transact(st, body); !s.mustReroute(err) {
			return err
		}
	}
}

// route is Topology.Route for this kind of session.
func (s *Session) route(slot int) (*store.Store, error) {
	switch {
	case s.plain != nil:
		return nil, errRelay
	case s.deputy != nil:
		return s.deputy.route(slot)
	default:
		return s.engine.Topology.Route(slot)
	}
}

func (s *Session) mustReroute(err error) bool {
	return err != nil && s.engine.groups > 0 && (errors.Is(err, store.ErrClosed) || errors.Is(err, errFoundSlot))
}

// claimNested is claim for a command inside a running transaction. A script
// that declared no keys goes where its first key is.
func (s *Session) claimNested(keys []*store.Key) error {
	if s.engine.groups == 0 {
		return nil
	}
	routed := s.slot != noSlot
	crosses := s.claim(keys) != nil
	switch {
	case !routed && s.slot != noSlot:
		s.tx.Abort(errFoundSlot)
	case crosses:
		return errNonLocal
	}
	return nil
}

// checkRoute returns the error that a queued command would get for its keys.
func (s *Session) checkRoute(cmd *command, args [][]byte) error {
	if s.engine.groups == 0 {
		return nil
	}
	defer s.tx.Reset()
	s.slot = noSlot
	err := s.claim(s.prepare(cmd, args, &s.batch.reply).keys)
	if err == nil && s.slot != noSlot && s.plain == nil && s.deputy == nil {
		_, err = s.engine.Topology.Route(s.slot)
	}
	return err
}

// claimAll lets a nested command use every key, if they are all in one store.
func (s *Session) claimAll() error {
	switch {
	case s.engine.groups > 1:
		return errNotAllSlots
	case s.engine.groups == 1 && s.slot == noSlot:
		s.slot = 0
		s.tx.Abort(errFoundSlot)
	}
	return s.tx.Err()
}

// storeOf returns the store of a shard, or nil if another node serves it.
func (s *Session) storeOf(shard int) (*store.Store, error) {
	if s.deputy != nil && !s.deputy.covers(shard) {
		return nil, nil
	}
	st, err := s.route(shard * store.SlotsPerShard)
	if _, moved := errors.AsType[slot.Moved](err); moved {
		return nil, nil
	}
	return st, err
}

// inShard runs part of a command that has the flag allShards, with one shard
// held. Unless the command is nested, the others go on serving meanwhile. It
// passes over a shard that another node serves.
func (c *Call) inShard(shard int, body func()) error {
	s := c.session
	if s.depth > 0 {
		err := s.claimAll()
		if err == nil {
			body()
		}
		return err
	}
	s.pacer.Step()
	for {
		st, err := s.storeOf(shard)
		if st == nil {
			return err
		}
		c.Tx.DeclareShard(shard)
		err = s.transact(st, func() error {
			body()
			return nil
		})
		if !s.mustReroute(err) {
			return err
		}
	}
}

// peekShard is inShard for statistics, which have to be there when a cluster
// is in trouble. It waits for neither a leader nor a commit, and there it cannot be nested.
func (c *Call) peekShard(shard int, body func()) error {
	s := c.session
	if s.engine.groups == 0 {
		return c.inShard(shard, body)
	}
	s.engine.peekShard(c.Tx, shard, body)
	return nil
}

// peekShard runs body with a shard held by tx, if this node serves it.
func (e *Engine) peekShard(tx *store.Tx, shard int, body func()) {
	if st := e.Topology.Serving(shard * store.SlotsPerShard); st != nil {
		tx.DeclareShard(shard)
		_, _ = tx.Run(st, st.Now(), func() error { // fails if the store has just been closed, or its log is failing
			body()
			return nil
		})
	}
}

// inAllShards runs a command that has the flag allShards once for each store of
// the node, with all of its shards held.
func (c *Call) inAllShards(body func()) error {
	s := c.session
	if s.depth > 0 {
		return c.inShard(0, body)
	}
	var done []*store.Store
	for shard := 0; shard < store.Shards; shard++ {
		st, err := s.storeOf(shard)
		if st != nil && !slices.Contains(done, st) {
			c.Tx.DeclareAll()
			err = s.transact(st, func() error {
				body()
				return nil
			})
			if err == nil {
				done = append(done, st)
			}
		}
		switch {
		case s.mustReroute(err):
			shard--
		case err != nil && done != nil:
			return errPartly
		case err != nil:
			return err
		}
	}
	return nil
}
