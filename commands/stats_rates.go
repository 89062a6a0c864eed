package commands

import (
	"sync"
	"time"
)

// Rates are what a node did per second, between the last two calls of [Engine.MeasureRates].
type Rates struct{ Commands, BytesIn, BytesOut float64 }

// gauge turns totals into rates.
type gauge struct {
	mu    sync.Mutex // is held while the totals are read or reset, so that they never seem to fall
	since time.Duration
	base  work // the totals at that time
	rates Rates

	pressure pressureGauge // has its own lock
}

// work is the totals that have a rate.
type work struct{ commands, bytesIn, bytesOut int64 }

func (g *gauge) read() Rates {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.rates
}

// MeasureRates renews the rates of [Stats], and logs the start and the end of
// memory pressure. Call it about once a second. It takes no shard's lock.
func (e *Engine) MeasureRates() {
	e.measureWork()
	if line := e.gauge.pressure.measure(e.Memory, e.Clock.Steady()-e.started); line != nil {
		line(e.Logger)
	}
}

func (e *Engine) measureWork() {
	g := &e.gauge
	g.mu.Lock()
	defer g.mu.Unlock()
	now := e.Clock.Steady()
	seconds := (now - g.since).Seconds()
	if seconds == 0 {
		return
	}
	var done work
	e.eachStripe(func(t *totals) {
		done.commands += sumOfCalls(t.commands)
		done.bytesIn += t.bytesIn
		done.bytesOut += t.bytesOut
	})
	g.rates = Rates{
		Commands: float64(done.commands-g.base.commands) / seconds,
		BytesIn:  float64(done.bytesIn-g.base.bytesIn) / seconds,
		BytesOut: float64(done.bytesOut-g.base.bytesOut) / seconds,
	}
	g.since, g.base = now, done
}

// resetTotals starts the totals of sessions again from 0, and their rates with them.
func (e *Engine) resetTotals() {
	g := &e.gauge
	g.mu.Lock()
	defer g.mu.Unlock()
	e.eachStripe(func(t *totals) { *t = totals{} })
	g.since, g.base, g.rates = e.Clock.Steady(), work{}, Rates{}
}
