package node

import (
	"crypto/tls"
	"crypto/x509"
	"errors"

	"seep/cluster/transport"
	"seep/internal/config"
	"seep/server"
)

// errReload does not give the cause, which would tell a client about the machine's files.
var errReload = errors.New("Unable to update TLS configuration. Check server logs.") // in Redis's words

// loadCertificates returns certificates that follow the settings, or nil if the node has no TLS.
func loadCertificates(o Options) (*server.Certificates, error) {
	settings := o.Settings.Current()
	if settings.TLSPort == 0 {
		return nil, nil
	}
	certificates, err := server.LoadCertificates(settings)
	if err != nil {
		return nil, err
	}
	o.Settings.OnReload(func(s *config.Settings) error {
		if err := certificates.Reload(s); err != nil {
			o.Logger.Error("cannot reload the certificates; the old ones stay in use", "error", err)
			return errReload
		}
		o.Logger.Info("certificates reloaded", "expires", certificates.Current().Certificates[0].Leaf.NotAfter)
		return nil
	})
	return certificates, nil
}

// ClusterTLS returns the configuration with which a tool talks to a node as
// another node would, or nil if that is plain text.
func ClusterTLS(s *config.Settings) (*tls.Config, error) {
	if !s.TLSCluster {
		return nil, nil
	}
	mutual := *s
	mutual.TLSAuthClients = "yes"
	certificates, err := server.LoadCertificates(&mutual)
	if err != nil {
		return nil, err
	}
	return busTLS(certificates), nil
}

// busTLS returns the configuration for both ends of a connection between nodes.
func busTLS(certificates *server.Certificates) *tls.Config {
	return transport.MutualTLS(func() (*tls.Certificate, *x509.CertPool) {
		c := certificates.Current()
		return &c.Certificates[0], c.ClientCAs
	})
}

// webTLS returns the configuration of the HTTP port. Its handshakes admit a
// probe that has no certificate; package web asks the other requests for one.
func webTLS(certificates *server.Certificates) *tls.Config {
	c := certificates.Current().Clone()
	c.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		current := certificates.Current().Clone()
		current.ClientAuth = min(current.ClientAuth, tls.VerifyClientCertIfGiven)
		return current, nil
	}
	return c
}
