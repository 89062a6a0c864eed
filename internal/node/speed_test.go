package node_test

import (
	"bytes"
	"io"
	"net"
	"testing"

	"seep/test/oracle"
	"seep/test/seeptest"
)

// hits are the requests that have to be cheapest, with the size of their replies.
var hits = []struct {
	request   []string
	replySize int
}{
	{[]string{"MCAPTCHA_CACHE.COUNT", "login", "30"}, len("+OK\r\n")},
	{[]string{"MCAPTCHA_CACHE.ADD_VISITOR", "site"}, len("$38\r\n" + `{"duration":30,"difficulty_factor":50}` + "\r\n")},
	{[]string{"INCR", "calls"}, len(":1000000000\r\n")},
	{[]string{"SET", "seen", "1", "EX", "60"}, len("+OK\r\n")},
	{[]string{"RATE.TAKE", "user", "2000000000", "60"}, len("*6\r\n:1\r\n:2000000000\r\n:1999999999\r\n:0\r\n:60000\r\n:0\r\n")},
	{[]string{"RATE.TAKE", "user", "2000000000", "60", "ALGO", "FIXED"}, len("*6\r\n:1\r\n:2000000000\r\n:1999999999\r\n:0\r\n:60000\r\n:0\r\n")},
}

// pipeline returns a function that sends a request depth times in one write,
// to a server with the default settings, and reads the replies.
func pipeline(t testing.TB, request []string, replySize, depth int) func() {
	s := seeptest.Start(t)
	setup := oracle.Dial(t, s.Addr, 2)
	setup.Do("MCAPTCHA_CACHE.ADD_CAPTCHA", "site", `{"duration":30,"levels":[{"visitor_threshold":50,"difficulty_factor":50}]}`)
	setup.Do("SET", "calls", "1000000000")
	conn, err := net.Dial("tcp", s.Addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	requests, replies := bytes.Repeat([]byte(oracle.Encode(request...)), depth), make([]byte, replySize*depth)
	return func() {
		if _, err := conn.Write(requests); err != nil {
			t.Fatal(err)
		}
		if _, err := io.ReadFull(conn, replies); err != nil || replies[0] == '-' {
			t.Fatalf("got %.60q, %v", replies, err)
		}
	}
}

func TestAHitAllocatesNothing(t *testing.T) {
	for _, hit := range hits {
		t.Run(hit.request[0], func(t *testing.T) {
			if n := testing.AllocsPerRun(1000, pipeline(t, hit.request, hit.replySize, 1)); n > 0 {
				t.Errorf("%v allocations from socket to socket", n)
			}
		})
	}
}

func BenchmarkHit(b *testing.B) {
	const depth = 512
	for _, hit := range hits {
		b.Run(hit.request[0], func(b *testing.B) {
			send := pipeline(b, hit.request, hit.replySize, depth)
			for b.Loop() {
				send()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*depth), "ns/hit")
		})
	}
}
