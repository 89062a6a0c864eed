package server_test

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"seep/internal/resp"
	"seep/test/oracle"
)

const protocolError = "(error) ERR Protocol error: "

func TestBrokenFrameEndsOnlyItsConnection(t *testing.T) {
	s := start(t)
	bystander := oracle.Dial(t, s.Addr, 2)
	for frame, want := range map[string]string{
		"*1\r\n$-2\r\n":                      "invalid bulk length",
		"*1\r\n$9223372036854775807\r\n":     "invalid bulk length",
		"*1\r\n$99999999999999999999999\r\n": "invalid bulk length",
		"*1\r\n$x\r\n":                       "invalid bulk length",
		"*x\r\n":                             "invalid multibulk length",
		"*9223372036854775807\r\n":           "invalid multibulk length",
		"*1\r\n:4\r\n":                       "expected '$', got ':'",
		"*1\r\n$2\r\nPING\r\n":               "bulk string is longer than its declared length",
		"ECHO \"open\r\n":                    "unbalanced quotes in request",
		"*" + strings.Repeat("1", 70000):     "too big mbulk count string",
	} {
		c := oracle.Dial(t, s.Addr, 2)
		// So much follows that closing at once would reset the connection.
		c.Send("PING\r\n" + frame + strings.Repeat("SET after 1\r\n", 10000))
		c.ExpectNext("PONG", protocolError+want, closed)
		bystander.Expect("EXISTS after", "0")
	}
}

func TestEmptyRequestsGetNoReply(t *testing.T) {
	c := oracle.Dial(t, start(t).Addr, 2)
	c.Send("\r\n\n*0\r\n*-1\r\nECHO here\n")
	c.ExpectNext(`"here"`)
}

func TestHTTPRunsNothing(t *testing.T) {
	s := start(t)
	c := oracle.Dial(t, s.Addr, 2)
	c.Send("POST / HTTP/1.1\r\nHost: localhost\r\n\r\nSET k 1\r\n")
	c.ExpectNext(closed)
	oracle.Dial(t, s.Addr, 2).Expect("EXISTS k", "0")
}

func TestDeclaredLengthsCostNothing(t *testing.T) {
	s := start(t)
	const clients = 100
	for range clients {
		c := oracle.Dial(t, s.Addr, 2)
		c.Send(fmt.Sprintf("PING\r\n*%d\r\n$%d\r\nx", resp.MaxArgs, 64*mb))
		c.ExpectNext("PONG")
	}
	if held := oracle.Dial(t, s.Addr, 2).Info("mem_clients_normal"); held == 0 || held > clients*4096 {
		t.Errorf("%d clients hold %d bytes", clients, held)
	}
}

func TestLimitsAtTheirEdges(t *testing.T) {
	t.Parallel()
	s := start(t, "--proto-max-bulk-len", "8mb", "--client-query-buffer-limit", "10mb")
	xs := func(n int) string { return strings.Repeat("x", n) }
	for _, limit := range []struct {
		name, served, refused string
		request               func(excess int) string
	}{
		{"value", "OK", "invalid bulk length", func(excess int) string {
			return oracle.Encode("SET", "k", xs(8*mb+excess))
		}},
		{"arguments", "(error) ERR wrong number of arguments...", "invalid multibulk length", func(excess int) string {
			n := resp.MaxArgs + excess
			return fmt.Sprintf("*%d\r\n$4\r\nECHO\r\n%s", n, strings.Repeat("$0\r\n\r\n", n-1))
		}},
		{"inline", "OK", "too big inline request", func(excess int) string {
			return "SET k " + xs(resp.MaxLine-len("SET k ")+excess) + "\n"
		}},
		{"request", "OK", "request is larger than client-query-buffer-limit", func(excess int) string {
			framing := len(oracle.Encode("SET", xs(mb), xs(mb))) - 2*mb
			return oracle.Encode("SET", xs(5*mb), xs(5*mb-framing+excess))
		}},
	} {
		t.Run(limit.name, func(t *testing.T) {
			c := oracle.Dial(t, s.Addr, 2)
			c.Send(limit.request(0))
			c.ExpectNext(limit.served)
			past, conn := limit.request(1), dial(t, "tcp", s.Addr)
			go func() { _, _ = fmt.Fprint(conn, past) }() // the server need not read all of it
			oracle.Over(t, conn).ExpectNext(protocolError+limit.refused, closed)
		})
	}
}

func TestTransactionIsBounded(t *testing.T) {
	c := oracle.Dial(t, start(t, "--client-query-buffer-limit", "1mb").Addr, 2)
	set := oracle.Encode("SET", "k", strings.Repeat("x", mb*2/3))
	c.Send("MULTI\r\n" + set + set + "EXEC\r\nEXISTS k\r\n")
	c.ExpectNext("OK", "QUEUED", "(error) ERR the transaction is larger than client-query-buffer-limit...", "(error) EXECABORT...", "0")
}

func TestReplyIsBounded(t *testing.T) {
	c := oracle.Dial(t, start(t, "--maxmemory-clients", "16mb").Addr, 2)
	c.Do("SET", "k", strings.Repeat("x", mb))
	c.Expect("MGET"+strings.Repeat(" k", 7), `["xxx...`)
	c.Expect("MGET"+strings.Repeat(" k", 10000), "(error) ERR reply is larger than...")
	c.Expect("PING", "PONG")
}

func TestByteAtATime(t *testing.T) {
	s := start(t)
	slow, other := oracle.Dial(t, s.Addr, 2), oracle.Dial(t, s.Addr, 2)
	for _, b := range oracle.Encode("SET", "k", "value") + "GET k\r\n" {
		slow.Send(string(b))
		s.Advance(time.Second)
		other.Expect("PING", "PONG")
	}
	slow.ExpectNext("OK", `"value"`)
}

func TestHalfClose(t *testing.T) {
	s := start(t)
	oracle.Dial(t, s.Addr, 2).Do("SET", "k", strings.Repeat("x", mb))
	conn := dial(t, "tcp", s.Addr)
	c := oracle.Over(t, conn)
	const gets = 20 // more than the kernel buffers
	c.Send(strings.Repeat("GET k\r\n", gets) + "INCR n\r\n*2\r\n$4\r\nINCR\r\n$1\r\nn")
	must(t, conn.(*net.TCPConn).CloseWrite())
	for range gets {
		if got := len(c.Read().Text); got != mb {
			t.Fatalf("got %d bytes", got)
		}
	}
	c.ExpectNext("1", closed)
	oracle.Dial(t, s.Addr, 2).Expect("GET n", `"1"`)
}
