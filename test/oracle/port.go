package oracle

import (
	"math/rand/v2"
	"net"
	"strconv"
	"testing"
)

// FreePort returns a loopback port that is the test's own until it ends, also
// while a server on it restarts.
//
// It lies below the range that the system gives to outgoing connections, and
// the UDP port of the same number stays bound, which tells other tests, in
// other processes too, that it is taken.
func FreePort(t testing.TB) string {
	t.Helper()
	const lowest, count = 10000, 20000
	for range 1000 {
		port := strconv.Itoa(lowest + rand.IntN(count))
		address := net.JoinHostPort("127.0.0.1", port)
		claim, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		if l, err := net.Listen("tcp", address); err == nil {
			l.Close()
			return port
		}
	}
	t.Fatal("found no free port")
	return ""
}
