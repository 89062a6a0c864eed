package main

import (
	"strings"
	"testing"
)

func TestHealthFindsItsWayIn(t *testing.T) {
	t.Parallel()
	socket := t.TempDir() + "/s"
	s, _, _, tlsFlags := startTLS(t, "--requirepass", secret, "--unixsocket", socket)
	port := "--port " + strings.TrimPrefix(s.Addr, "127.0.0.1:")
	for _, flags := range []string{
		port,
		port + " --requirepass " + secret,
		port + " --requirepass outdated",
		port + " --tls-cluster yes",
		"--port 0 --unixsocket " + socket,
		"--port 0 " + tlsFlags,
	} {
		wantRun(t, "health "+flags, 0, "", "")
	}
}
