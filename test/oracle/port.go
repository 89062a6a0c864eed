package oracle

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"testing"
)

// FreePort returns a loopback port that is the test's own until it ends.
func FreePort(t testing.TB) string {
	t.Helper()
	port, release, err := ClaimPort()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(release)
	return port
}

// ClaimPort returns a loopback port that is the caller's own until release,
// also before a server binds it and while that restarts.
//
// It lies below the range that the system gives to outgoing connections, and
// the UDP port of the same number stays bound, which tells other callers, in
// other processes too, that it is taken.
func ClaimPort() (port string, release func(), err error) {
	const lowest, count = 10000, 20000
	for range 1000 {
		port = strconv.Itoa(lowest + rand.IntN(count))
		if release, err = claim(net.JoinHostPort("127.0.0.1", port)); err == nil {
			return port, release, nil
		}
	}
	return "", nil, fmt.Errorf("found no free port: %w", err)
}

func claim(address string) (release func(), err error) {
	marker, err := net.ListenPacket("udp", address)
	if err != nil {
		return nil, err
	}
	release = func() { _ = marker.Close() }
	l, err := net.Listen("tcp", address)
	if err != nil {
		release()
		return nil, err
	}
	l.Close()
	return release, nil
}
