package limiter

import "seep/pocket"

func takeLeaky(c pocket.Counter, r *Rule, now int64) Verdict {
	spent := c.Count()
	reset := untilAtMost(c, 0, now)
	if spent > r.room() {
		return r.deny(spent, reset, func() int64 { return untilAtMost(c, r.room(), now) })
	}
	if r.Cost > 0 {
		reset = max(reset, pocket.Instant(now, r.Period)-now)
	}
	return r.allow(spent+r.Cost, reset)
}

func refundLeaky(c pocket.Counter, r *Rule, now int64) Verdict {
	kept := c.Count() - r.Cost
	if kept <= 0 {
		return r.allow(0, 0)
	}
	// The hits that stay are the oldest, so they are gone when only as many as were refunded would be left.
	return r.allow(kept, untilAtMost(c, r.Cost, now))
}

// untilAtMost returns the milliseconds until a counter has leaked down to n.
// It walks from the nearer end, so the usual questions, when the next hit
// leaks and when the last does, take one step.
func untilAtMost(c pocket.Counter, n, now int64) int64 {
	excess := c.Count() - n
	if excess <= 0 {
		return 0
	}
	i, step, left := 0, 1, excess
	if n < excess {
		i, step, left = c.Len()-1, -1, n+1
	}
	for ; ; i += step {
		at, amount := c.Decrement(i)
		left -= amount
		if left <= 0 {
			return at - now
		}
	}
}
