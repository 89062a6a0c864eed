package transport

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// goodbye is the number of a message by which the answering end says that
// it has not begun the calls that it has not answered.
const goodbye = 0

var errGoodbye = errors.New("the other node is stopping")

// Caller makes calls over one connection. It is safe for concurrent use.
type Caller struct {
	out      outbox
	patience time.Duration // 0 unless it is watched
	called   chan struct{} // wakes the watch

	mu     sync.Mutex
	calls  map[uint64]chan []byte // nil once it has ended
	last   uint64
	unsure bool // calls without an answer may have arrived; fixed once it has ended
}

// NewCaller returns a caller that holds its calls until Run or End.
func NewCaller() *Caller {
	return &Caller{out: newOutbox(), called: make(chan struct{}, 1), calls: make(map[uint64]chan []byte)}
}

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
	notify(c.called)
	return func() ([]byte, bool) {
		answer, ok := <-answered
		return answer, ok || c.unsure
	}
}

// Run carries the calls over conn until that fails. Call it at most once, and then End.
func (c *Caller) Run(conn *Conn) error {
	c.unsure = true
	if c.patience == 0 {
		return c.converse(conn)
	}
	ended, silent := make(chan struct{}), make(chan bool)
	go func() {
		defer close(silent)
		if c.watch(conn, ended) {
			conn.Close()
			silent <- true
		}
	}()
	err := c.converse(conn)
	close(ended)
	if <-silent {
		return errSilent
	}
	return err
}

func (c *Caller) converse(conn *Conn) error {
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
	var running gate
	sayGoodbye := sync.OnceFunc(func() { out.put(goodbye, nil) })
	finish := func() {
		running.shut()
		sayGoodbye()
	}
	defer finish()
	defer context.AfterFunc(leaving, finish)()
	return c.converse(&out, func(call uint64, message []byte) error {
		if running.enter() {
			hands.do(func() {
				defer running.leave()
				out.put(call, answer(message))
			})
		}
		return nil
	})
}

// gate counts the calls that run. A sync.RWMutex could, but a simulated clock
// stands still while a goroutine waits for a mutex.
type gate struct {
	mu     sync.Mutex
	closed bool
	inside sync.WaitGroup
}

// enter reports whether a call may begin. If so, it must leave.
func (g *gate) enter() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.inside.Add(1)
	}
	return !g.closed
}

func (g *gate) leave() { g.inside.Done() }

// shut lets no more calls in, and waits for those that run.
func (g *gate) shut() {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	g.inside.Wait()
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
