package server_test

import (
	"crypto/tls"
	"net/http"
	"testing"

	"seep/test/oracle"
)

func TestHTTPPortFollowsTLS(t *testing.T) {
	t.Parallel()
	const ok, forbidden, noAnswer = http.StatusOK, http.StatusForbidden, 0
	p := newPKI(t)
	trusted, foreign := issue(t, p.authority), issue(t, issue(t, nil))
	for mode, want := range map[string]struct{ anonymous, foreign int }{
		"yes":      {forbidden, noAnswer},
		"optional": {ok, noAnswer},
		"no":       {ok, ok},
	} {
		port := oracle.FreePort(t)
		p.start(t, "--http-port", port, "--tls-auth-clients", mode)
		check := func(scheme, host, path string, own *tls.Certificate, want int) {
			t.Helper()
			r, err := http.NewRequest(http.MethodGet, scheme+"://127.0.0.1:"+port+path, nil)
			must(t, err)
			r.Host, r.Close = host, true
			got := noAnswer
			if response, err := (&http.Transport{TLSClientConfig: p.config(own)}).RoundTrip(r); err == nil {
				got = response.StatusCode
				must(t, response.Body.Close())
			}
			if got != want {
				t.Errorf("tls-auth-clients %s: %s://%s%s gave %d, want %d", mode, scheme, host, path, got, want)
			}
		}
		check("https", "localhost", "/readyz", nil, ok)
		for _, path := range []string{"/status.json", "/metrics"} {
			check("https", "localhost", path, trusted, ok)
			check("https", "localhost", path, nil, want.anonymous)
			check("https", "localhost", path, foreign, want.foreign)
			check("https", certifiedName, path, trusted, ok)
			check("https", "rebound.example", path, trusted, forbidden)
			check("http", "localhost", path, nil, http.StatusBadRequest)
		}
	}
}
