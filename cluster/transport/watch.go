package transport

import (
	"errors"
	"time"
)

// A frame of one byte between calls is a ping, or the pong that answers it.
// Builds that read only format 1 hang up at either.
const (
	ping = iota + 1
	pong
)

var errSilent = errors.New("the other node has stopped answering")

// Watch has Run end the connection once a call has waited for about this long
// with no sign that the other end both receives and sends. A call that is merely
// slow goes on, and an idle connection sends nothing more. Call it before
// Run, and only if the other end reads format 2.
func (c *Caller) Watch(patience time.Duration) {
	c.patience = patience
	c.out.mu.Lock()
	defer c.out.mu.Unlock()
	c.out.pings = true
}

// watch returns true when the other end has been silent for too long, and false once ended is closed.
// It counts its own wakings, so a node that was paused does not blame the other.
func (c *Caller) watch(conn *Conn, ended <-chan struct{}) (silent bool) {
	const rounds = 4
	for missed := 0; missed <= rounds; {
		if !c.awaitsAnswer() {
			missed = 0
			select {
			case <-c.called:
			case <-ended:
				return false
			}
		}
		before := conn.responses.Load()
		select {
		case <-time.After(c.patience / rounds):
		case <-ended:
			return false
		}
		if conn.responses.Load() != before || !c.awaitsAnswer() {
			missed = 0
		} else {
			missed++
			c.out.signal(ping)
		}
	}
	return true
}

func (c *Caller) awaitsAnswer() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.calls) > 0
}

func appendSignal(frames []byte, signal byte) []byte {
	return AppendFrame(frames, func(b []byte) []byte { return append(b, signal) })
}

// signal queues a ping or a pong.
func (o *outbox) signal(signal byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.frames = appendSignal(o.frames, signal)
	notify(o.wake)
}

// notify fills a channel that holds one value, unless it is full.
func notify(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
