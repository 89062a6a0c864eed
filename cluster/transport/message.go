package transport

import (
	"encoding/binary"
	"errors"
	"runtime"
	"sync"
	"time"
)

// Calls and their answers are messages of any size, and many share a connection.
// A message is a run of frames, each with the number of its call (8 bytes), 1 if
// more follow (1), and a piece. An empty frame says that the sender is still there.
const (
	pieceHeader = 9
	maxPiece    = 256 << 10
)

// converse sends what is put in out, and passes on each message that arrives, until either fails.
func (c *Conn) converse(out *outbox, take func(call uint64, message []byte) error) error {
	ended := make(chan struct{})
	var sending sync.WaitGroup
	sending.Go(func() { out.pump(c, ended) })
	defer sending.Wait()
	defer close(ended)
	defer c.Close()
	for message := []byte(nil); ; {
		frame, err := c.Read()
		switch {
		case err != nil:
			return err
		case len(frame) == 0:
			continue
		case len(frame) == 1 && frame[0] == ping:
			out.signal(pong)
			continue
		case len(frame) == 1 && frame[0] == pong:
			c.responses.Add(1)
			continue
		case len(frame) < pieceHeader:
			return errors.New("a frame is too short for a call")
		}
		c.responses.Add(1)
		message = append(message, frame[pieceHeader:]...)
		if frame[pieceHeader-1] != 0 {
			continue
		}
		if err := take(binary.LittleEndian.Uint64(frame), message); err != nil {
			return err
		}
		message = nil
	}
}

// outbox gathers messages so that those of many calls go in one write. Each
// call adds one and then waits, which bounds it.
type outbox struct {
	wake  chan struct{}
	pings bool // a ping follows each piece but the last, so that a long message is seen to advance

	mu     sync.Mutex
	frames []byte
}

func newOutbox() outbox { return outbox{wake: make(chan struct{}, 1)} }

func (o *outbox) put(call uint64, message []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for more := byte(1); more != 0; {
		piece := message[:min(len(message), maxPiece)]
		message = message[len(piece):]
		if len(message) == 0 {
			more = 0
		}
		o.frames = AppendFrame(o.frames, func(b []byte) []byte {
			return append(append(binary.LittleEndian.AppendUint64(b, call), more), piece...)
		})
		if more != 0 && o.pings {
			o.frames = appendSignal(o.frames, ping)
		}
	}
	notify(o.wake)
}

// pump writes until it is told to end. If a write fails it closes the connection.
func (o *outbox) pump(c *Conn, ended <-chan struct{}) {
	const keptBytes = 1 << 20
	defer c.Close()
	pulse := time.NewTicker(c.Timeout / 4)
	defer pulse.Stop()
	var frames []byte
	for err := error(nil); err == nil; {
		select {
		case <-ended:
			return
		case <-pulse.C:
			err = c.Write(nil)
		case <-o.wake:
			runtime.Gosched() // so that the calls that are ready to run share this write
			o.mu.Lock()
			frames, o.frames = o.frames, frames[:0]
			o.mu.Unlock()
			err = c.send(frames)
			if cap(frames) > keptBytes {
				frames = nil
			}
		}
	}
}
