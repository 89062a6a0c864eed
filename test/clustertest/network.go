package clustertest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"seep/cluster/roster"
	"seep/test/oracle"
)

// network is a proxy before each node's cluster port. Clients do not pass through it.
type network struct {
	mu   sync.Mutex
	cuts []cut
}

type cut struct {
	from roster.ID
	to   *Node
}

// Cut holds up what one node sends another, until Heal. The other direction
// still works. As on a real network, no connection is closed, and what was held
// up may arrive late. It cannot see into TLS.
func (c *Cluster) Cut(from, to *Node) {
	c.network.mu.Lock()
	defer c.network.mu.Unlock()
	c.network.cuts = append(c.network.cuts, cut{from.ID(), to})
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

// proxy starts the proxy before a node, and returns its port.
func (w *network) proxy(t testing.TB, to *Node) string {
	port := oracle.FreePort(t)
	l, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		t.Fatal(err)
	}
	context.AfterFunc(t.Context(), func() { l.Close() })
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			go w.relay(t.Context(), conn, to)
		}
	}()
	return port
}

func (w *network) relay(ctx context.Context, dialler net.Conn, to *Node) {
	defer dialler.Close()
	listener, err := net.Dial("tcp", to.bus)
	if err != nil {
		return
	}
	defer listener.Close()
	go func() {
		_, _ = io.Copy(dialler, listener) // only receipts and verdicts go this way
		dialler.Close()
	}()
	// The dialler names itself in its hello, which comes right after the handshake.
	const helloEnd = 512
	var opening []byte
	for buf := make([]byte, 64<<10); ; {
		n, readErr := dialler.Read(buf)
		opening = append(opening, buf[:min(n, helloEnd-len(opening))]...)
		for w.isCut(opening, to) && ctx.Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		if _, err := listener.Write(buf[:n]); err != nil || readErr != nil {
			return
		}
	}
}

func (w *network) isCut(opening []byte, to *Node) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.ContainsFunc(w.cuts, func(c cut) bool {
		return c.to == to && bytes.Contains(opening, fmt.Appendf(nil, `"From":%d,`, uint64(c.from)))
	})
}
