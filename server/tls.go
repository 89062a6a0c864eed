package server

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"seep/config"
)

// TLSConfig loads the certificates that the settings name.
func TLSConfig(s *config.Settings) (*tls.Config, error) {
	if s.TLSCertFile == "" || s.TLSKeyFile == "" {
		return nil, errors.New("TLS needs tls-cert-file and tls-key-file")
	}
	certificate, err := tls.LoadX509KeyPair(s.TLSCertFile, s.TLSKeyFile)
	if err != nil {
		return nil, fmt.Errorf("load tls-cert-file and tls-key-file: %w", err)
	}
	c := &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	switch s.TLSAuthClients {
	case "no":
		return c, nil
	case "optional":
		c.ClientAuth = tls.VerifyClientCertIfGiven
	default:
		c.ClientAuth = tls.RequireAndVerifyClientCert
	}
	// With no authority of its own, Go would trust every public one.
	if s.TLSCACertFile == "" {
		return nil, errors.New("checking client certificates needs tls-ca-cert-file: set it, or set tls-auth-clients to no")
	}
	pem, err := os.ReadFile(s.TLSCACertFile)
	if err != nil {
		return nil, fmt.Errorf("load tls-ca-cert-file: %w", err)
	}
	if c.ClientCAs = x509.NewCertPool(); !c.ClientCAs.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("load tls-ca-cert-file: %s holds no PEM certificate", s.TLSCACertFile)
	}
	return c, nil
}
