package commands

import (
	"cmp"
	"errors"
	"net"

	"seep/internal/errcode"
	"seep/internal/slot"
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
	errCrossSlot = errcode.CrossSlot.New("Keys in request don't hash to the same slot")
	errNonLocal  = errors.New("Script attempted to access a non local key in a cluster node: " +
		"all of its keys must hash to the same slot")
	errNotAllSlots = errors.New("in a cluster, a transaction or a script cannot use a command that covers all keys")
	errPartly      = errcode.Uncertain.New("the command took effect in only some of the node's slots")

	// errFoundSlot starts a transaction over, now that it is known where it belongs.
	errFoundSlot = errors.New("the transaction has to be routed")
)

// claim binds the transaction to the slot of the keys.
func (s *Session) claim(keys []*store.Key) error {
	for _, k := range keys {
		if err := s.claimSlot(k.Slot()); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) claimSlot(n int) error {
	if s.slot == noSlot {
		s.slot = n
	} else if n != s.slot && s.engine.groups > 1 {
		return errCrossSlot
	}
	return nil
}

// claimShards declares and claims the shards of a queued command. It makes no
// handles on the keys, which would take ten times as much memory as the queue.
func (s *Session) claimShards(cmd *command, args [][]byte) error {
	if cmd.flags&allShards != 0 {
		s.tx.DeclareAll()
	}
	c := &s.calls[s.depth]
	c.positions = cmd.keys.positions(c.positions[:0], args)
	for _, i := range c.positions {
		n := cmd.keys.slot(args[i])
		s.tx.DeclareShard(n / store.SlotsPerShard)
		if err := s.claimSlot(n); err != nil {
			return err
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
	err := s.claimShards(cmd, args)
	if err == nil && s.slot != noSlot && s.plain == nil && s.deputy == nil {
		_, err = s.engine.Topology.Route(s.slot)
	}
	return err
}
