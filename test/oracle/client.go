package oracle

import (
	"bufio"
	"fmt"
	"net"
	"testing"
	"time"
)

// Client is one connection that sends only what it is told to, and converts nothing. A failure to
// send or to read fails the test; an error reply is a Reply like any other.
type Client struct {
	t      testing.TB
	conn   net.Conn
	reader *bufio.Reader
}

// Dial connects for the length of the test. For protocol 3 it sends HELLO 3; for 2, nothing.
func Dial(t testing.TB, addr string, protocol int) *Client {
	t.Helper()
	conn, err := net.DialTimeout("tcp", addr, patience)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	c := &Client{t: t, conn: conn, reader: bufio.NewReader(conn)}
	if protocol == 3 {
		if reply := c.Do("HELLO", "3"); reply.Kind != Map {
			t.Fatalf("HELLO 3: %v", reply)
		}
	}
	return c
}

// Do sends one command and returns the next reply.
func (c *Client) Do(args ...string) Reply {
	c.t.Helper()
	c.Send(Encode(args...))
	return c.Read()
}

// Send writes bytes as they are: a pipeline, an inline command or a broken frame.
func (c *Client) Send(raw string) {
	c.t.Helper()
	c.renewDeadline()
	if _, err := c.conn.Write([]byte(raw)); err != nil {
		c.t.Fatalf("sending %.80q: %v", raw, err)
	}
}

// Read returns the next reply, which is of kind Closed if the server hangs up instead.
func (c *Client) Read() Reply {
	c.t.Helper()
	c.renewDeadline()
	if _, err := c.reader.Peek(1); hungUp(err) {
		return Reply{Kind: Closed}
	} else if err != nil {
		c.t.Fatalf("waiting for a reply: %v", err)
	}
	reply, err := readReply(c.reader)
	if err != nil {
		c.t.Fatalf("reading a reply: %v", err)
	}
	return reply
}

func (c *Client) renewDeadline() {
	c.t.Helper()
	if err := c.conn.SetDeadline(time.Now().Add(patience)); err != nil {
		c.t.Fatal(err)
	}
}

// Encode returns a command as it goes over the wire.
func Encode(args ...string) string {
	frame := fmt.Appendf(nil, "*%d\r\n", len(args))
	for _, arg := range args {
		frame = fmt.Appendf(frame, "$%d\r\n%s\r\n", len(arg), arg)
	}
	return string(frame)
}
