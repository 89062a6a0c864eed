package limiter

import (
	"time"

	"seep/internal/clock"
)

// window is the state of FIXED. It is stored as
//
//	word      end
//	uvarint   hits
type window struct {
	end  int64 // a millisecond of store time
	hits int64
}

// loadWindow returns the window that is open, or an empty one that starts now.
func loadWindow(stored fields, period time.Duration, now clock.Instant) window {
	if stored != nil {
		if w := (window{end: stored.word(), hits: stored.uvarint()}); w.end > now.Milli() {
			return w
		}
	}
	return window{end: now.Milli() + period.Milliseconds()}
}

func (w window) state() (s State) {
	if w.hits > 0 {
		s.Deadline = w.end
		s.putWord(w.end)
		s.putUvarint(w.hits)
	}
	return s
}

func (w window) reset(now clock.Instant) int64 {
	if w.hits == 0 {
		return 0
	}
	return w.end - now.Milli()
}

func (w window) take(r *Rule, now clock.Instant) (State, Verdict) {
	if w.hits > r.room() {
		return State{}, r.deny(w.hits, w.reset(now), func() int64 { return w.reset(now) })
	}
	w.hits += r.Cost
	return w.state(), r.allow(w.hits, w.reset(now))
}

func (w window) refund(r *Rule, now clock.Instant) (State, Verdict) {
	w.hits = max(w.hits-r.Cost, 0)
	return w.state(), r.allow(w.hits, w.reset(now))
}
