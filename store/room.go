package store

import (
	"sync"
	"sync/atomic"
)

const (
	// roomAttempts bounds how often one transaction makes room that others then take.
	roomAttempts = 16
	// evictionStep is the most that a transaction evicts beyond its own need,
	// so that none waits long when there is far too much, as after the limit
	// was lowered.
	evictionStep = 256 << 10
)

// roomMaker frees memory for the transactions of a store, one at a time. It
// passes over busy shards, or one slow script would hold up every write.
type roomMaker struct {
	mu sync.Mutex
	sampler
	tx Tx

	dueShard int   // where the search for what is due goes on
	dueAgain int64 // the millisecond before which it is not worth repeating
}

// makeRoom frees memory after an attempt that ran out of it, and reports whether
// another is worth making. What is due goes first, which costs nobody anything.
func (tx *Tx) makeRoom(s *Store) bool {
	m, g := s.memory, tx.growth
	if int64(g.total()) > m.limit.Load() {
		return false
	}
	if g.total() > evictionStep {
		tx.effects, tx.scratch, tx.undo = nil, nil, undoLog{} // many may be waiting here, each with a copy of its value
	}
	r := &s.room
	r.mu.Lock()
	defer r.mu.Unlock()

	lacking := func() shortage { return m.usage().with(g).lacks(g) }
	fits := func() bool { return tx.paid >= g.total() || lacking() == nothing }
	r.reclaim(s, func() bool { return lacking() == nothing })
	if lacking() == nothing {
		return true
	}
	if lacking() == roomForTickets {
		r.drop(s, tx)
	}
	if policy := Policy(m.policy.Load()); policy != NoEviction && !fits() {
		r.evict(s, tx, policy, fits)
	}
	return fits()
}

// reclaim removes what is due until there is enough room. Where few keys are due
// among very many, it gives up and rests, so that refusals stay quick.
func (r *roomMaker) reclaim(s *Store, enough func() bool) {
	const poorYield, maxPoorSteps, stepsPerMilli = 4 << 10, 2 * Shards, 32
	now := s.Now().Now
	if now.Milli() < r.dueAgain {
		return
	}
	poorSteps := 0
	for done := 0; done < Shards && poorSteps < maxPoorSteps; {
		if enough() {
			return
		}
		sh, used, found := &s.shards[r.dueShard], s.memory.Used(), false
		if sh.lockSoon() {
			found = sh.reclaim(now, true)
			sh.mu.Unlock()
		}
		if !found {
			r.dueShard = (r.dueShard + 1) % Shards
			done++
		} else if used-s.memory.Used() < poorYield {
			poorSteps++
		}
	}
	r.dueAgain = now.Milli() + 1 + int64(poorSteps/stepsPerMilli)
}

// drop removes the oldest challenges, and then the oldest tokens, to make room
// for a transaction's. Their visitors have to ask again, and nobody is let in.
func (r *roomMaker) drop(s *Store, tx *Tx) {
	m, need := s.memory, tx.growth
	// Go a little further than needed, so that the next writes find room.
	slack := int(min(m.limit.Load()/shares/64, evictionStep/4))
	need.tickets += slack
	done := func() bool { return tx.paid >= need.total() || m.usage().with(need).lacks(need) == nothing }
	for _, class := range []class{classChallenge, classToken} {
		r.missed = false
		for !done() && r.removeIdlest(s, tx, setOf(class), &m.dropped, done) {
			continue
		}
		if u := m.usage(); !done() && r.missed && u.tickets < 2*u.limit/shares {
			tx.paid = need.total() // those that should go may be in a busy shard, so later writes drop them
			return
		}
		need.tickets = tx.growth.tickets // no token goes for the slack alone
	}
}

// evict removes the least recently used keys that a policy allows. Limiters go
// only if the transaction fits in no other way.
func (r *roomMaker) evict(s *Store, tx *Tx, policy Policy, fits func() bool) {
	m, need := s.memory, tx.growth.total()
	// Go a little further than needed, so that the next writes find room.
	slack := min(m.limit.Load()/64, evictionStep/4)
	done := func() bool { return m.usage().excess()+int64(need)+slack <= 0 || tx.paid >= need+evictionStep }
	for !done() {
		cache := setOf(classExpiring)
		if policy == AllKeysLRU {
			cache |= setOf(classLasting)
		}
		if u := m.usage(); u.captchas+u.tickets > u.limit/shares {
			cache |= setOf(classChallenge) | setOf(classToken)
		}
		if r.removeIdlest(s, tx, cache, &m.evicted, done) {
			continue
		}
		if fits() || !r.removeIdlest(s, tx, setOf(classLimiter), &m.evicted, done) {
			return
		}
	}
}

// removeIdlest removes the idlest of a sample of keys, until done, and credits
// their bytes to payer. It reports whether any went. They are journaled as deletes.
func (r *roomMaker) removeIdlest(s *Store, payer *Tx, of classSet, count *atomic.Int64, done func() bool) (progress bool) {
	now := s.Now()
	for _, victim := range r.victims(s, now.Now.Milli(), of) {
		k := r.tx.declare(victim.db, victim.key.Name, victim.key.Apart)
		freed := 0
		r.tx.hurried = true
		_, err := r.tx.attempt(s, now, func() error {
			if of.has(classOf(k.find())) { // it may have changed since it was sampled
				freed = k.Bytes()
				k.Delete()
			}
			return nil
		})
		r.tx.Reset()
		r.missed = r.missed || err != nil
		if err == nil && freed > 0 {
			payer.paid += freed
			count.Add(1)
			progress = true
		}
		if done() {
			break
		}
	}
	return progress
}
