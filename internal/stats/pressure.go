package stats

import (
	"log/slog"
	"sync"
	"time"

	"seep/store"
)

const (
	// pressureLingers is how long a node stays under pressure after the last cost to a client.
	pressureLingers = 5 * time.Second
	// pressureLogPause is the least time between two warnings in the log.
	pressureLogPause = time.Minute
)

// Pressure is what maxmemory costs clients.
type Pressure struct {
	store.Pressure
	// Recent is nil unless the node is under memory pressure. It is from the
	// latest measurement in which a count rose.
	Recent *PressureRates
}

// PressureRates are the counts of [store.Pressure], per second.
type PressureRates struct{ Refused, Joined, Dropped float64 }

// pressureGauge tells from the counts when memory pressure starts and ends.
type pressureGauge struct {
	mu         sync.Mutex // is held while the counts are read or reset, so that they never seem to fall
	base       store.Pressure
	measuredAt time.Duration
	roseAt     time.Duration
	recent     *PressureRates

	cost        store.Pressure // since the log last told of an end
	warned      bool           // the log has told of a start, and not of its end
	nextWarning time.Duration
}

func (g *pressureGauge) read(m *store.Memory) Pressure {
	g.mu.Lock()
	defer g.mu.Unlock()
	return Pressure{Pressure: m.Pressure(), Recent: g.recent}
}

// resetCounts resets the memory's counts. That does not end the pressure.
func (g *pressureGauge) resetCounts(m *store.Memory) {
	g.mu.Lock()
	defer g.mu.Unlock()
	m.ResetCounts()
	g.base = store.Pressure{}
}

// measure renews the gauge. It returns a function that writes to the log, if
// that is due, for the caller to call: readers of the gauge must not wait
// for a stalled log file.
func (g *pressureGauge) measure(m *store.Memory, now time.Duration) (log func(*slog.Logger)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	seconds := (now - g.measuredAt).Seconds()
	if seconds <= 0 {
		return nil
	}
	counts := m.Pressure()
	if counts != g.base {
		refused, joined, dropped := counts.Refused-g.base.Refused, counts.Joined-g.base.Joined, counts.Dropped-g.base.Dropped
		g.recent = &PressureRates{float64(refused) / seconds, float64(joined) / seconds, float64(dropped) / seconds}
		g.cost.Refused += refused
		g.cost.Joined += joined
		g.cost.Dropped += dropped
		g.roseAt = now
	} else if now-g.roseAt >= pressureLingers {
		g.recent = nil
	}
	g.base = counts
	g.measuredAt = now
	return g.report(now)
}

// report returns a function that logs the start or the end of pressure, or nil. It is called with mu held.
func (g *pressureGauge) report(now time.Duration) func(*slog.Logger) {
	cost := []any{"refused", g.cost.Refused, "joined_hits", g.cost.Joined, "dropped_captcha_keys", g.cost.Dropped}
	switch pressed := g.recent != nil; {
	case pressed && !g.warned && now >= g.nextWarning:
		g.warned = true
		g.nextWarning = now + pressureLogPause
		return func(l *slog.Logger) {
			l.Warn("memory is full; new keys may be refused, and callers who have a key are still counted", cost...)
		}
	case !pressed && g.warned:
		g.warned = false
		g.cost = store.Pressure{}
		return func(l *slog.Logger) { l.Info("the memory pressure is over", cost...) }
	default:
		return nil
	}
}
