package commands

import (
	"cmp"
	"errors"
	"slices"

	"seep/internal/slot"
	"seep/store"
)

// This file has how a command that covers all keys goes through the shards.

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
		const visitWork = 1 << 10
		err := cmp.Or(s.claimAll(), c.work(visitWork))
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
