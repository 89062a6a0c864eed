package web

import (
	"slices"
	"sync"
	"time"

	"seep/internal/clock"
	"seep/internal/traffic"
	"seep/limiter"
	"seep/timerwheel"
)

const (
	sampleInterval = time.Second
	historyLength  = 300 // intervals
)

// history keeps the totals of decisions of the last minutes, so that the chart
// shows how an attack began to one who opens the page afterwards.
type history struct {
	meter *traffic.Meter
	clock clock.Source

	mu      sync.Mutex
	samples []sample // the oldest first
}

type sample struct {
	at              time.Duration
	allowed, denied int64
}

// rate is the decisions per second between two samples.
type rate struct {
	Ago             float64 // seconds from the later of them to the newest sample
	Allowed, Denied float64
}

// startHistory takes samples for as long as the wheel turns.
func startHistory(meter *traffic.Meter, source clock.Source, wheel *timerwheel.Wheel) *history {
	h, timer := &history{meter: meter, clock: source}, new(timerwheel.Timer)
	timer.Fire = func() {
		h.takeSample()
		wheel.Schedule(timer, sampleInterval)
	}
	timer.Fire()
	return h
}

func (h *history) takeSample() {
	s := sample{at: h.clock.Steady()}
	for a := range limiter.Algorithms {
		allowed, denied := h.meter.Decisions(a)
		s.allowed, s.denied = s.allowed+allowed, s.denied+denied
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.samples) > historyLength {
		h.samples = slices.Delete(h.samples, 0, 1)
	}
	h.samples = append(h.samples, s)
}

// rates returns the oldest first.
func (h *history) rates() []rate {
	h.mu.Lock()
	defer h.mu.Unlock()
	rates, newest := make([]rate, len(h.samples)-1), h.samples[len(h.samples)-1]
	for i := range rates {
		from, to := h.samples[i], h.samples[i+1]
		seconds := (to.at - from.at).Seconds() // not 0, since a timer never fires early
		rates[i] = rate{(newest.at - to.at).Seconds(), float64(to.allowed-from.allowed) / seconds, float64(to.denied-from.denied) / seconds}
	}
	return rates
}
