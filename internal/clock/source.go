package clock

import (
	"sync"
	"time"
)

// Source is a machine's pair of clocks.
type Source interface {
	// Read returns Unix wall time and a monotonic count, both in nanoseconds.
	Read() (wall, steady int64)
	// Steady returns the monotonic count alone, which takes half as long.
	Steady() time.Duration
}

// System is the clock of this machine.
var System Source = system{start: time.Now()}

type system struct{ start time.Time }

func (s system) Read() (wall, steady int64) {
	now := time.Now()
	return now.UnixNano(), int64(now.Sub(s.start))
}

func (s system) Steady() time.Duration { return time.Since(s.start) }

// Manual is a Source that moves only when it is told to.
type Manual struct {
	mu           sync.Mutex
	wall, steady int64
}

// NewManual returns a source that stands at the given wall time.
func NewManual(wall time.Time) *Manual { return &Manual{wall: wall.UnixNano()} }

// Read implements Source.
func (m *Manual) Read() (wall, steady int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.wall, m.steady
}

// Steady implements Source.
func (m *Manual) Steady() time.Duration {
	_, steady := m.Read()
	return time.Duration(steady)
}

// Advance lets d pass.
func (m *Manual) Advance(d time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.wall += int64(d)
	m.steady += int64(d)
}

// Step sets the wall clock forward or back by d, while no time passes.
func (m *Manual) Step(d time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.wall += int64(d)
}
