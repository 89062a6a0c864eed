package web

import (
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"sync"
)

// maxConns is half of the descriptors that package server keeps from clients.
const maxConns = 32

// crowd bounds the open connections. A new one displaces the one that has been
// quiet for longest. If it had to wait instead, anyone could make the probes
// fail, and so have the node restarted, by holding a few connections open.
type crowd struct {
	mu    sync.Mutex
	conns []net.Conn // the quietest first
}

// note is a [http.Server.ConnState].
func (c *crowd) note(conn net.Conn, state http.ConnState) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn() // closing that one writes nothing, so it cannot block
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.Index(c.conns, conn); i >= 0 {
		c.conns = slices.Delete(c.conns, i, i+1)
	} else if state != http.StateNew {
		return // it was displaced
	}
	if state == http.StateClosed {
		return
	}
	if len(c.conns) == maxConns {
		c.conns[0].Close()
		c.conns = slices.Delete(c.conns, 0, 1)
	}
	c.conns = append(c.conns, conn)
}
