package simulation

import (
	"context"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	clientPort = 6379
	busPort    = 16379

	firstRetransmission = 200 * time.Millisecond
)

// address returns an address of a node. No socket is ever opened for it.
func address(node int, port uint16) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, byte(node + 1)}), port)
}

func nodeAt(a netip.AddrPort) int { return int(a.Addr().As4()[3]) - 1 }

// blocks reports whether a fault lets nothing get from one node to another.
func (f fault) blocks(from, to int) bool {
	switch f.kind {
	case cut:
		return f.node == from && f.peer == to
	case mute, reset:
		return f.node == from
	case deafen:
		return f.node == to
	case isolate, pause, powerCut:
		return f.node == from || f.node == to
	default:
		return false
	}
}

// arrival returns when a packet that is sent now gets through. As with TCP,
// what a fault holds up comes afterwards, even if its sender has given up.
func (w *world) arrival(from, to int) time.Duration {
	t := w.now()
	for _, f := range w.faults {
		switch {
		case !f.covers(t):
		case f.blocks(from, to):
			t = f.end()
		case f.kind == delay && f.node == from:
			t += w.between(0, f.amount)
		case f.kind == loss && (f.node == from || f.node == to):
			for wait := firstRetransmission; f.covers(t) && w.between(0, 2) == 0; wait *= 2 {
				t = min(t+wait, f.end())
			}
		}
	}
	return t + w.between(100*time.Microsecond, 2*time.Millisecond)
}

// DialContext implements transport.Dialer.
func (p *process) DialContext(ctx context.Context, _, target string) (net.Conn, error) {
	w := p.world
	remote, err := netip.ParseAddrPort(target)
	if err != nil {
		return nil, err
	}
	to := nodeAt(remote)
	if !w.sleepUntil(ctx, w.arrival(p.node, to)) || !w.sleepUntil(ctx, w.arrival(to, p.node)) {
		return nil, ctx.Err()
	}
	other := w.processes[to].Load()
	if other == nil || other.life.Err() != nil || p.life.Err() != nil {
		return nil, syscall.ECONNREFUSED
	}
	local := address(p.node, 0)
	near, far := newConn(p, local, remote), newConn(other, remote, local)
	near.other, far.other = far, near
	if l := other.listeners[remote.Port()]; l == nil || !l.offer(far) {
		return nil, syscall.ECONNREFUSED
	}
	p.track(near)
	other.track(far)
	return near, nil
}

type listener struct {
	addr    netip.AddrPort
	backlog chan net.Conn
	open    context.Context
	close   context.CancelFunc
}

func newListener(life context.Context, addr netip.AddrPort) *listener {
	l := &listener{addr: addr, backlog: make(chan net.Conn, 128)}
	l.open, l.close = context.WithCancel(life)
	return l
}

func (l *listener) offer(c net.Conn) bool {
	if l.open.Err() != nil {
		return false
	}
	select {
	case l.backlog <- c:
		return true
	default:
		return false
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case c := <-l.backlog:
		return c, nil
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Addr() net.Addr { return net.TCPAddrFromAddrPort(l.addr) }

func (l *listener) Close() error {
	l.close()
	return nil
}

// conn is one end of a connection. A write never waits.
type conn struct {
	owner         *process
	other         *conn
	local, remote netip.AddrPort
	changed       chan struct{} // wakes Read

	mu       sync.Mutex
	incoming []packet
	deadline time.Time // of Read
	failure  error     // of every Read and Write from now on
}

// packet is read no sooner than those before it. One without data ends the stream.
type packet struct {
	arrives time.Duration
	data    []byte
}

func newConn(owner *process, local, remote netip.AddrPort) *conn {
	return &conn{owner: owner, local: local, remote: remote, changed: make(chan struct{}, 1)}
}

// change runs f under the lock, and has Read look again.
func (c *conn) change(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (c *conn) Read(b []byte) (int, error) {
	for {
		n, wait, err := c.take(b)
		if n > 0 || err != nil {
			return n, err
		}
		select {
		case <-c.changed:
		case <-time.After(wait):
		}
	}
}

// take reads what has arrived, or returns how long to wait.
func (c *conn) take(b []byte) (n int, wait time.Duration, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	wait = time.Hour
	if !c.deadline.IsZero() {
		wait = time.Until(c.deadline)
	}
	switch {
	case c.failure != nil:
		return 0, 0, c.failure
	case wait <= 0:
		return 0, 0, os.ErrDeadlineExceeded
	}
	for now := c.owner.world.now(); len(c.incoming) > 0 && n < len(b); {
		next := &c.incoming[0]
		if next.arrives > now {
			return n, min(wait, next.arrives-now), nil
		}
		if next.data == nil {
			if n == 0 {
				err = io.EOF
			}
			break
		}
		copied := copy(b[n:], next.data)
		n += copied
		if next.data = next.data[copied:]; len(next.data) == 0 {
			c.incoming = c.incoming[1:]
		}
	}
	return n, wait, err
}

func (c *conn) Write(b []byte) (int, error) {
	c.mu.Lock()
	failure := c.failure
	c.mu.Unlock()
	if failure != nil {
		return 0, failure
	}
	if len(b) > 0 {
		c.send(slices.Clone(b))
	}
	return len(b), nil
}

func (c *conn) send(data []byte) {
	p := packet{c.owner.world.arrival(c.owner.node, c.other.owner.node), data}
	c.other.change(func() { c.other.incoming = append(c.other.incoming, p) })
}

func (c *conn) fail(err error) { c.change(func() { c.failure = err }) }

// reset breaks both ends, and what is under way is lost.
func (c *conn) reset() {
	c.fail(syscall.ECONNRESET)
	c.other.fail(syscall.ECONNRESET)
}

func (c *conn) Close() error {
	c.fail(net.ErrClosed)
	c.send(nil)
	return nil
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.change(func() { c.deadline = t })
	return nil
}

func (c *conn) SetDeadline(t time.Time) error    { return c.SetReadDeadline(t) }
func (c *conn) SetWriteDeadline(time.Time) error { return nil }
func (c *conn) LocalAddr() net.Addr              { return net.TCPAddrFromAddrPort(c.local) }
func (c *conn) RemoteAddr() net.Addr             { return net.TCPAddrFromAddrPort(c.remote) }
