package transport

import (
	"crypto/tls"
	"crypto/x509"
)

// MutualTLS returns the configuration for both ends of a connection between
// nodes. Each shows its certificate, which one of the authorities must have
// signed. As in Redis, the names in it are not checked: one certificate may
// serve all nodes, and it is the secret that tells a node from a client.
// Each handshake asks current anew, so a reload applies to the next one.
func MutualTLS(current func() (own *tls.Certificate, authorities *x509.CertPool)) *tls.Config {
	own := func() (*tls.Certificate, error) {
		certificate, _ := current()
		return certificate, nil
	}
	return &tls.Config{
		GetCertificate:       func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return own() },
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return own() },

		MinVersion:         tls.VersionTLS13,
		ClientAuth:         tls.RequireAnyClientCert,
		InsecureSkipVerify: true, // VerifyConnection does it, less the names
		VerifyConnection: func(state tls.ConnectionState) error {
			_, authorities := current()
			options := x509.VerifyOptions{
				Roots:         authorities,
				Intermediates: x509.NewCertPool(),
				KeyUsages:     []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
			}
			for _, certificate := range state.PeerCertificates[1:] {
				options.Intermediates.AddCert(certificate)
			}
			_, err := state.PeerCertificates[0].Verify(options)
			return err
		},
	}
}
