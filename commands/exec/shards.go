package exec

import (
	"cmp"
	"errors"
	"slices"

	"seep/internal/errcode"
	"seep/internal/slot"
	"seep/store"
)

// This file has how a command with the flag AllShards goes through the shards.

var (
	errNotAllSlots = errors.New("in a cluster, a transaction or a script cannot use a command that covers all keys")
	errCutOff      = errcode.ClusterDown.New("this node is cut off, and cannot tell which keys are its own; nothing was changed")
	errPartly      = errcode.Uncertain.New("the command took effect in only some of the node's slots")
)

// claimAll lets a nested command use every key, if they are all in one store.
func (x *Executor) claimAll() error {
	if x.router.groups > 1 {
		return errNotAllSlots
	}
	x.claimOnlyGroup()
	return x.tx.Err()
}

// claimOnlyGroup has a transaction that has named no key start over in the store
// of the cluster's group, if there is just one.
func (x *Executor) claimOnlyGroup() {
	if r := &x.router; r.groups == 1 && r.slot == noSlot {
		r.slot = 0
		x.tx.Abort(errFoundSlot)
	}
}

// storeOf returns the store of a shard, or nil if another node serves it.
func (r *router) storeOf(shard int) (*store.Store, error) {
	first := shard * store.SlotsPerShard
	if r.routing == Leading && (first < r.firstSlot || first >= r.endSlot) {
		return nil, nil
	}
	st, err := r.route(first)
	switch moved, ok := errors.AsType[slot.Moved](err); {
	case ok && moved.Guess:
		return nil, errCutOff
	case ok:
		return nil, nil
	}
	return st, err
}

// coversOneStore reports whether the keys of a command over all keys are in one store.
func (r *router) coversOneStore() bool { return r.groups <= 1 || r.routing == Leading }

// InShard runs part of a command with one shard held. Unless the command is
// nested, the others go on serving meanwhile. It passes over a shard that
// another node serves. The body may run more than once.
func (c *Call) InShard(shard int, body func()) error {
	x := c.x
	if c.Nested() {
		const visitWork = 1 << 10
		err := cmp.Or(x.claimAll(), c.Work(visitWork))
		if err == nil {
			body()
		}
		return err
	}
	x.batch.pacer.Step()
	for {
		st, err := x.router.storeOf(shard)
		if st == nil {
			return err
		}
		c.Tx.DeclareShard(shard)
		if err := x.transact(st, infallible(body)); !x.mustReroute(err) {
			return err
		}
	}
}

// InAllShards runs body once for each store of the node, with all of its shards held.
// Write the reply first: it may be recorded with the changes.
func (c *Call) InAllShards(body func()) error {
	x := c.x
	if c.Nested() {
		return c.InShard(0, body)
	}
	var done []*store.Store
	for shard := 0; shard < store.Shards; shard++ {
		st, err := x.router.storeOf(shard)
		if st != nil && !slices.Contains(done, st) {
			c.Tx.DeclareAll()
			err = x.transact(st, infallible(body))
			if err == nil && x.router.coversOneStore() {
				return nil // a handover just now must not make the rest of its shards look undone
			}
			if err == nil {
				done = append(done, st)
			}
		}
		switch {
		case x.mustReroute(err):
			shard--
		case err != nil && done != nil:
			return errPartly
		case err != nil:
			return err
		}
	}
	return nil
}

func infallible(body func()) func() error {
	return func() error {
		body()
		return nil
	}
}
