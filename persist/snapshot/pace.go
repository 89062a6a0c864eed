package snapshot

import (
	"runtime"
	"time"
)

const (
	shortestSpell = 2 * time.Millisecond
	longestSpell  = 4 * time.Millisecond
	pause         = 500 * time.Microsecond
)

// pacer breaks the making of a snapshot into spells. With one processor, clients
// would otherwise wait tens of milliseconds at a time: the scheduler looks at the
// network only when it has nothing to run, or when a preemption happens to allow it.
type pacer struct{ until time.Time }

// Write yields. A pacer is a writer so that it can sit in a copy.
func (p *pacer) Write(b []byte) (int, error) {
	p.yield()
	return len(b), nil
}

// yield lets others run if the spell is over.
func (p *pacer) yield() {
	paused := time.Now()
	if paused.Before(p.until) || runtime.GOMAXPROCS(0) > 1 {
		return
	}
	time.Sleep(pause)
	// Work for as long as the clients did, so that a busy server still finishes.
	p.until = time.Now().Add(min(max(time.Since(paused), shortestSpell), longestSpell))
}
