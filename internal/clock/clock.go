// Package clock keeps store time, the time in which deadlines and leaks are
// written down.
//
// Store time is wall time plus an offset. It runs at the pace of the
// monotonic clock, so it never goes backward and never stands still: when the
// wall clock steps back the offset grows, and when it steps forward the offset
// is used up before store time jumps.
package clock

import (
	"sync"
	"sync/atomic"
	"time"
)

// Instant is a point in store time, in nanoseconds since the Unix epoch.
type Instant int64

// Milli returns the instant in whole milliseconds, the unit of deadlines.
func (i Instant) Milli() int64 { return int64(i) / int64(time.Millisecond) }

// Reading is store time together with what converts it to wall time.
type Reading struct {
	Now    Instant
	Offset time.Duration // store time less wall time
}

// Wall returns the reading as wall time.
func (r Reading) Wall() time.Time { return time.Unix(0, int64(r.Now)-int64(r.Offset)) }

// jitter is how far the wall clock may seem to move against the steady one
// before that counts as a step. The two are not read at the same moment.
const jitter = int64(2 * time.Millisecond)

// Clock reads store time. It is safe for concurrent use.
type Clock struct {
	source Source
	mu     sync.Mutex // held to replace anchor
	anchor atomic.Pointer[anchor]

	ignoresSteps atomic.Bool
}

// anchor ties both kinds of time to the steady clock, between two steps.
type anchor struct {
	store int64 // store time less steady time
	wall  int64 // wall time less steady time
}

// New returns a clock whose store time starts at wall time.
func New(source Source) *Clock {
	c := &Clock{source: source}
	c.Resume(Reading{})
	return c
}

// Read returns the present time.
func (c *Clock) Read() Reading {
	a := c.anchor.Load()
	wall, steady := c.source.Read()
	if a.stepped(wall - steady) {
		a = c.followStep()
	}
	return Reading{Now: Instant(steady + a.store), Offset: time.Duration(a.store - a.wall)}
}

// Resume continues from the last reading of an earlier run. The time between
// the runs counts, unless the wall clock says that it is negative.
func (c *Clock) Resume(last Reading) {
	c.mu.Lock()
	defer c.mu.Unlock()
	wall, steady := c.sample()
	now := max(int64(last.Now), wall+int64(last.Offset))
	c.anchor.Store(&anchor{store: now - steady, wall: wall - steady})
}

// Set continues from another node's store time, whether this machine's wall
// clock is ahead of it or behind. If the wall clock is ahead by no more than it
// takes to tell the time, it is right, and the offset stays 0.
func (c *Clock) Set(now Instant) {
	c.mu.Lock()
	defer c.mu.Unlock()
	wall, steady := c.sample()
	if ahead := wall - int64(now); ahead > 0 && ahead <= jitter {
		now = Instant(wall)
	}
	c.anchor.Store(&anchor{store: int64(now) - steady, wall: wall - steady})
}

// IgnoreSteps says whether a forward step of the wall clock only lowers the
// offset, and leaves store time alone. That is for a clock which other machines
// have a say in.
func (c *Clock) IgnoreSteps(ignore bool) { c.ignoresSteps.Store(ignore) }

// AdvanceTo makes store time jump to an instant, unless it is past that.
func (c *Clock) AdvanceTo(now Instant) {
	c.mu.Lock()
	defer c.mu.Unlock()
	next := *c.anchor.Load()
	next.store = max(next.store, int64(now)-int64(c.source.Steady()))
	c.anchor.Store(&next)
}

func (a *anchor) stepped(wall int64) bool {
	return wall > a.wall+jitter || wall < a.wall-jitter
}

func (c *Clock) followStep() *anchor {
	c.mu.Lock()
	defer c.mu.Unlock()
	a := c.anchor.Load()
	wall, steady := c.sample()
	next := &anchor{store: a.store, wall: wall - steady}
	if !a.stepped(next.wall) {
		return a
	}
	if !c.ignoresSteps.Load() {
		// A negative offset says that this wall clock is ahead of another node's time, and is kept.
		next.store = max(a.store, next.wall+min(a.store-a.wall, 0))
	}
	c.anchor.Store(next)
	return next
}

// sample reads the source until two readings agree. A thread that is
// descheduled between the two halves of one sees a step that never was.
func (c *Clock) sample() (wall, steady int64) {
	wall, steady = c.source.Read()
	for {
		before := anchor{wall: wall - steady}
		wall, steady = c.source.Read()
		if !before.stepped(wall - steady) {
			return wall, steady
		}
	}
}
