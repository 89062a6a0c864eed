package server

import "time"

// feedInterval is how long the lines for a monitor may gather.
const feedInterval = 10 * time.Millisecond

// feed sends a client in MONITOR its lines, and has the next read give up when
// more are due. It reports whether the client is still there. Since the monitor
// comes for its lines, the sessions that make them never touch its socket.
func (c *conn) feed() bool {
	return c.session.WriteFeed(c.stream) == nil && c.socket.SetReadDeadline(time.Now().Add(feedInterval)) == nil
}
