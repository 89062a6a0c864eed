package limiter

import "seep/internal/clock"

// bucket is the state of GCRA. The textbook keeps only the time at which the
// bucket will be empty. This keeps the hits in it and the rate at which they
// drain, which decides the same, but rounds no interval and still makes sense
// when the limit changes. It is stored as
//
//	word      at
//	word      part
//	uvarint   whole
//	uvarint   limit
//	uvarint   period, in milliseconds
type bucket struct {
	at          clock.Instant
	whole, part int64 // at that instant it held whole + part/period hits
	limit       int64 // this many drain in a period
	period      int64 // in nanoseconds
}

// loadBucket returns the bucket as it is now.
func loadBucket(stored fields, r *Rule, now clock.Instant) bucket {
	if stored == nil {
		return bucket{at: now, limit: r.Limit, period: int64(r.Period)}
	}
	b := bucket{at: clock.Instant(stored.word()), part: stored.word(), whole: stored.uvarint()}
	b.limit, b.period = stored.uvarint(), stored.uvarint()*millisecond
	if now > b.at {
		whole, part := b.level().minus(product(int64(now-b.at), b.limit)).divide(b.period)
		b.at, b.whole, b.part = now, whole.narrow(), part
	}
	return b
}

// level returns the hits times the period. It falls by limit each nanosecond.
func (b bucket) level() wide { return product(b.whole, b.period).plus(b.part) }

// spent returns the hits, rounded up.
func (b bucket) spent() int64 { return b.whole + min(b.part, 1) }

// untilAtMost returns the milliseconds until the bucket has drained to n hits.
func (b bucket) untilAtMost(n int64) int64 {
	return b.level().minus(product(n, b.period)).divideUp(b.limit).divideUp(millisecond).narrow()
}

func (b bucket) allow(r *Rule) (s State, v Verdict) {
	reset := b.untilAtMost(0)
	if reset > 0 {
		s.Deadline = sum(millisUp(int64(b.at)), reset)
		s.putWord(int64(b.at))
		s.putWord(b.part)
		s.putUvarint(b.whole)
		s.putUvarint(b.limit)
		s.putUvarint(b.period / millisecond)
	}
	return s, r.allow(b.spent(), reset)
}

func (b bucket) take(r *Rule) (State, Verdict) {
	if b.spent() > r.room() {
		return State{}, r.deny(b.spent(), b.untilAtMost(0), func() int64 { return b.untilAtMost(r.room()) })
	}
	if r.Cost > 0 {
		if period := int64(r.Period); period != b.period {
			b.part, b.period = product(b.part, period).divideUp(b.period).narrow(), period
		}
		b.whole, b.limit = b.whole+r.Cost, r.Limit
	}
	return b.allow(r)
}

func (b bucket) refund(r *Rule) (State, Verdict) {
	b.whole -= r.Cost
	if b.whole < 0 {
		b.whole, b.part = 0, 0
	}
	return b.allow(r)
}
