package script

import (
	"errors"
	"fmt"

	"seep/commands/budget"
)

const (
	// MaxMemory is how many bytes one run may hold, and how long its result or a command's reply may be.
	MaxMemory = 64 << 20
	// maxResultDepth is how deep the tables of a result may nest. It ends cycles.
	maxResultDepth = 1000
)

var (
	errKilled = errors.New("Script killed by user with SCRIPT KILL; its writes were undone")

	errMemory      = Stopped("it needs more than %d MB of memory", MaxMemory>>20)
	errResultSize  = Stopped("its result is larger than %d MB", MaxMemory>>20)
	errResultDepth = Stopped("its result nests more than %d tables, or holds itself", maxResultDepth)
)

// Stopped returns the error for a script that reached a limit.
func Stopped(reason string, args ...any) error {
	return fmt.Errorf("Script stopped and its writes undone: %s", fmt.Sprintf(reason, args...))
}

// governor holds one run to its limits.
type governor struct {
	Timer
	memory  *budget.Share
	heap    int // bytes of Lua values, at the last census
	buffers int // bytes kept for the arguments and replies of its commands
}

// Hold ends a run that needs too much memory.
func (g *governor) Hold(bytes int) error {
	if bytes > MaxMemory {
		return errMemory
	}
	g.heap = bytes
	return g.holdBuffers(g.buffers)
}

func (g *governor) holdBuffers(bytes int) error {
	g.buffers = bytes
	return g.memory.Hold(budget.Heap, g.heap+g.buffers)
}

func (g *governor) release() {
	g.stop()
	_ = g.memory.Hold(budget.Heap, 0) // a refusal has ended the run already
}
