package clustertest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"seep/cluster/roster"
	"seep/cluster/transport"
)

// network is a proxy before each node's cluster port. Clients do not pass through it.
type network struct {
	mu   sync.Mutex
	cuts []cut
}

// cut reports whether it holds up a connection.
type cut func(connection) bool

// connection is what a proxy knows of one that it carries.
type connection struct {
	to     *Node
	opened time.Time
	hello  transport.Hello // zero until it has been sent
}

func (w *network) add(c cut) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cuts = append(w.cuts, c)
}

// Cut holds up what one node sends another, until Heal. The other direction
// still works. As on a real network, no connection is closed, and what was held
// up may arrive late. It cannot see into TLS.
func (c *Cluster) Cut(from, to *Node) {
	sender := from.ID()
	c.network.add(func(conn connection) bool {
		return conn.to == to && roster.ID(cmp.Or(conn.hello.Via, conn.hello.From)) == sender
	})
}

// CutPurpose is Cut for all connections with a purpose, such as "snapshot".
func (c *Cluster) CutPurpose(purpose string) {
	c.network.add(func(conn connection) bool { return conn.hello.Purpose == purpose })
}

// CutOpen is CutPurpose for the connections that are open now. Later ones work.
func (c *Cluster) CutOpen(purpose string) {
	now := time.Now()
	c.network.add(func(conn connection) bool { return conn.hello.Purpose == purpose && conn.opened.Before(now) })
}

// Isolate cuts a node off from all others, in both directions.
func (c *Cluster) Isolate(n *Node) {
	for _, other := range c.Nodes {
		c.Cut(n, other)
		c.Cut(other, n)
	}
}

// Heal ends all cuts.
func (c *Cluster) Heal() {
	c.network.mu.Lock()
	defer c.network.mu.Unlock()
	c.network.cuts = nil
}

// proxy starts the proxy before a node's cluster port, which is at bus.
func (w *network) proxy(t testing.TB, to *Node, address, bus string) (net.Listener, error) {
	l, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(t.Context(), func() { l.Close() })
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			go w.relay(t.Context(), conn, connection{to: to, opened: time.Now()}, bus)
		}
	}()
	return l, nil
}

func (w *network) relay(ctx context.Context, dialler net.Conn, conn connection, bus string) {
	defer dialler.Close()
	listener, err := net.Dial("tcp", bus)
	if err != nil {
		return
	}
	defer listener.Close()
	go func() {
		_, _ = io.Copy(dialler, listener) // only answers go this way
		dialler.Close()
	}()
	// The dialler names itself in its hello, which comes right after the handshake.
	const helloEnd = 512
	var opening []byte
	for buf := make([]byte, 64<<10); ; {
		n, readErr := dialler.Read(buf)
		opening = append(opening, buf[:min(n, helloEnd-len(opening))]...)
		if conn.hello.Purpose == "" {
			conn.hello = helloIn(opening)
		}
		for w.isCut(conn) && ctx.Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		if _, err := listener.Write(buf[:n]); err != nil || readErr != nil {
			return
		}
	}
}

// helloIn returns the first hello in the opening of a connection, or the zero value.
func helloIn(opening []byte) (hello transport.Hello) {
	if start := bytes.Index(opening, []byte(`{"Purpose"`)); start >= 0 {
		_ = json.NewDecoder(bytes.NewReader(opening[start:])).Decode(&hello) // the rest may be yet to come
	}
	return hello
}

func (w *network) isCut(conn connection) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return conn.hello.Purpose != "" && slices.ContainsFunc(w.cuts, func(holds cut) bool { return holds(conn) })
}
