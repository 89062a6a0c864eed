package transport

import (
	"crypto/tls"
	"crypto/x509"
)

// MutualTLS returns the configuration for both ends of a connection between
// nodes. Each shows its certificate, which one of the authorities must have
// signed. As in Redis, the names in it are not checked: one certificate may
// serve all nodes, and it is the secret that tells a node from a client.
func MutualTLS(certificates []tls.Certificate, authorities *x509.CertPool) *tls.Config {
	return &tls.Config{
		Certificates:       certificates,
		MinVersion:         tls.VersionTLS13,
		ClientAuth:         tls.RequireAnyClientCert,
		InsecureSkipVerify: true, // VerifyConnection does it, less the names
		VerifyConnection: func(state tls.ConnectionState) error {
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
