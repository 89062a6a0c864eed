package script

import (
	"errors"
	"fmt"
	"time"
)

const (
	// MaxMemory is how many bytes one run may hold, and how long its result or a command's reply may be.
	MaxMemory = 64 << 20
	// maxSharedMemory is how many bytes all the runs may hold together.
	maxSharedMemory = 256 << 20
	// maxResultDepth is how deep the tables of a result may nest. It ends cycles.
	maxResultDepth = 1000
)

var (
	errKilled = errors.New("ERR Script killed by user with SCRIPT KILL; its writes were undone")

	errMemory       = Stopped("it needs more than %d MB of memory", MaxMemory>>20)
	errSharedMemory = Stopped("the running scripts together need more than %d MB of memory", maxSharedMemory>>20)
	errResultSize   = Stopped("its result is larger than %d MB", MaxMemory>>20)
	errResultDepth  = Stopped("its result nests more than %d tables, or holds itself", maxResultDepth)
)

// Stopped returns the error for a script that reached a limit.
func Stopped(reason string, args ...any) error {
	return fmt.Errorf("ERR Script stopped and its writes undone: %s", fmt.Sprintf(reason, args...))
}

// Usage is what a script has behind it. One that is undone and run again takes
// this along, so that it gets no more time, and does not outlive a kill.
type Usage struct {
	ran    time.Duration
	killed bool
}

// governor holds one run to its limits. A short run is never polled, so it
// reads no clock and touches nothing that other cores do.
type governor struct {
	engine *Engine
	limit  time.Duration
	usage  *Usage // of earlier runs, until release adds this one

	started time.Time // at the first poll
	kills   int64     // the engine's count then
	held    int       // its share of the engine's count
	buffers int       // bytes kept for the arguments and replies of its commands
}

// Poll ends a run that was killed or has used up its time.
func (g *governor) Poll() error {
	switch {
	case g.started.IsZero():
		g.started, g.kills = time.Now(), g.engine.kills.Load()
		g.engine.busy.Add(1)
	case g.engine.kills.Load() != g.kills:
		return errKilled
	case g.limit > 0 && g.usage.ran+time.Since(g.started) > g.limit:
		return Stopped("it ran for more than %d ms (busy-reply-threshold)", g.limit.Milliseconds())
	}
	return nil
}

// Hold ends a run that needs too much memory.
func (g *governor) Hold(bytes int) error {
	if bytes > MaxMemory {
		return errMemory
	}
	growth := bytes + g.buffers - g.held
	g.held += growth
	if g.engine.held.Add(int64(growth)) > maxSharedMemory && growth > 0 {
		return errSharedMemory
	}
	return nil
}

func (g *governor) release() {
	if !g.started.IsZero() {
		g.engine.busy.Add(-1)
		g.usage.ran += time.Since(g.started)
		g.usage.killed = g.engine.kills.Load() != g.kills
	}
	if g.held > 0 {
		g.engine.held.Add(-int64(g.held))
	}
}
