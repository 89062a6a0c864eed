package timerwheel

import (
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestTimersFireOnceWhenDue(t *testing.T) {
	const unscheduled = -1
	random := rand.New(rand.NewPCG(1, 1))
	span := func() time.Duration { return time.Duration(random.Int64N(1<<random.IntN(16))) * tick }
	var now time.Duration
	w := New(func() time.Duration { return now })
	timers, due := make([]Timer, 200), make([]time.Duration, 200)
	for i := range timers {
		due[i] = unscheduled
		timers[i].Fire = func() {
			if due[i] == unscheduled || due[i] > now {
				t.Fatalf("timer %d, due at %v, fired at %v", i, due[i], now)
			}
			due[i] = unscheduled
		}
	}
	for range 20000 {
		switch i := random.IntN(len(timers)); random.IntN(8) {
		case 0:
			w.Cancel(&timers[i])
			due[i] = unscheduled
		case 1:
			now += span() / 4 / tick * tick
			w.Turn()
			for i, at := range due {
				if at != unscheduled && at <= now {
					t.Fatalf("timer %d, due at %v, has not fired at %v", i, at, now)
				}
			}
		default:
			after := span()
			w.Schedule(&timers[i], after)
			due[i] = now + after
		}
	}
}

func TestRunSleepsUntilATimerIsDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var readings atomic.Int64
		w := New(func() time.Duration {
			readings.Add(1)
			return time.Since(start)
		})
		go w.Run(t.Context())
		fired := make(chan time.Duration)
		fire := func() { fired <- time.Since(start) }

		w.Schedule(&Timer{Fire: fire}, time.Hour)
		synctest.Wait()
		w.Schedule(&Timer{Fire: fire}, time.Second) // has to rouse it
		for _, want := range []time.Duration{time.Second, time.Hour} {
			if got := <-fired; got != want {
				t.Errorf("fired after %v, want %v", got, want)
			}
		}
		if n := readings.Load(); n > 30 {
			t.Errorf("the wheel read the clock %d times in an idle hour", n)
		}
	})
}
