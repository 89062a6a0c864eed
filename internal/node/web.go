package node

import (
	"crypto/tls"
	"fmt"

	"seep/server"
	"seep/server/web"
)

// openWeb opens the HTTP port, if the settings ask for one.
func (n *Node) openWeb(o Options) error {
	settings := o.Settings.Current()
	if settings.HTTPPort == 0 {
		return nil
	}
	var secure *tls.Config
	scheme := "http"
	if n.certificates != nil {
		secure = webTLS(n.certificates)
		scheme = "https"
	}
	listeners, err := server.ListenPort(settings, settings.HTTPPort)
	if err != nil {
		return fmt.Errorf("http-port: %w", err)
	}
	n.web = web.Serve(web.Options{
		Listeners: listeners, TLS: secure,
		Settings: o.Settings, Clock: o.Clock, Wheel: n.Wheel, Logger: o.Logger, Version: o.Version,
	})
	o.Logger.Info("serving the status page, metrics and probes", "scheme", scheme, "listen", listeners.String())
	return nil
}

func (n *Node) closeWeb() {
	if n.web != nil {
		n.web.Close()
	}
}
