package rate

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"
	"time"

	"seep/limiter"
)

// model is an algorithm at its most naive: every hit is remembered, and
// fractions are exact. Times are Unix nanoseconds.
type model struct {
	algorithm limiter.Algorithm
	period    int64
	hits      []hit

	// GCRA held level hits at the time since, and drains limit of them in a period.
	level        *big.Rat
	since, limit int64
}

// hit counts in full until a time. For SLIDING it then fades over a period.
type hit struct{ n, until int64 }

func (m *model) spent(now int64) *big.Rat {
	total := new(big.Rat)
	if m.algorithm == limiter.GCRA {
		drained := big.NewRat(now-m.since, m.period)
		return atLeastZero(total.Sub(m.level, drained.Mul(drained, whole(m.limit))))
	}
	for _, h := range m.hits {
		if now < h.until {
			total.Add(total, whole(h.n))
		} else if m.algorithm == limiter.Sliding && now-h.until < m.period {
			share := big.NewRat(m.period-(now-h.until), m.period)
			total.Add(total, share.Mul(share, whole(h.n)))
		}
	}
	return total
}

func (m *model) charge(r limiter.Rule, now int64) {
	until := now + m.period
	switch m.algorithm {
	case limiter.GCRA:
		level := m.spent(now)
		m.level, m.since, m.limit = level.Add(level, whole(r.Cost)), now, r.Limit
		return
	case limiter.Leaky:
		until -= until % int64(grain(r.Period))
	case limiter.Sliding:
		until -= until % m.period
	case limiter.Fixed:
		if until -= until % int64(time.Millisecond); m.spent(now).Sign() > 0 {
			until = m.hits[len(m.hits)-1].until
		}
	}
	m.hits = slices.DeleteFunc(append(m.hits, hit{r.Cost, until}), func(h hit) bool { return now-h.until > m.period })
}

func (m *model) refund(n, now int64) {
	if m.algorithm == limiter.GCRA {
		level := m.spent(now)
		m.level, m.since = atLeastZero(level.Sub(level, whole(n))), now
	}
	for n > 0 && len(m.hits) > 0 {
		newest := &m.hits[len(m.hits)-1]
		taken := min(n, newest.n)
		if n, newest.n = n-taken, newest.n-taken; newest.n == 0 {
			m.hits = m.hits[:len(m.hits)-1]
		}
	}
}

// until searches for the first millisecond at which at most n hits are spent.
func (m *model) until(n, now int64) int64 {
	const longest = 5 // periods
	return int64(sort.Search(int(longest*m.period/1e6), func(ms int) bool {
		return m.spent(now+int64(ms)*1e6).Cmp(whole(n)) <= 0
	}))
}

func (m *model) answer(command string, r limiter.Rule, now int64) verdict {
	v := verdict{allowed: 1, limit: r.Limit}
	switch room := r.Burst - r.Cost; {
	case command == "REFUND":
		m.refund(r.Cost, now)
	case room < 0:
		v.allowed, v.retry = 0, -1
	case m.spent(now).Cmp(whole(room)) > 0:
		v.allowed, v.retry = 0, m.until(room, now)
	case r.Cost > 0:
		m.charge(r, now)
	}
	left := atLeastZero(new(big.Rat).Sub(whole(r.Burst), m.spent(now)))
	v.remaining, v.reset = new(big.Int).Quo(left.Num(), left.Denom()).Int64(), m.until(0, now)
	return v
}

func whole(n int64) *big.Rat { return big.NewRat(n, 1) }

func atLeastZero(x *big.Rat) *big.Rat {
	if x.Sign() < 0 {
		return new(big.Rat)
	}
	return x
}

func TestRepliesMatchTheModel(t *testing.T) {
	const year = 365 * 24 * time.Hour
	rates := []struct {
		limit  int64
		period time.Duration
	}{
		{1, year}, {10, time.Minute}, {7, 3333 * time.Millisecond}, {3, time.Millisecond},
		{10_000_000, time.Second}, {math.MaxInt64, time.Millisecond}, {math.MaxInt64, year},
	}
	forEachAlgorithm(t, func(t *testing.T, a limiter.Algorithm) {
		for seed, rate := range rates {
			t.Run(fmt.Sprint(rate.limit, " in ", rate.period), func(t *testing.T) {
				c, random := start(t), rand.New(rand.NewPCG(uint64(seed), uint64(a)))
				m := model{algorithm: a, period: int64(rate.period), level: new(big.Rat)}
				for step := range 200 {
					r := randomRule(random, a, rate.limit, rate.period)
					command := []string{"TAKE", "TAKE", "TAKE", "TAKE", "TAKE", "REFUND"}[random.IntN(6)]
					if got, want := c.ask(command, r), m.answer(command, r, c.now); got != want {
						t.Fatalf("step %d: %s %+v gave %+v, want %+v", step, command, r, got, want)
					}
					c.advance(randomPause(random, rate.period))
				}
			})
		}
	})
}

// randomRule now and then lowers the limit to as little as half.
func randomRule(random *rand.Rand, a limiter.Algorithm, limit int64, period time.Duration) limiter.Rule {
	r := limiter.Rule{Algorithm: a, Limit: limit, Period: period}
	if random.IntN(5) == 0 {
		r.Limit -= random.Int64N(limit/2 + 1)
	}
	if r.Burst = r.Limit; a == limiter.GCRA && random.IntN(2) == 0 {
		r.Burst = 1 + random.Int64N(min(limit, math.MaxInt64/2)*2)
	}
	r.Cost = []int64{0, 1, 1, limit, 1 + random.Int64N(limit), 1 + random.Int64N(limit/3+1)}[random.IntN(6)]
	return r
}

// randomPause is mostly short, and seldom whole milliseconds.
func randomPause(random *rand.Rand, period time.Duration) time.Duration {
	if random.IntN(20) == 0 {
		return time.Duration(random.Int64N(int64(3 * period)))
	}
	return time.Duration(random.Int64N(int64(period/5)) * random.Int64N(2))
}
