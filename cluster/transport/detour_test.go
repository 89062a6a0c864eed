package transport

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"testing"
	"time"
)

func selfSignedTLS(t *testing.T) *tls.Config {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := x509.ParseCertificate(der)
	if err != nil {
		t.Fatal(err)
	}
	authorities := x509.NewCertPool()
	authorities.AddCert(parsed)
	return MutualTLS(func() (*tls.Certificate, *x509.CertPool) {
		return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, authorities
	})
}

func TestDetourAuthenticatesItsEnds(t *testing.T) {
	for _, secure := range []*tls.Config{nil, selfSignedTLS(t)} {
		for farSecret, want := range map[string]error{"right": nil, "wrong": ErrSecret} {
			near, third, far := withSecret("right"), withSecret("right"), withSecret(farSecret)
			near.TLS, third.TLS, far.TLS = secure, secure, secure
			farAddress, _ := serve(t, far, func(hello Hello) (func(*Conn) error, error) {
				return func(c *Conn) error { return c.WriteJSON(hello) }, nil
			})
			thirdAddress, piped := serve(t, third, func(Hello) (func(*Conn) error, error) {
				return func(c *Conn) error { return third.Pipe(t.Context(), c, farAddress) }, nil
			})
			near.SetDetour(farAddress, &Detour{Address: thirdAddress, Hello: Hello{From: 1, To: 2, Target: 3}})
			var arrived Hello
			err := near.Dial(t.Context(), farAddress, Hello{From: 1, To: 3}, func(c *Conn) error { return c.ReadJSON(&arrived) })
			if !errors.Is(err, want) || err == nil && arrived != (Hello{From: 1, To: 3, Via: 2}) {
				t.Fatalf("TLS %v, %s secret: got %+v, %v", secure != nil, farSecret, arrived, err)
			}
			t.Log("the pipe ended with its ends:", <-piped)
		}
	}
}
