package server

import (
	"math"
	"sync/atomic"
)

// activity keeps the timeout setting from closing a connection whose command
// runs or waits: the command would take effect, and its reply would be lost.
type activity struct {
	// turn is even while the server waits for the client, odd while the client
	// waits for the server, and negative once the connection has timed out.
	turn atomic.Int64
}

// begin starts the server's turn, and reports false if the connection has timed out.
func (a *activity) begin() bool { return a.turn.Add(1) > 0 }

// end starts the client's turn.
func (a *activity) end() { a.turn.Add(1) }

// expire times the connection out, if it has been the client's turn ever since turn was read.
func (a *activity) expire(turn int64) bool {
	return turn%2 == 0 && a.turn.CompareAndSwap(turn, math.MinInt64)
}

// awaitClient runs a write that waits for the client to read, which counts as idle time.
func (c *conn) awaitClient(write func()) {
	c.session.Touch()
	c.activity.end()
	write()
	if !c.activity.begin() {
		c.hangUp()
	}
	c.session.Touch()
}
