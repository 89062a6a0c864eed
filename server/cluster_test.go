package server_test

import (
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"seep/test/clustertest"
	"seep/test/oracle"
	"seep/test/seeptest"
)

func TestClusterOverTLS(t *testing.T) {
	t.Parallel()
	p, foreign := newPKI(t), newPKI(t)
	ports := []string{oracle.FreePort(t), oracle.FreePort(t), oracle.FreePort(t)}
	peers := []string{"127.0.0.1:" + ports[0], "127.0.0.1:" + ports[1], "127.0.0.1:" + ports[2]}
	start := func(node int, own *pki) *seeptest.Server {
		return seeptest.Start(t, "--port", "0", "--tls-port", ports[node], "--tls-cluster", "yes", "--tls-auth-clients", "no",
			"--tls-cert-file", own.certFile, "--tls-key-file", own.keyFile, "--tls-ca-cert-file", p.caFile,
			"--cluster-peers", strings.Join(peers, ","), "--cluster-groups", "3", "--cluster-port", oracle.FreePort(t))
	}
	// It trusts the others, and they must not trust it.
	impostor := start(0, foreign)
	honest := start(1, p)
	start(2, p)
	clustertest.Await(t, "a complaint about the certificate", func() bool { return strings.Contains(honest.Log(), "unknown authority") })
	impostor.Stop()
	if strings.Contains(impostor.Log(), "member of a cluster") {
		t.Error("a node with a foreign certificate has got in")
	}

	start(0, p)
	for _, key := range []string{"a", "b", "c"} {
		clustertest.Await(t, "a write to "+key, func() bool {
			client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: peers[:1], TLSConfig: p.config(nil)})
			defer client.Close() //nolint:errcheck // the reply has been read by then
			return client.Set(t.Context(), key, 1, 0).Err() == nil
		})
	}
}
