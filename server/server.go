// Package server connects sockets to sessions.
//
// Each connection has one goroutine, which reads what has arrived, runs it as
// a batch and answers with one write. No socket is touched while a shard is
// locked, so a slow client delays only itself, and what it can make the server
// hold for it is bounded.
package server

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"seep/commands/exec"
	"seep/commands/proxy"
	"seep/commands/session"
	"seep/internal/config"
	"seep/internal/resp"
	"seep/timerwheel"
)

const (
	// closeTimeout is how long a connection that is ending may take to send its last replies.
	closeTimeout = time.Second
	// spareDescriptors are kept from clients, so that data can still be saved.
	spareDescriptors = 64
)

// Options are the parts of a node that the server uses.
type Options struct {
	Engine   *exec.Engine
	Sessions *session.Registry
	Proxy    *proxy.Proxy // for the plain port
	Settings *config.Live
	Wheel    *timerwheel.Wheel
	Logger   *slog.Logger
}

// Server serves the clients of some listeners.
type Server struct {
	Options
	listeners  Listeners
	maxSockets uint64
	sweeper    timerwheel.Timer
	running    sync.WaitGroup
	sockets    atomic.Int64 // open ones, also of clients that are being turned away
	crowded    atomic.Bool  // there is no descriptor for the next client, and the log has said so
	stopping   atomic.Bool

	mu    sync.Mutex
	conns map[*conn]struct{}
}

// Serve starts accepting clients, and takes over the listeners.
func Serve(listeners Listeners, o Options) *Server {
	s := &Server{Options: o, listeners: listeners, maxSockets: socketsAllowed(), conns: make(map[*conn]struct{})}
	s.sweeper.Fire = s.sweep
	s.Wheel.Schedule(&s.sweeper, sweepInterval)
	for _, l := range listeners {
		s.running.Go(func() { s.accept(l) })
	}
	return s
}

// Close stops accepting, lets each connection answer what it has begun, and
// returns when all have ended.
func (s *Server) Close() {
	s.stopping.Store(true)
	s.listeners.Close()
	s.EndConnections()
	s.running.Wait()
	s.Wheel.Cancel(&s.sweeper)
}

// EndConnections has each open connection answer what it has begun, and end. It does not wait for that.
func (s *Server) EndConnections() {
	for _, c := range s.allConns() {
		c.socket.windDown()
	}
}

func (s *Server) accept(l Listener) {
	const firstPause, longestPause = 5 * time.Millisecond, 500 * time.Millisecond
	for pause := firstPause; ; {
		nc, err := l.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			// Most likely there are no file descriptors left. Some will come free.
			if pause == firstPause {
				s.Logger.Warn("cannot accept a client; will keep trying", "error", err)
			}
			time.Sleep(pause)
			pause = min(2*pause, longestPause)
		default:
			pause = firstPause
			s.admit(nc, l)
		}
	}
}

// admit gives a connection its goroutine, unless that leaves too few descriptors.
func (s *Server) admit(nc net.Conn, l Listener) {
	open := uint64(s.sockets.Add(1))
	if open <= s.maxSockets {
		if open <= s.maxSockets/2 {
			s.crowded.Store(false)
		}
		s.running.Go(func() { s.serve(nc, l) })
		return
	}
	defer s.release(nc)
	if !s.crowded.Swap(true) {
		s.Logger.Warn("turning clients away for want of file descriptors; raise the limit with ulimit -n", "clients", s.maxSockets)
	}
	if reason := s.Sessions.Reject(); l.tls == nil {
		_, _ = fmt.Fprintf(nc, "-%s\r\n", resp.ErrorText(reason)) // a new socket has room for it, and is closed either way
	}
}

func (s *Server) release(nc net.Conn) {
	nc.Close()
	s.sockets.Add(-1)
}

// socketsAllowed returns how many descriptors clients may take. The Go runtime
// has raised the limit as far as it goes.
func socketsAllowed() uint64 {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // fails only for an unknown resource
	return limit.Cur - min(spareDescriptors, limit.Cur/2)
}

func (s *Server) serve(nc net.Conn, l Listener) {
	defer s.release(nc)
	defer func() {
		if cause := recover(); cause != nil {
			s.Logger.Error("a connection panicked", "client", nc.RemoteAddr(), "cause", cause, "stack", string(debug.Stack()))
		}
	}()
	c, err := newConn(s, nc, l.tls)
	if err != nil {
		s.Logger.Warn("cannot serve a client", "client", nc.RemoteAddr(), "error", err)
		return
	}
	defer s.untrack(c)
	if c.session, err = s.open(c, l); err != nil {
		c.turnAway(err)
		return
	}
	s.track(c)
	c.serve()
	if c.session.Closing() || s.stopping.Load() && c.socket.unread() {
		c.linger()
	}
}

// open starts the session of a connection.
func (s *Server) open(c *conn, l Listener) (client, error) {
	routing := exec.Lone
	if l.relays {
		routing = exec.Forwarding
	} else if s.Settings.Current().Clustered() {
		routing = exec.Redirecting
	}
	remote := c.socket.RemoteAddr()
	peer := session.Peer{Remote: remote, Local: c.socket.LocalAddr(), Nearby: isNearby(remote), HangUp: c.hangUp, Wake: c.socket.interrupt}
	opened, err := s.Sessions.Open(peer, routing)
	if err != nil || !l.relays {
		return opened, err
	}
	return s.Proxy.Wrap(opened, c.sendAhead), nil
}

func isNearby(remote net.Addr) bool {
	tcp, ok := remote.(*net.TCPAddr)
	return !ok || tcp.IP.IsLoopback()
}

func (s *Server) track(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conns[c] = struct{}{}
	if s.stopping.Load() {
		c.socket.windDown()
	}
}

func (s *Server) untrack(c *conn) {
	s.Engine.Buffers.Add(-c.held.Load())
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
}

func (s *Server) allConns() []*conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.conns))
}
