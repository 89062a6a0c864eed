package store

import (
	"errors"
	"math"
	"math/bits"

	"seep/clock"
)

// errBusyShard makes Run start over, with more shards locked from the start.
var errBusyShard = errors.New("ERR a shard is busy")

// shardSet is a set of shard numbers. Most hold one, which it knows without a search.
type shardSet struct {
	bits       [Shards / 64]uint64
	size, last int
}

func (s *shardSet) has(n int) bool { return s.bits[n>>6]&(1<<(n&63)) != 0 }

func (s *shardSet) add(n int) {
	if !s.has(n) {
		s.bits[n>>6] |= 1 << (n & 63)
		s.size, s.last = s.size+1, n
	}
}

// DeclareShard makes the transaction hold a shard, as declaring one of its keys would.
func (tx *Tx) DeclareShard(n int) {
	if tx.store == nil {
		tx.wanted.add(n)
	} else {
		tx.reach(n)
	}
}

// DeclareAll makes the transaction hold every shard.
func (tx *Tx) DeclareAll() {
	if tx.store != nil && len(tx.held) < Shards {
		tx.err = errBusyShard
	}
	for i := range tx.wanted.bits {
		tx.wanted.bits[i] = math.MaxUint64
	}
	tx.wanted.size = Shards
}

// lock takes the wanted shards in ascending order, and fixes the time.
func (tx *Tx) lock(s *Store, now clock.Reading) {
	tx.store, tx.err, tx.growth, tx.writes = s, nil, growth{}, 0
	tx.effects, tx.scratch = tx.effects[:0], tx.scratch[:0]
	if tx.wanted.size == 1 {
		now.Now = tx.take(&s.shards[tx.wanted.last], now.Now)
	} else {
		now.Now = tx.takeAll(now.Now)
	}
	for _, k := range tx.keys[:tx.declared] {
		k.shard = &s.shards[k.shardNumber()]
	}
	tx.now, tx.millis = now, now.Now.Milli()
	tx.epoch++
}

// take locks a shard, and returns its time once that is at least now.
func (tx *Tx) take(sh *shard, now clock.Instant) clock.Instant {
	sh.mu.Lock()
	tx.held = append(tx.held, sh)
	if sh.closed {
		tx.err = ErrClosed
	}
	sh.now = max(sh.now, now)
	return sh.now
}

func (tx *Tx) takeAll(now clock.Instant) clock.Instant {
	for i, word := range &tx.wanted.bits {
		for ; word != 0; word &= word - 1 {
			now = tx.take(&tx.store.shards[i*64+bits.TrailingZeros64(word)], now)
		}
	}
	for _, sh := range tx.held {
		sh.now = now
	}
	return now
}

// reach returns a shard that the transaction turns out to need while it runs,
// or fails the attempt and returns nil.
func (tx *Tx) reach(n int) *shard {
	if tx.err != nil {
		return nil
	}
	sh := tx.tryTake(n)
	if sh == nil {
		tx.wanted.add(n)
		tx.err = errBusyShard
		return nil
	}
	sh.now = tx.now.Now
	return sh
}

// tryTake adds a shard to those of a running transaction, or returns nil.
// Waiting for it could deadlock, so it has to be free.
func (tx *Tx) tryTake(n int) *shard {
	sh := &tx.store.shards[n]
	if tx.wanted.has(n) {
		return sh
	}
	if !sh.mu.TryLock() {
		return nil
	}
	if sh.closed || !tx.convoy && !tx.fits(sh) {
		sh.mu.Unlock()
		return nil
	}
	tx.wanted.add(n)
	tx.held = append(tx.held, sh)
	return sh
}

// fits reports whether a locked shard can join a transaction that has begun its
// work: it is not ahead in time, and on the same side of a snapshot in progress.
func (tx *Tx) fits(sh *shard) bool {
	return sh.now <= tx.now.Now && (len(tx.held) == 0 || sh.unsaved == tx.held[0].unsaved)
}

func (tx *Tx) unlock() {
	for _, sh := range tx.held {
		sh.mu.Unlock()
	}
	tx.store, tx.held = nil, tx.held[:0]
}
