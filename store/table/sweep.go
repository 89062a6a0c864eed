package table

import "math"

// NextSweep returns the millisecond at which Sweep may next have work, or math.MaxInt64.
func (t *Table) NextSweep() int64 { return t.soonest }

// Sweep removes the expired entries of one segment, showing each to removing
// first, and reports whether it found a segment to sweep.
//
// A segment rests between sweeps, the longer the bigger the table is, so that
// keys that expire one by one cost a small share of the processor. An eager
// sweep disregards that.
func (t *Table) Sweep(now int64, eager bool, removing func(Entry)) bool {
	t.soonest = math.MaxInt64
	var due *segment
	for s := range t.segments() {
		if due == nil && (s.nextSweep() <= now || eager && s.soonest <= now) {
			due = s
		} else {
			t.soonest = min(t.soonest, s.nextSweep())
		}
	}
	if due == nil {
		return false
	}
	const shortestRest, longestRest, keysPerMilli = 100, 5000, 16
	due.rest = now + int64(min(shortestRest+t.keys/keysPerMilli, longestRest))
	due.soonest = math.MaxInt64
	for c := range due.cells() {
		if e := (Entry{t, due, c}); e.Expired(now) {
			removing(e)
			e.remove()
		} else if c.deadline != 0 {
			due.soonest = min(due.soonest, c.deadline)
		}
	}
	t.tidy(due)
	t.soonest = min(t.soonest, due.nextSweep())
	return true
}
