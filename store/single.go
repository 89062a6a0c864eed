package store

import (
	"encoding/binary"

	"seep/pocket"
	"seep/store/table"
)

// Most counters are of callers who came once, and all their hits leak at one
// instant. Such a counter is stored as a single: the number of hits as a
// uvarint, with that instant as its deadline. It needs no pocket, and takes two
// thirds of the memory. A second instant, a label or a deadline of its own
// makes it a full [pocket.Counter].

// single returns the kind that stands for a single of a kind that leaks.
func (k Kind) single() Kind {
	if k == Leaky {
		return singleLeaky
	}
	return singleCounter
}

func (k Kind) isSingle() bool { return k == singleCounter || k == singleLeaky }

// public returns the kind that callers know.
func (k Kind) public() Kind {
	switch k {
	case singleCounter:
		return Counter
	case singleLeaky:
		return Leaky
	default:
		return k
	}
}

// singleHits returns the hits in the value of a single, or at most 0 if it is malformed.
func singleHits(value []byte) int64 {
	hits, size := binary.Uvarint(value)
	if size != len(value) {
		return 0
	}
	return int64(hits)
}

// setSingle makes the key a counter of hits that all leak at one instant.
func (k *Key) setSingle(kind Kind, at, hits int64) {
	k.Set(kind.single(), binary.AppendUvarint(k.room[:0], uint64(hits)), at)
}

// expand returns the full form of a key that is a single, in the handle's own memory.
func (k *Key) expand() pocket.Counter {
	return pocket.First(k.room[:], k.entry.Deadline(), singleHits(k.value))
}

// singles totals those of a database, as its book does for the other counters.
type singles struct {
	keys int
	hits pocket.Total
}

// count adds an entry to the totals, or with a sign of -1 takes it out, if it is a single.
func (s *singles) count(e table.Entry, sign int) {
	if Kind(e.Kind()).isSingle() {
		s.keys += sign
		s.hits.Add(int64(sign) * singleHits(e.Bytes()))
	}
}
