package transport

import (
	"context"
	"sync"
	"time"
)

// maxQueued bounds the bytes that wait for a slow peer.
const maxQueued = 32 << 20

// Link sends frames to one peer, in order, and loses those that it cannot
// send soon. The peer reads them with [Conn.Receive].
type Link struct {
	wake chan struct{}

	mu        sync.Mutex
	connected bool
	queue     []byte
}

// NewLink returns a link that loses everything until Pump runs.
func NewLink() *Link { return &Link{wake: make(chan struct{}, 1)} }

// Send queues a copy of frames that AppendFrame made, and reports whether it
// could. It never waits.
func (l *Link) Send(frames []byte) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.connected || len(l.queue) > maxQueued {
		return false
	}
	l.queue = append(l.queue, frames...)
	notify(l.wake)
	return true
}

// Pump sends the link's frames over c until that fails. It calls ready once
// Send accepts them.
func (l *Link) Pump(c *Conn, ready func()) error {
	ctx, fail := context.WithCancelCause(context.Background())
	var listening sync.WaitGroup
	defer listening.Wait()
	defer c.Close()
	// Writes succeed long after a network has begun to lose them. Only the
	// peer's receipts show that they arrive.
	listening.Go(func() {
		for ctx.Err() == nil {
			if _, err := c.Read(); err != nil {
				fail(err)
				c.Close()
			}
		}
	})
	l.setConnected(true)
	defer l.setConnected(false)
	ready()
	for frames := []byte(nil); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-l.wake:
			frames = l.swap(frames)
			if err := c.send(frames); err != nil {
				fail(err)
			}
		}
	}
	fail(nil)
	return context.Cause(ctx)
}

func (l *Link) setConnected(connected bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.connected, l.queue = connected, nil
}

// swap returns the queue, and takes the memory of spent for the next.
func (l *Link) swap(spent []byte) []byte {
	const keptBytes = 1 << 20
	if cap(spent) > keptBytes {
		spent = nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	queue := l.queue
	l.queue = spent[:0]
	return queue
}

// Receive calls handle with each frame that a Link sends, until that or the
// connection fails. The last frame of those that came together has more false.
func (c *Conn) Receive(handle func(payload []byte, more bool) error) error {
	var receipted time.Time
	for {
		payload, err := c.Read()
		if err != nil {
			return err
		}
		more := c.More()
		if err := handle(payload, more); err != nil {
			return err
		}
		if !more && time.Since(receipted) > c.Timeout/4 {
			receipted = time.Now()
			if err := c.Write(nil); err != nil {
				return err
			}
		}
	}
}
