package stats

import (
	"sync"
	"time"
)

// Rates are what a node did per second, between the last two calls of [Totals.Measure].
type Rates struct{ Commands, BytesIn, BytesOut float64 }

// rateGauge turns totals into rates.
type rateGauge struct {
	mu    sync.Mutex // is held while the totals are read or reset, so that they never seem to fall
	since time.Duration
	base  work // the totals at that time
	rates Rates
}

// work is the totals that have a rate.
type work struct{ commands, bytesIn, bytesOut int64 }

func (g *rateGauge) read() Rates {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.rates
}

func (t *Totals) measureRates() {
	g := &t.rates
	g.mu.Lock()
	defer g.mu.Unlock()
	now := t.clock.Steady()
	seconds := (now - g.since).Seconds()
	if seconds == 0 {
		return
	}
	var done work
	t.eachStripe(func(part *sums) {
		done.commands += SumOfCalls(part.commands)
		done.bytesIn += part.bytesIn
		done.bytesOut += part.bytesOut
	})
	g.rates = Rates{
		Commands: float64(done.commands-g.base.commands) / seconds,
		BytesIn:  float64(done.bytesIn-g.base.bytesIn) / seconds,
		BytesOut: float64(done.bytesOut-g.base.bytesOut) / seconds,
	}
	g.since, g.base = now, done
}
