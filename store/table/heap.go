package table

import (
	"runtime/metrics"
	"sync/atomic"
)

// unchecked is how much boxes have grown since the system last had room for more.
var unchecked atomic.Int64

// HeapStarved is told that a box has grown by some bytes, and reports whether the Go heap is about to be refused
// memory. The caller may soon need extra bytes there. It asks the system only once in a few megabytes.
func HeapStarved(grown, extra int) bool {
	const checkEvery = 4 << 20
	if unchecked.Add(int64(grown)) < checkEvery {
		return false
	}
	// The heap keeps what it has mapped, and uses that first.
	idle := []metrics.Sample{{Name: "/memory/classes/heap/free:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(idle)
	if need := heapHeadroom + extra - int(idle[0].Value.Uint64()+idle[1].Value.Uint64()); need > 0 && tryMapping(need) != nil {
		return true
	}
	unchecked.Store(0)
	return false
}
