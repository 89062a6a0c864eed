package server_test

import (
	"bytes"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"seep/test/oracle"
	"seep/test/seeptest"
)

const (
	mb       = 1 << 20
	closed   = "(closed)"
	patience = time.Minute
)

func start(t *testing.T, args ...string) *seeptest.Server {
	t.Helper()
	return seeptest.Start(t, append([]string{"--save", "", "--appendonly", "no"}, args...)...)
}

func dial(t testing.TB, network, address string) net.Conn {
	t.Helper()
	conn, err := net.DialTimeout(network, address, patience)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	return conn
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits for something that the server does on its own.
func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for end := time.Now().Add(patience); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

func awaitClients(t *testing.T, admin *oracle.Client, n int) {
	t.Helper()
	eventually(t, "the number of clients is right", func() bool { return admin.Info("connected_clients") == n })
}

func expectLog(t *testing.T, s *seeptest.Server, text string) {
	t.Helper()
	eventually(t, "the log says "+text, func() bool { return strings.Contains(s.Log(), text) })
}

// sendUntilClosed repeats a request, and never reads, until the server hangs up.
func sendUntilClosed(t *testing.T, conn net.Conn, request string) {
	t.Helper()
	const most = 256 * mb
	block := bytes.Repeat([]byte(request), 64<<10/len(request)+1)
	for sent := 0; sent < most; sent += len(block) {
		if _, err := conn.Write(block); isTimeout(err) {
			t.Fatalf("the server stopped reading after %d bytes", sent)
		} else if err != nil {
			return
		}
	}
	t.Fatalf("the server took %d bytes and did not hang up", most)
}

func isTimeout(err error) bool {
	timeout, ok := err.(interface{ Timeout() bool })
	return ok && timeout.Timeout()
}

func expectBytes(t *testing.T, r io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if n, err := io.ReadFull(r, got); err != nil || string(got) != want {
		t.Fatalf("got %d bytes, %.60q, %v; want %d, %.60q", n, got[:n], err, len(want), want)
	}
}
