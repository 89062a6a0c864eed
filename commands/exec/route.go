package exec

import (
	"errors"
	"net"

	"seep/internal/errcode"
	"seep/internal/resp"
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

// Remote asks the nodes of a cluster, in the caller's database. It sends a
// request again only if that is safe, and refuses one whose Row.Format is too new.
type Remote interface {
	// Ask returns the reply, in RESP2, of the node that leads a slot. An error reply is the error.
	Ask(slot int, request resp.Request) (resp.Reply, error)
	// AskOthers returns the replies, in RESP2, of the other nodes that are up.
	AskOthers(request resp.Request) ([]resp.Reply, error)
	// GroupEnd returns the first slot after those of a slot's group.
	GroupEnd(slot int) int
}

// Routing says what an executor does about keys that this node does not lead.
type Routing uint8

// The routings.
const (
	Lone        Routing = iota // there are none
	Redirecting                // it waits for an election, or tells the client where they are
	Forwarding                 // it returns ErrElsewhere for all keys, so that a proxy keeps requests in order
	Leading                    // it returns ErrElsewhere at once, or other groups would wait too
)

// noSlot is the slot of a transaction that has yet to name a key.
const noSlot = -1

var (
	// ErrElsewhere says that a request has to go to the leader of [Executor.Slot].
	ErrElsewhere = errcode.TryAgain.New("this node does not lead the slot; nothing was changed")
	// ErrCrossSlot says that the keys of a request may be in different groups.
	ErrCrossSlot = errcode.CrossSlot.New("Keys in request don't hash to the same slot")

	errNonLocal = errors.New("Script attempted to access a non local key in a cluster node: " +
		"all of its keys must hash to the same slot")
	// errFoundSlot starts a transaction over, now that it is known where it belongs. A client sees it only if that cannot be.
	errFoundSlot = errors.New("in a cluster, a transaction that changes the connection or the server has to name a key before a script uses one")
)

// router finds the store of a transaction.
type router struct {
	routing  Routing
	loading  bool // then the next three are not set
	topology Topology
	groups   int
	lone     *store.Store // the only store, on a lone node

	slot int // of the transaction
	// Of a command over all keys, a Leading executor runs the part in these slots.
	firstSlot, endSlot int
	only               *store.Store // if set, it uses no other
}

// refresh ends the loading, if the engine has.
func (r *router) refresh(e *Engine) {
	r.topology = e.Topology()
	if r.topology == nil {
		return
	}
	r.loading = false
	r.groups = r.topology.Groups()
	if r.groups == 0 {
		r.lone = r.topology.Serving(0)
	}
}

func (r *router) serving(slot int) *store.Store {
	if r.lone != nil {
		return r.lone
	}
	return r.topology.Serving(slot)
}

func (r *router) route(slot int) (*store.Store, error) {
	switch r.routing {
	case Forwarding:
		return nil, ErrElsewhere
	case Leading:
		if st := r.serving(slot); st != nil && (r.only == nil || st == r.only) {
			return st, nil
		}
		return nil, ErrElsewhere
	default:
		return r.topology.Route(slot)
	}
}

// claim binds the transaction to the slot of the keys.
func (r *router) claim(keys []*store.Key) error {
	for _, k := range keys {
		if err := r.claimSlot(k.Slot()); err != nil {
			return err
		}
	}
	return nil
}

func (r *router) claimSlot(n int) error {
	if r.slot == noSlot {
		r.slot = n
	} else if n != r.slot && r.groups > 1 {
		return ErrCrossSlot
	}
	return nil
}

// Slot returns the slot of the request that has just returned [ErrElsewhere].
func (x *Executor) Slot() int { return x.router.slot }

// Cover tells a Leading executor the slots of the one group that a command over all keys is about.
// Given a store, it takes the keys of any other to be elsewhere.
func (x *Executor) Cover(first, end int, only *store.Store) {
	x.router.firstSlot, x.router.endSlot = first, end
	x.router.only = only
}

// transactRouted runs body as one transaction in the store that has its keys.
// Declare has to declare them, and to claim them, for each attempt.
func (x *Executor) transactRouted(slot int, declare, body func() error) error {
	x.router.slot = slot
	for {
		st, err := x.findStore(declare)
		if err != nil {
			x.tx.Reset()
			return err
		}
		if err := x.transact(st, body); !x.mustReroute(err) {
			return err
		}
		x.forgetAttempt()
	}
}

func (x *Executor) findStore(declare func() error) (*store.Store, error) {
	switch r, err := &x.router, declare(); {
	case err != nil:
		return nil, err
	case r.lone != nil:
		return r.lone, nil
	case r.slot == noSlot:
		return x.engine.keyless, nil
	default:
		return r.route(r.slot)
	}
}

func (x *Executor) mustReroute(err error) bool {
	if err == nil || x.router.groups == 0 || x.request.sealed {
		return false
	}
	return errors.Is(err, store.ErrClosed) || errors.Is(err, errFoundSlot)
}

// claimNested is claim for a command inside a running transaction. A script
// that declared no keys goes where its first key is.
func (x *Executor) claimNested(keys []*store.Key) error {
	r := &x.router
	if r.groups == 0 {
		return nil
	}
	routed := r.slot != noSlot
	crosses := r.claim(keys) != nil
	switch {
	case !routed && r.slot != noSlot:
		x.tx.Abort(errFoundSlot)
	case crosses:
		return errNonLocal
	}
	return nil
}
