package server

import (
	"crypto/tls"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"seep/commands"
	"seep/resp"
)

const (
	// The input buffer starts small, so that idle connections are cheap, and
	// grows to busyInput while reads keep filling it. Beyond that it grows
	// only to fit one request.
	idleInput = 2 << 10
	busyInput = 64 << 10
)

// conn is one client's connection.
type conn struct {
	server  *Server
	socket  *socket
	stream  net.Conn // the socket, or TLS over it
	session *commands.Session
	parser  resp.Parser
	input   []byte // what has been read and not yet run

	held atomic.Int64 // bytes of buffers, as the server has counted them
	own  int          // those of them that are not the socket's

	secured atomic.Bool // there is no TLS handshake left to do
}

func newConn(s *Server, nc net.Conn, secure *tls.Config) (*conn, error) {
	c := &conn{server: s, input: make([]byte, 0, idleInput)}
	var err error
	if c.socket, err = newSocket(nc, c.holdBacklog); err != nil {
		return nil, err
	}
	if c.stream = c.socket; secure != nil {
		c.stream = tls.Server(c.socket, secure)
	}
	c.secured.Store(secure == nil)
	return c, nil
}

func (c *conn) serve() {
	defer c.session.Close()
	if !c.handshake() {
		return
	}
	c.account()
	for !c.session.Closing() && c.read() && c.runBatch() {
		continue
	}
}

// handshake reports whether the client got through TLS, if it has to.
func (c *conn) handshake() bool {
	if secure, ok := c.stream.(*tls.Conn); ok {
		if err := secure.Handshake(); err != nil {
			c.server.Logger.Debug("a TLS handshake failed", "client", c.socket.RemoteAddr(), "error", err)
			return false
		}
	}
	c.secured.Store(true)
	return true
}

// read waits for more input, and reports whether there is any.
func (c *conn) read() bool {
	for {
		if c.session.Monitoring() && !c.feed() {
			return false
		}
		n, err := c.stream.Read(c.input[len(c.input):cap(c.input)])
		c.input = c.input[:len(c.input)+n]
		c.session.Received(n)
		if n > 0 || !c.socket.resumesAfter(err) {
			return n > 0 && !c.server.stopping.Load()
		}
		// The patrol found the connection idle, with buffers from a busier time.
		c.resize(c.input, min(max(idleInput, 2*len(c.input)), cap(c.input)))
		c.account()
	}
}

// runBatch answers the whole requests in the input, and reports whether the
// client is still there.
func (c *conn) runBatch() bool {
	settings := c.server.Settings.Current()
	c.parser.MaxBulk = settings.ProtoMaxBulkLen
	c.session.LimitReplies(settings.MaxMemoryClients)
	rest := c.input
	for len(rest) > 0 && !c.session.Closing() {
		c.parser.Stranger = c.session.Stranger()
		requests, size, err := c.parser.Parse(rest)
		if size == 0 && err == nil && int64(len(rest)) >= settings.ClientQueryBufferLimit {
			err = resp.ProtocolError("request is larger than client-query-buffer-limit")
		}
		if err != nil {
			c.session.Refuse(err)
		}
		if size == 0 {
			break
		}
		if rest = rest[size:]; !c.run(requests) {
			return false
		}
	}
	if c.session.Pending() > 0 && !c.reply() {
		return false
	}
	c.keep(rest, settings.ClientQueryBufferLimit)
	return true
}

// run runs requests until the session ends, and reports whether the client is still there.
func (c *conn) run(requests []resp.Request) bool {
	for len(requests) > 0 && !c.session.Closing() {
		if requests = c.session.Pipeline(requests); c.session.Full() && !c.reply() {
			return false
		}
	}
	return true
}

func (c *conn) reply() bool {
	c.account()
	c.socket.maxBacklog = c.server.Settings.Current().ClientQueryBufferLimit
	if c.session.Stranger() {
		c.socket.maxBacklog = busyInput
	}
	_, err := c.stream.Write(c.session.Replies())
	return err == nil
}

// sendAhead sends the first replies of a batch.
func (c *conn) sendAhead(replies []byte) {
	c.account()
	c.socket.maxBacklog = c.server.Settings.Current().ClientQueryBufferLimit
	if _, err := c.stream.Write(replies); err != nil {
		c.hangUp() // so that no later reply takes their place
	}
}

// keep leaves only the unfinished request in the input, with room after it.
func (c *conn) keep(rest []byte, limit int64) {
	size := cap(c.input)
	switch {
	case len(rest) == size:
		// Double, but not far past the end of a big argument.
		full := int64(size)
		enough := max(c.parser.Wanted()+idleInput, full+full/4, busyInput)
		size = int(min(2*full, enough, max(limit, full+1)))
	case len(c.input) == size && size < busyInput:
		size *= 2
	case size > busyInput && len(rest) < busyInput/2:
		size = busyInput
	}
	if size != cap(c.input) {
		c.resize(rest, size)
	} else if len(rest) < len(c.input) {
		c.input = append(c.input[:0], rest...)
	}
	c.account()
}

// resize moves the unfinished request to a buffer of the given size, and lets
// go of what the requests before it needed.
func (c *conn) resize(rest []byte, size int) {
	if size != cap(c.input) {
		c.input = append(make([]byte, 0, size), rest...)
	}
	c.parser.Release()
	c.session.Release()
}

// account tells the server what the connection holds.
func (c *conn) account() {
	if own := cap(c.input) + c.session.Held(); own != c.own {
		c.hold(own - c.own)
		c.own = own
	}
}

func (c *conn) hold(change int) {
	c.held.Add(int64(change))
	c.server.Engine.Buffers.Add(int64(change))
	if change > 0 {
		c.server.dropGreediest()
	}
}

// holdBacklog is told of input that the socket reads ahead, and of its limit.
func (c *conn) holdBacklog(change int, overflow bool) {
	c.hold(change)
	if overflow {
		c.server.Logger.Warn("closing a client that sends more than client-query-buffer-limit without reading its replies",
			"client", c.socket.RemoteAddr())
		c.hangUp()
	}
}

func (c *conn) hangUp() { c.socket.hangUp() }

// turnAway tells a client why it is not served.
func (c *conn) turnAway(reason error) {
	_ = c.socket.SetDeadline(time.Now().Add(farewell)) // fails only if it is closed, and then so does the write
	if _, err := fmt.Fprintf(c.stream, "-%v\r\n", reason); err == nil {
		c.linger()
	}
}

// linger ends the connection so that the last reply arrives. To close a socket
// with unread input resets it, and the client may lose what it has not read.
func (c *conn) linger() {
	if half, ok := c.stream.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		c.socket.drain()
	}
}
