package pocket

import (
	"math"
	"math/bits"
)

// Total is a sum of counts. One count alone may fill 64 bits, so it has 128.
type Total struct{ high, low uint64 }

// Add adds n, which is negative to take back what was added.
func (t *Total) Add(n int64) {
	low, carry := bits.Add64(t.low, uint64(n), 0)
	t.low, t.high = low, t.high+uint64(n>>63)+carry
}

// Int returns the total, or the largest number if that is less.
func (t Total) Int() int64 {
	if t.high > 0 {
		return math.MaxInt64
	}
	return int64(min(t.low, math.MaxInt64))
}

// Sum adds up counts, and stops at the largest number.
func Sum(counts ...int64) int64 {
	var t Total
	for _, n := range counts {
		t.Add(n)
	}
	return t.Int()
}
