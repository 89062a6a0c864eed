// Package timerwheel is a hashed timing wheel that sleeps until its next
// timer is due, so that it costs nothing while idle.
//
// A timer never fires early. It may fire late, and under load it will: the
// wheel shares the processor with clients rather than stall them.
package timerwheel

import (
	"context"
	"math"
	"sync"
	"time"

	"seep/internal/pace"
)

const (
	tick   = time.Millisecond
	spokes = 1024
	never  = math.MaxInt64
)

// Timer is a function waiting for its time. Set Fire before scheduling it.
type Timer struct {
	Fire func()

	due  int64 // in ticks
	next *Timer
	link **Timer // what points to this timer; nil unless it is scheduled
}

// Wheel fires timers. It is safe for concurrent use, also from a Fire function.
type Wheel struct {
	now    func() time.Duration
	rouse  chan struct{}
	firing sync.Mutex // held while a timer fires, so that they fire one at a time

	mu     sync.Mutex
	spokes [spokes]*Timer // a timer waits on spoke due%spokes, for whichever lap
	hand   int64          // no timer is due before this tick
	alarm  int64          // the tick that Run sleeps until
}

// New returns a wheel that reads a monotonic time from now.
func New(now func() time.Duration) *Wheel {
	return &Wheel{now: now, rouse: make(chan struct{}, 1), hand: int64(now() / tick)}
}

// Schedule makes t fire once, after the given time, in place of any time that it had.
func (w *Wheel) Schedule(t *Timer, after time.Duration) {
	due := int64(w.now() / tick)
	if after > 0 {
		due = int64((w.now() + after + tick - 1) / tick)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	t.unlink()
	t.due = max(due, w.hand)
	t.link = &w.spokes[t.due%spokes]
	if t.next = *t.link; t.next != nil {
		t.next.link = &t.next
	}
	*t.link = t
	if t.due < w.alarm {
		w.alarm = t.due
		select {
		case w.rouse <- struct{}{}:
		default:
		}
	}
}

// Cancel unschedules t. It does not wait for a Fire that has begun.
func (w *Wheel) Cancel(t *Timer) {
	w.mu.Lock()
	defer w.mu.Unlock()
	t.unlink()
}

// Turn fires timers until none is due.
func (w *Wheel) Turn() {
	for w.fireNext() {
		continue
	}
}

// Run fires timers as they fall due, until ctx is done.
func (w *Wheel) Run(ctx context.Context) {
	sleep := time.NewTimer(0)
	defer sleep.Stop()
	for ctx.Err() == nil {
		for pacer := new(pace.Pacer); ctx.Err() == nil && w.fireNext(); {
			pacer.Step()
		}
		sleep.Reset(w.setAlarm())
		select {
		case <-ctx.Done():
		case <-w.rouse:
		case <-sleep.C:
		}
	}
}

func (w *Wheel) fireNext() bool {
	w.firing.Lock()
	defer w.firing.Unlock()
	t := w.takeDue(int64(w.now() / tick))
	if t != nil {
		t.Fire()
	}
	return t != nil
}

func (w *Wheel) takeDue(now int64) *Timer {
	w.mu.Lock()
	defer w.mu.Unlock()
	// One lap visits every timer, however long the wheel has slept.
	for w.hand = max(w.hand, now-spokes+1); ; w.hand++ {
		for t := w.spokes[w.hand%spokes]; t != nil; t = t.next {
			if t.due <= now {
				t.unlink()
				return t
			}
		}
		if w.hand >= now {
			return nil
		}
	}
}

// setAlarm finds the next timer and returns the time until it is due.
func (w *Wheel) setAlarm() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.alarm = never
	for at := w.hand; at < min(w.alarm, w.hand+spokes); at++ {
		for t := w.spokes[at%spokes]; t != nil; t = t.next {
			w.alarm = min(w.alarm, t.due)
		}
	}
	if w.alarm == never {
		return never
	}
	return time.Duration(w.alarm)*tick - w.now()
}

func (t *Timer) unlink() {
	if t.link == nil {
		return
	}
	*t.link = t.next
	if t.next != nil {
		t.next.link = t.link
	}
	t.next, t.link = nil, nil
}
