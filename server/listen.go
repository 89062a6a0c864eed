package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"

	"seep/internal/config"
)

// Listener is an open port or Unix socket.
type Listener struct {
	net.Listener
	tls    *Certificates // nil for plain text
	relays bool          // it is the plain port of a cluster
}

// Listeners are all of a node's.
type Listeners []Listener

// Listen opens the ports and the Unix socket that the settings ask for.
// The certificates are nil without tls-port.
func Listen(s *config.Settings, secure *Certificates) (all Listeners, err error) {
	defer func() {
		if err != nil {
			all.Close()
		}
	}()
	if s.Port != 0 {
		if err := all.addPort(s, s.Port, nil); err != nil {
			return all, err
		}
	}
	if s.TLSPort != 0 {
		if err := all.addPort(s, s.TLSPort, secure); err != nil {
			return all, err
		}
	}
	if s.Clustered() && s.ClusterPlainPort != 0 {
		others := len(all)
		if err := all.addPort(s, s.ClusterPlainPort, secure); err != nil {
			return all, err
		}
		for i := others; i < len(all); i++ {
			all[i].relays = true
		}
	}
	if s.UnixSocket != "" {
		if err := all.addUnix(s.UnixSocket, s.UnixSocketPerm); err != nil {
			return all, err
		}
	}
	if len(all) == 0 {
		return nil, errors.New("nothing to listen on: set port, tls-port or unixsocket")
	}
	return all, nil
}

// ListenPort opens one more port, without TLS, on the addresses of the bind setting.
func ListenPort(s *config.Settings, port int) (all Listeners, err error) {
	if err := all.addPort(s, port, nil); err != nil {
		all.Close()
		return nil, err
	}
	return all, nil
}

// Close closes the listeners.
func (all Listeners) Close() {
	for _, l := range all {
		l.Close()
	}
}

// String lists the addresses.
func (all Listeners) String() string {
	addresses := make([]string, len(all))
	for i, l := range all {
		if addresses[i] = l.Addr().String(); l.tls != nil {
			addresses[i] += " (TLS)"
		}
		if l.relays {
			addresses[i] += " (plain port)"
		}
	}
	return strings.Join(addresses, ", ")
}

func (all *Listeners) addPort(s *config.Settings, port int, secure *Certificates) error {
	lc := net.ListenConfig{KeepAlive: cmp.Or(s.TCPKeepAlive, -1)}
	for _, bind := range s.Bind {
		host, optional := strings.CutPrefix(bind, "-")
		network := "tcp4"
		if strings.Contains(host, ":") {
			network = "tcp6"
		}
		address := net.JoinHostPort(strings.TrimSuffix(host, "*"), strconv.Itoa(port))
		l, err := lc.Listen(context.Background(), network, address)
		switch {
		case err == nil:
			*all = append(*all, Listener{Listener: l, tls: secure})
		case errors.Is(err, syscall.EADDRINUSE):
			return fmt.Errorf("port %d is already in use on %s: stop what listens there, or choose another port", port, host)
		case !optional:
			return err
		}
	}
	return nil
}

func (all *Listeners) addUnix(path string, perm fs.FileMode) error {
	// A server that was killed leaves its socket behind.
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		switch c, err := net.Dial("unix", path); {
		case err == nil:
			c.Close()
			return fmt.Errorf("the socket %s is already in use: stop what listens there, or choose another path", path)
		case !errors.Is(err, syscall.ECONNREFUSED):
			return fmt.Errorf("the socket %s may be in use: %w", path, err)
		}
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	l, err := net.Listen("unix", path)
	if err != nil {
		return err
	}
	*all = append(*all, Listener{Listener: l})
	if perm == 0 {
		return nil
	}
	return os.Chmod(path, perm)
}
