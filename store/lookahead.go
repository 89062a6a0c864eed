package store

import (
	"seep/slot"
	"seep/store/table"
)

// Lookahead gathers keys that are about to be used, to fetch them from memory
// all at once. It changes nothing but the time that the lookups take.
type Lookahead struct{ table.Prefetcher }

// Stores finds the store that serves a slot, or nil.
type Stores interface{ Serving(slot int) *Store }

// Add notes a key or a counter. It passes over one whose shard is busy.
func (l *Lookahead) Add(stores Stores, db int, name []byte) {
	at := slot.Of(name)
	s := stores.Serving(at)
	if s == nil {
		return
	}
	if sh := &s.shards[at/SlotsPerShard]; sh.mu.TryLock() {
		if d := sh.databases[db]; d != nil {
			l.Prefetcher.Add(d.keys, table.Hash(name))
		}
		sh.mu.Unlock()
	}
}
