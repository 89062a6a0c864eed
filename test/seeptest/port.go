package seeptest

import (
	"testing"

	"seep/test/oracle"
)

// FreePort returns a loopback port that is the test's own until it ends, also
// while a server on it restarts.
func FreePort(t testing.TB) string {
	t.Helper()
	return oracle.FreePort(t)
}
