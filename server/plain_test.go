package server_test

import (
	"crypto/tls"
	"net"
	"testing"

	"seep/test/oracle"
	"seep/test/seeptest"
)

func TestPlainPortHasTheSameTLSAndLimits(t *testing.T) {
	t.Parallel()
	p, s, port := newPKI(t), seeptest.New(t), oracle.FreePort(t)
	must(t, s.TryRestart("--cluster-peers", s.Addr, "--cluster-groups", "2", "--cluster-port", oracle.FreePort(t), "--cluster-plain-port", port,
		"--tls-port", oracle.FreePort(t), "--tls-cert-file", p.certFile, "--tls-key-file", p.keyFile, "--tls-auth-clients", "no",
		"--cluster-election-timeout", "10000"))
	addr := net.JoinHostPort("127.0.0.1", port)
	dial := func() *oracle.Client {
		conn, err := tls.Dial("tcp", addr, p.config(nil))
		must(t, err)
		return oracle.Over(t, conn)
	}
	client := dial()
	client.Expect("MSET a 1 b 2", "OK")
	oracle.Dial(t, addr, 2).Expect("PING", "(closed)")

	client.Expect("CONFIG SET maxclients 1 proto-max-bulk-len 1mb", "OK")
	dial().ExpectNext("(error) ERR max number of clients reached")
	client.Send("*2\r\n$3\r\nGET\r\n$2000000\r\n")
	client.ExpectNext("(error) ERR Protocol error: invalid bulk length")
}
