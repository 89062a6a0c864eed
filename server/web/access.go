package web

import (
	"crypto/tls"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// confinement keeps other sites from framing an answer, from loading it as a
// script or an image, and from finding it in a cache. It also keeps the page
// from running or fetching anything but its own files, and from parsing text as markup.
var confinement = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
	"Cross-Origin-Resource-Policy": "same-origin",
	"X-Content-Type-Options":       "nosniff",
	"Referrer-Policy":              "no-referrer",
	"Cache-Control":                "no-store",
}

func confine(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range confinement {
			w.Header().Set(name, value)
		}
		next.ServeHTTP(w, r)
	})
}

// guard passes on the requests of those who may see key names.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch settings := s.Settings.Current(); {
		case s.lacksCertificate(r):
			http.Error(w, "Seep needs a client certificate, because tls-auth-clients is yes.", http.StatusForbidden)
		case settings.RequirePass != "":
			user, password, _ := r.BasicAuth()
			if settings.IsPassword([]byte(password)) && (user == "" || user == "default") {
				next.ServeHTTP(w, r)
			} else {
				askForPassword(w, r)
			}
		case settings.ProtectedMode && !isNearby(r):
			http.Error(w, "Seep is in protected mode: it has no password, so it serves only its own machine. "+
				"Start it with --requirepass PASSWORD.", http.StatusForbidden)
		case !s.isOwnName(r.Host):
			http.Error(w, "Seep has no password, so it answers only to an IP address, to localhost, or to a name in its certificate. "+
				"Use one of those, or start it with --requirepass PASSWORD.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func askForPassword(w http.ResponseWriter, r *http.Request) {
	// The page marks its polls, or each would open the browser's dialog anew.
	if r.Header.Get("X-Requested-With") == "" {
		w.Header().Set("WWW-Authenticate", `Basic realm="Seep", charset="UTF-8"`)
	}
	http.Error(w, `Seep needs its password, with the user name "default".`, http.StatusUnauthorized)
}

func (s *Server) lacksCertificate(r *http.Request) bool {
	return s.TLS != nil && s.TLS.ClientAuth == tls.RequireAndVerifyClientCert && len(r.TLS.VerifiedChains) == 0
}

func isNearby(r *http.Request) bool {
	remote, err := netip.ParseAddrPort(r.RemoteAddr)
	return err == nil && remote.Addr().IsLoopback()
}

// isOwnName reports whether a Host header cannot be a stranger's. Whoever owns
// a DNS name can point it at this server, and a browser will then let their page
// read the answers. A password stops that too, since the browser keeps it by name.
func (s *Server) isOwnName(header string) bool {
	host := (&url.URL{Host: header}).Hostname()
	if _, err := netip.ParseAddr(host); err == nil || strings.EqualFold(host, "localhost") {
		return true
	}
	if s.TLS == nil {
		return false
	}
	current, err := s.TLS.GetConfigForClient(nil)
	return err == nil && current.Certificates[0].Leaf.VerifyHostname(host) == nil
}
