package commands

import (
	"seep/commands/budget"
	"seep/commands/script"
)

// leastRequestMemory is what a request may hold when it is alone, however low
// maxmemory is: the largest default queue, the values that it replaces, and the largest reply.
const leastRequestMemory = 1 << 30

// allowance is the time and memory that a request may use, with all the commands nested in it.
type allowance struct {
	memory budget.Share
	timer  *script.Timer // nil unless a script's command is running
}

// allowance returns that of the request which the call is part of.
func (c *Call) allowance() *allowance { return &c.session.host.allowance }

// memory returns the request's share of the node's memory for running requests.
func (c *Call) memory() *budget.Share {
	e, share := c.session.engine, &c.allowance().memory
	share.Pool, share.Max = &e.scripts.Memory, 0
	if limit := e.Settings.Current().MaxMemory; limit > 0 {
		share.Max = max(leastRequestMemory, 2*int(limit)) // to move a value is to keep it twice
	}
	return share
}

// work accounts for n steps, each about as long as a Lua instruction. A handler
// calls it in any loop that the size of its arguments does not bound, and returns
// its error, which says that the script that called the command has to stop.
func (c *Call) work(n int) error {
	if timer := c.allowance().timer; timer != nil {
		return timer.Work(n)
	}
	return nil
}
