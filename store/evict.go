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

	// A round looks at a sample of keys and evicts the idlest eighth.
	sampleSize = 256
	victimsPer = 8
)

// evictor moves a hand through the keys in hash order, which makes any run of
// them a fair sample.
type evictor struct {
	mu   sync.Mutex
	hand Cursor
	tx   Tx
}

type candidate struct {
	db   int
	key  table.Key
	idle int64
}

// evict makes room for need more bytes, as far as the policy allows, and
// reports whether it did. Evictions are journaled as deletes.
func (s *Store) evict(now clock.Reading, need int) bool {
	m := s.memory
	policy, limit := Policy(m.policy.Load()), m.limit.Load()
	if policy == NoEviction || int64(need) > limit {
		return false
	}
	ev := &s.evictor
	ev.mu.Lock()
	defer ev.mu.Unlock()

	// Go a little further than needed, so that the next writes find room.
	enough := max(limit-int64(need)-min(limit/64, 64<<10), 0)
	for m.Used() > enough {
		sample, err := ev.sample(s, now, policy)
		if err != nil || len(sample) == 0 {
			break
		}
		slices.SortFunc(sample, func(a, b candidate) int { return cmp.Compare(b.idle, a.idle) })
		for _, victim := range sample[:len(sample)/victimsPer+1] {
			if m.Used() > enough && ev.remove(s, now, policy, victim) != nil {
				return false
			}
		}
	}
	return m.Used()+int64(need) <= limit
}

// sample moves the hand on until it has enough candidates or has gone round.
func (ev *evictor) sample(s *Store, now clock.Reading, policy Policy) (sample []candidate, err error) {
	for range Shards + 1 {
		ev.tx.DeclareShard(ev.hand.Shard())
		_, err = ev.tx.Run(s, now, func() error {
			sample = ev.sampleShard(sample, policy)
			return nil
		})
		if ev.hand %= End; err != nil || len(sample) >= sampleSize {
			break
		}
	}
	return sample, err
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
	for ev.hand < end && len(sample) < sampleSize {
		stop := min(ev.hand+stride, end)
		for n, db := range sh.databases {
			if db == nil || policy == VolatileLRU && db.keys.Expiring()+db.pockets.Len() == 0 {
				continue
			}
			for at := ev.hand; at < stop; {
				at = tx.scan(n, at, 1, func(e table.Entry) {
					if policy.evicts(e) {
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

func (ev *evictor) remove(s *Store, now clock.Reading, policy Policy, victim candidate) error {
	k, removed := ev.tx.declare(victim.db, victim.key.Name, victim.key.Apart), false
	_, err := ev.tx.Run(s, now, func() error {
		// It may have become a captcha since it was sampled.
		removed = k.Exists() && policy.evicts(k.find()) && k.Delete()
		return nil
	})
	if removed && err == nil {
		s.memory.evicted.Add(1)
	}
	return err
}

func (p Policy) evicts(e table.Entry) bool {
	return len(counterOf(e).Label()) == 0 && (p == AllKeysLRU || endOf(e) != 0)
}
