package store

import (
	"bytes"
	"cmp"
	"slices"
	"sync"

	"seep/clock"
	"seep/store/table"
)

const (
	// evictionAttempts bounds how often one transaction makes room that others then take.
	evictionAttempts = 16
	// evictionStep is the most that a transaction evicts beyond its own need,
	// so that none waits long when there is far too much, as after the limit
	// was lowered.
	evictionStep = 256 << 10

	// A round looks at a sample of keys and evicts the idlest eighth.
	sampleSize = 256
	victimsPer = 8

	// Where few keys may be evicted, a round settles for a smaller sample once
	// it has looked at about this many. If such a search finds none, the next
	// one waits for barrenRest milliseconds, so that refusals are quick.
	sampleEffort = 64 * sampleSize
	barrenRest   = 1000
)

// evictor moves a hand through the keys in hash order, which makes any run of
// them a fair sample.
type evictor struct {
	mu   sync.Mutex
	hand Cursor
	tx   Tx

	effort int   // spent on the sample in progress
	rest   int64 // do not search again before this millisecond
}

type candidate struct {
	db   int
	key  table.Key
	idle int64
}

// makeRoom evicts keys after an attempt that ran out of memory, and reports
// whether another is worth making. Evictions are journaled as deletes.
func (tx *Tx) makeRoom(s *Store, now clock.Reading) bool {
	m, need := s.memory, tx.growth.bytes
	policy, limit := Policy(m.policy.Load()), m.limit.Load()
	if policy == NoEviction || int64(need) > limit {
		return false
	}
	if need > evictionStep {
		tx.effects, tx.scratch = nil, nil // many may be waiting here, each with a copy of its value
	}
	ev := &s.evictor
	ev.mu.Lock()
	defer ev.mu.Unlock()

	// Go a little further than needed, so that the next writes find room.
	enough := max(limit-int64(need)-min(limit/64, evictionStep/4), 0)
	done := func() bool { return m.Used() <= enough || tx.paid >= need+evictionStep }
	for !done() {
		victims := ev.victims(s, now, policy)
		if len(victims) == 0 {
			return tx.paid >= need || m.Used()+int64(need) <= limit
		}
		for ; len(victims) > 0 && !done(); victims = victims[1:] {
			freed, err := ev.remove(s, now, policy, victims[0])
			if err != nil {
				return false
			}
			tx.paid += freed
		}
	}
	return true
}

// victims moves the hand on until it has a sample or has gone round, and
// returns the idlest of the sample, those first that have been idle longest.
func (ev *evictor) victims(s *Store, now clock.Reading, policy Policy) []candidate {
	if now.Now.Milli() < ev.rest {
		return nil
	}
	var sample []candidate
	ev.effort = 0
	for shards := 0; shards <= Shards && !ev.content(sample); shards++ {
		ev.tx.DeclareShard(ev.hand.Shard())
		_, err := ev.tx.Run(s, now, func() error {
			sample = ev.sampleShard(sample, policy)
			return nil
		})
		if ev.hand %= End; err != nil {
			return nil
		}
	}
	if len(sample) == 0 {
		if ev.effort >= sampleEffort {
			ev.rest = now.Now.Milli() + barrenRest
		}
		return nil
	}
	slices.SortFunc(sample, func(a, b candidate) int { return cmp.Compare(b.idle, a.idle) })
	return sample[:len(sample)/victimsPer+1]
}

// content reports whether the sample will do.
func (ev *evictor) content(sample []candidate) bool {
	return len(sample) >= sampleSize || len(sample) > 0 && ev.effort >= sampleEffort
}

// sampleShard takes the same stretch of hashes from every database, so that
// each is sampled in proportion to its size.
func (ev *evictor) sampleShard(sample []candidate, policy Policy) []candidate {
	tx, sh := &ev.tx, &ev.tx.store.shards[ev.hand.Shard()]
	keys := 1
	for _, db := range sh.databases {
		if db != nil {
			keys += db.keys.Len()
		}
	}
	stride, end := max(Cursor(sampleSize<<32/keys), 1), ev.hand.NextShard()
	for ev.hand < end && !ev.content(sample) {
		stop := min(ev.hand+stride, end)
		for n, db := range sh.databases {
			if db == nil || policy == VolatileLRU && db.keys.Expiring()+db.pockets.Len() == 0 {
				continue
			}
			for at := ev.hand; at < stop; {
				at = tx.scan(n, at, 1, func(e table.Entry) {
					if ev.effort++; policy.evicts(e) {
						ev.effort += len(e.Name()) / 256 // so that copies of long names stay within 4 MB
						key := table.Key{Name: bytes.Clone(e.Name()), Apart: e.Apart()}
						sample = append(sample, candidate{n, key, e.Idle(tx.millis)})
					}
				})
			}
		}
		ev.hand = stop
	}
	return sample
}

// remove evicts a key, and returns the bytes that it took.
func (ev *evictor) remove(s *Store, now clock.Reading, policy Policy, victim candidate) (freed int, err error) {
	k, removed := ev.tx.declare(victim.db, victim.key.Name, victim.key.Apart), false
	_, err = ev.tx.Run(s, now, func() error {
		// It may have become a captcha since it was sampled.
		removed = k.Exists() && policy.evicts(k.find()) && k.Delete()
		freed = -ev.tx.growth.bytes
		return nil
	})
	if removed && err == nil {
		s.memory.evicted.Add(1)
	}
	return freed, err
}

func (p Policy) evicts(e table.Entry) bool {
	return len(counterOf(e).Label()) == 0 && (p == AllKeysLRU || endOf(e) != 0)
}
