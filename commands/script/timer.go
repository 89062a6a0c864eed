package script

import "time"

const (
	// checkInterval is the work of a command between two readings of the clock.
	checkInterval = 1 << 14
	// quietTime is how long the commands of a run may take before SCRIPT KILL can see it.
	quietTime = time.Millisecond
)

// Usage is what a script has behind it. One that is undone and run again takes
// this along, so that it gets no more time, does not outlive a kill, and logs no line twice.
type Usage struct {
	logged int // calls of redis.log
	ran    time.Duration
	killed bool
}

// Timer ends a run that was killed or has used up its time, in Lua or in a
// command that it calls. A short run touches nothing that other cores do.
type Timer struct {
	engine *Engine
	limit  time.Duration
	usage  *Usage // of earlier runs, until stop adds this one

	started time.Duration // since the engine did; 0 until the first check
	busy    bool          // the run counts in the engine's busy
	kills   int64         // the engine's count when the run became busy
	work    int           // since the last check
	stopped error         // why the run has to end
}

// Check returns the reason why the run has to end, if there is one. A Host calls
// it before a command that may take long, since the first call starts the clock.
func (t *Timer) Check() error {
	now := time.Since(t.engine.started)
	if t.started == 0 {
		t.started = now
	}
	ran := now - t.started
	if ran > quietTime {
		t.becomeBusy()
	}
	switch {
	case t.busy && t.engine.kills.Load() != t.kills:
		t.stopped = errKilled
	case t.limit > 0 && t.usage.ran+ran > t.limit:
		t.stopped = Stopped("it ran for more than %d ms (busy-reply-threshold)", t.limit.Milliseconds())
	}
	return t.stopped
}

// Work accounts for n instructions' worth of a command's time, and calls Check now and then.
func (t *Timer) Work(n int) error {
	t.work += n
	if t.work < checkInterval {
		return t.stopped
	}
	t.work = 0
	return t.Check()
}

// Poll implements [lua.Limits].
func (t *Timer) Poll() error {
	t.becomeBusy()
	return t.Check()
}

// becomeBusy lets SCRIPT KILL see the run.
func (t *Timer) becomeBusy() {
	if !t.busy {
		t.busy = true
		t.kills = t.engine.kills.Load()
		t.engine.busy.Add(1)
	}
}

// stop ends the run, and adds it to the usage if it was long.
func (t *Timer) stop() {
	if t.busy {
		t.engine.busy.Add(-1)
		t.usage.ran += time.Since(t.engine.started) - t.started
		t.usage.killed = t.engine.kills.Load() != t.kills
	}
}
