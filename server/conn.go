package server

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"seep/commands/exec"
	"seep/internal/resp"
)

// client is a [session.Session], or on the plain port the [proxy.Client] that wraps one.
type client interface {
	Pipeline(requests []resp.Request) (rest []resp.Request)
	Refuse(reason error)
	Pending() int
	Full() bool
	Replies() []byte
	HasMail() bool
	WriteMail(io.Writer) error

	Executor() *exec.Executor
	Received(bytes int)
	Touch()
	Unauthenticated() bool
	Overdue() (unauthenticated, idle time.Duration)
	Held() int
	Release()
	Closing() bool
	Close()
}

// conn is one client's connection.
type conn struct {
	server  *Server
	socket  *socket
	stream  net.Conn // the socket, or TLS over it
	session client
	parser  resp.Parser
	input   []byte // what has been read and not yet run

	held atomic.Int64 // bytes of buffers, as the server has counted them
	own  int          // those of them that are not the socket's

	secured  atomic.Bool // there is no TLS handshake left to do
	activity activity
}

func newConn(s *Server, nc net.Conn, secure *Certificates) (*conn, error) {
	c := &conn{server: s, input: make([]byte, 0, idleInput)}
	var err error
	if c.socket, err = newSocket(nc, c.holdBacklog); err != nil {
		return nil, err
	}
	if c.stream = c.socket; secure != nil {
		c.stream = tls.Server(c.socket, secure.Current())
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
	c.socket.stalled = c.awaitClient
	for !c.session.Closing() && c.read() && c.activity.begin() && c.runBatch() {
		c.activity.end()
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
		// A write may clear the interruption by which more mail wakes the read, so look again after each.
		for c.session.HasMail() {
			if c.session.WriteMail(c.stream) != nil {
				return false
			}
		}
		n, err := c.stream.Read(c.input[len(c.input):cap(c.input)])
		c.input = c.input[:len(c.input)+n]
		c.session.Received(n)
		if n > 0 || !c.socket.resumesAfter(err) {
			return n > 0 && !c.server.stopping.Load()
		}
		// It was woken for mail, or to give back the buffers of a busier time.
		c.resize(c.input, min(max(idleInput, 2*len(c.input)), cap(c.input)))
		c.account()
	}
}

// runBatch answers the whole requests in the input, and reports whether the
// client is still there.
func (c *conn) runBatch() bool {
	settings := c.server.Settings.Current()
	c.parser.MaxBulk = settings.ProtoMaxBulkLen
	c.session.Executor().LimitReplies(settings.MaxMemoryClients)
	rest := c.input
	for len(rest) > 0 && !c.session.Closing() {
		c.parser.Unauthenticated = c.session.Unauthenticated()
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
	if c.session.Pending() == 0 {
		c.session.Touch() // a client that is in the middle of a request is not idle
	} else if !c.reply() {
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
	c.prepareWrite()
	_, err := c.stream.Write(c.session.Replies())
	return err == nil
}

// sendAhead sends the first replies of a batch.
func (c *conn) sendAhead(replies []byte) {
	c.prepareWrite()
	if _, err := c.stream.Write(replies); err != nil {
		c.hangUp() // so that no later reply takes their place
	}
}

// prepareWrite counts the replies, and bounds what is read ahead while they are stuck.
func (c *conn) prepareWrite() {
	c.account()
	c.socket.maxBacklog = c.server.Settings.Current().ClientQueryBufferLimit
	if c.session.Unauthenticated() {
		c.socket.maxBacklog = busyInput
	}
}

func (c *conn) hangUp() { c.socket.hangUp() }

// turnAway tells a client why it is not served.
func (c *conn) turnAway(reason error) {
	_ = c.socket.SetDeadline(time.Now().Add(closeTimeout)) // fails only if it is closed, and then so does the write
	if _, err := fmt.Fprintf(c.stream, "-%s\r\n", resp.ErrorText(reason)); err == nil {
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
