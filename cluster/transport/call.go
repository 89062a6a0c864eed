package transport

import (
	"context"
	"encoding/binary"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// Calls and their answers are messages of any size, and many share a connection.
// A message is a run of frames, each with the number of its call (8 bytes), 1 if
// more follow (1), and a piece. An empty frame says that the sender is still there.
const (
	pieceHeader = 9
	maxPiece    = 256 << 10

	// goodbye is the number of a message by which the answering end says that
	// it has not begun the calls that it has not answered.
	goodbye = 0
)

var errGoodbye = errors.New("the other node is stopping")

// Caller makes calls over one connection. It is safe for concurrent use.
type Caller struct {
	out outbox

	mu     sync.Mutex
	calls  map[uint64]chan []byte // nil once it has ended
	last   uint64
	unsure bool // calls without an answer may have arrived; fixed once it has ended
}

// NewCaller returns a caller that holds its calls until Run or End.
func NewCaller() *Caller { return &Caller{out: newOutbox(), calls: make(map[uint64]chan []byte)} }

// Send queues a copy of a message. Await returns the answer, or else nothing
// and whether the other end may have acted on the message.
func (c *Caller) Send(message []byte) (await func() (answer []byte, sent bool)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calls == nil {
		return func() ([]byte, bool) { return nil, false }
	}
	answered := make(chan []byte, 1)
	c.last++
	c.calls[c.last] = answered
	c.out.put(c.last, message)
	return func() ([]byte, bool) {
		answer, ok := <-answered
		return answer, ok || c.unsure
	}
}

// Run carries the calls over conn until that fails. Call it at most once, and then End.
func (c *Caller) Run(conn *Conn) error {
	c.unsure = true
	return conn.converse(&c.out, func(call uint64, answer []byte) error {
		if call == goodbye {
			c.unsure = false
			return errGoodbye
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		answered := c.calls[call]
		if answered == nil {
			return errors.New("an answer belongs to no call")
		}
		delete(c.calls, call)
		answered <- answer
		return nil
	})
}

// End fails the calls that wait, and all later ones.
func (c *Caller) End() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, answered := range c.calls {
		close(answered)
	}
	c.calls = nil
}

// Answer is the other end of a Caller. It runs calls side by side, and
// returns when the connection and all of those have ended. Once leaving is
// done it begins no more, and asks the caller to hang up.
func (c *Conn) Answer(leaving context.Context, answer func(message []byte) []byte) error {
	out, hands := newOutbox(), crew{jobs: make(chan func())}
	defer close(hands.jobs)
	var running sync.RWMutex // shared by the calls, and in the end taken for good
	finish := sync.OnceFunc(func() {
		running.Lock()
		out.put(goodbye, nil)
	})
	defer finish()
	defer context.AfterFunc(leaving, finish)()
	return c.converse(&out, func(call uint64, message []byte) error {
		if running.TryRLock() {
			hands.do(func() {
				defer running.RUnlock()
				out.put(call, answer(message))
			})
		}
		return nil
	})
}

// crew runs each job at once, on a goroutine that has done one before if it
// can: a new one spends as long on growing its stack as on the job.
type crew struct {
	jobs chan func() // closing it ends the idle goroutines
	idle atomic.Int32
}

func (c *crew) do(job func()) {
	select {
	case c.jobs <- job:
	default:
		go c.work(job)
	}
}

func (c *crew) work(job func()) {
	const maxIdle = 128
	for job != nil {
		job()
		if job = nil; c.idle.Add(1) <= maxIdle {
			job = <-c.jobs
		}
		c.idle.Add(-1)
	}
}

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
		case len(frame) < pieceHeader:
			return errors.New("a frame is too short for a call")
		}
		if message = append(message, frame[pieceHeader:]...); frame[pieceHeader-1] != 0 {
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
	wake chan struct{}

	mu     sync.Mutex
	frames []byte
}

func newOutbox() outbox { return outbox{wake: make(chan struct{}, 1)} }

func (o *outbox) put(call uint64, message []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for more := byte(1); more != 0; {
		piece := message[:min(len(message), maxPiece)]
		if message = message[len(piece):]; len(message) == 0 {
			more = 0
		}
		o.frames = AppendFrame(o.frames, func(b []byte) []byte {
			return append(append(binary.LittleEndian.AppendUint64(b, call), more), piece...)
		})
	}
	select {
	case o.wake <- struct{}{}:
	default:
	}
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
			if err = c.send(frames); cap(frames) > keptBytes {
				frames = nil
			}
		}
	}
}
