package transport

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync"
	"time"
)

// Detour leads to a node through a third, which copies the bytes with [Network.Pipe].
// The two ends still authenticate each other, and under TLS the third reads nothing.
type Detour struct {
	Address string // of the third node
	Hello   Hello  // for the third node; its Target is the node to reach
}

// SetDetour has Dial reach an address through a detour from now on, or directly if that is nil.
func (n *Network) SetDetour(address string, detour *Detour) {
	if detour == nil {
		n.detours.Delete(address)
	} else {
		n.detours.Store(address, detour)
	}
}

// Dial connects to a node's cluster port and, if the node accepts the hello,
// calls talk. The connection ends when talk returns or ctx is done.
func (n *Network) Dial(ctx context.Context, address string, hello Hello, talk func(*Conn) error) error {
	if detour, ok := n.detours.Load(address); ok {
		return n.DialThrough(ctx, detour.(*Detour), hello, talk)
	}
	return n.DialDirect(ctx, address, hello, talk)
}

// DialDirect is Dial that takes no detour.
func (n *Network) DialDirect(ctx context.Context, address string, hello Hello, talk func(*Conn) error) error {
	conn, hangUp, err := n.Connect(ctx, address)
	if err != nil {
		return err
	}
	defer hangUp()
	return n.introduce(conn, hello, talk)
}

// DialThrough is Dial that takes the given detour.
func (n *Network) DialThrough(ctx context.Context, detour *Detour, hello Hello, talk func(*Conn) error) error {
	hello.Via = detour.Hello.To
	return n.DialDirect(ctx, detour.Address, detour.Hello, func(outer *Conn) error {
		if err := outer.ReadVerdict(); err != nil {
			return fmt.Errorf("the detour ends at %s: %w", detour.Address, err)
		}
		return n.introduce(n.secure(outer.stream()), hello, talk)
	})
}

// Pipe is the middle of a detour. It connects c to the cluster port at an
// address, and copies bytes both ways until an end hangs up or ctx is done.
// The two ends judge whether a silence is too long.
func (n *Network) Pipe(ctx context.Context, c *Conn, address string) error {
	far, err := n.open(ctx, address)
	if err != nil {
		_ = c.WriteVerdict(err) // without it the dialler sees the connection end
		return err
	}
	hangUp := func() {
		far.Close()
		c.Close()
	}
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	if err := c.WriteVerdict(nil); err != nil {
		return err
	}
	near := c.stream()
	if err := near.SetDeadline(time.Time{}); err != nil {
		return err
	}
	var back sync.WaitGroup
	back.Go(func() {
		defer hangUp()
		_, _ = io.Copy(near, far) // the other copy fails with it
	})
	_, err = io.Copy(far, near)
	hangUp()
	back.Wait()
	return err
}

// stream is a connection that has left off sending frames.
type stream struct {
	net.Conn
	in io.Reader // starts with what was read ahead
}

func (s stream) Read(p []byte) (int, error) { return s.in.Read(p) }

func (c *Conn) stream() net.Conn { return stream{c.conn, c.in} }
