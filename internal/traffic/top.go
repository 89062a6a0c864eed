package traffic

import (
	"cmp"
	"slices"

	"seep/store"
)

// Order is a way to rank keys.
type Order int

// The orders.
const (
	ByHits Order = iota
	ByDenied
	orders
)

// Key is the traffic of one key over about the last minute.
type Key struct {
	DB     int
	Name   string // as SCAN shows it, unless it is longer than MaxName
	Hits   int64  // the calls that named it, allowed or not
	Denied int64  // those that did not fit its limit
}

// Top returns the keys that the meter knows of, heaviest first. By denials,
// it leaves out those that have none.
func (m *Meter) Top(by Order) []Key {
	counts := make(map[id][orders]int64)
	for order, entries := range m.recent() {
		for i := range entries {
			count := counts[entries[i].id]
			count[order] += entries[i].count
			counts[entries[i].id] = count
		}
	}

	var keys []Key
	for id, count := range counts {
		// A key may have kept its place among the denied and lost the other.
		count[ByHits] = max(count[ByHits], count[ByDenied])
		if count[by] == 0 {
			continue
		}
		name := id.name[:id.size]
		if id.counter {
			name = store.AppendCounterKey(nil, name)
		}
		keys = append(keys, Key{int(id.db), string(name), count[ByHits], count[ByDenied]})
	}
	Sort(keys, by)
	return keys
}

// Sort puts the heaviest keys first.
func Sort(keys []Key, by Order) {
	slices.SortFunc(keys, func(a, b Key) int {
		if by == ByDenied && a.Denied != b.Denied {
			return cmp.Compare(b.Denied, a.Denied)
		}
		return cmp.Or(cmp.Compare(b.Hits, a.Hits), cmp.Compare(a.Name, b.Name), cmp.Compare(a.DB, b.DB))
	})
}

// recent copies the entries of the slices that still count.
func (m *Meter) recent() (entries [orders][]entry) {
	newest := int64(m.clock.Steady() / sliceLength)
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range m.slices {
		if s := &m.slices[i]; s.number > newest-sliceCount {
			for order := range entries {
				entries[order] = append(entries[order], s.summaries[order].entries...)
			}
		}
	}
	return entries
}
