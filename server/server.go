// Package server connects sockets to sessions.
//
// Each connection has one goroutine, which reads what has arrived, runs it as
// a batch and answers with one write. No socket is touched while a shard is
// locked, so a slow client delays only itself, and what it can make the server
// hold for it is bounded.
package server

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"seep/commands"
	"seep/config"
	"seep/timerwheel"
)

const (
	// authDeadline is how long a client may take to give the password.
	authDeadline = 10 * time.Second
	// patrolInterval is how often connections are checked against their deadlines.
	patrolInterval = time.Second
	// farewell is how long a connection that is ending may take to send its last replies.
	farewell = time.Second
)

// Options are the parts of a node that the server uses.
type Options struct {
	Engine   *commands.Engine
	Settings *config.Live
	Wheel    *timerwheel.Wheel
	Logger   *slog.Logger
}

// Server serves the clients of some listeners.
type Server struct {
	Options
	listeners Listeners
	patrol    timerwheel.Timer
	running   sync.WaitGroup
	held      atomic.Int64 // the sum of what connections hold
	stopping  atomic.Bool

	mu    sync.Mutex
	conns map[*conn]struct{}
}

// Serve starts accepting clients, and takes over the listeners.
func Serve(listeners Listeners, o Options) *Server {
	s := &Server{Options: o, listeners: listeners, conns: make(map[*conn]struct{})}
	s.patrol.Fire = s.dropOverdue
	s.Wheel.Schedule(&s.patrol, patrolInterval)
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
	for _, c := range s.allConns() {
		c.socket.windDown()
	}
	s.running.Wait()
	s.Wheel.Cancel(&s.patrol)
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
			s.running.Go(func() { s.serve(nc, l.tls) })
		}
	}
}

func (s *Server) serve(nc net.Conn, secure *tls.Config) {
	defer nc.Close()
	c, err := newConn(s, nc, secure)
	if err != nil {
		s.Logger.Warn("cannot serve a client", "client", nc.RemoteAddr(), "error", err)
		return
	}
	peer := commands.Peer{Remote: nc.RemoteAddr(), Local: nc.LocalAddr(), Nearby: isNearby(nc.RemoteAddr()), HangUp: c.hangUp}
	if c.session, err = s.Engine.Open(peer); err != nil {
		c.turnAway(err)
		return
	}
	s.track(c)
	defer s.untrack(c)
	c.serve()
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
	s.held.Add(-c.held.Load())
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
}

func (s *Server) allConns() []*conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.conns))
}

// dropOverdue closes the connections that have not authenticated in time, or
// have been idle for longer than the timeout setting allows.
func (s *Server) dropOverdue() {
	timeout := s.Settings.Current().Timeout
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		if unknown, idle := c.session.Overdue(); unknown >= authDeadline || timeout > 0 && idle >= timeout {
			c.hangUp()
		}
	}
	if !s.stopping.Load() {
		s.Wheel.Schedule(&s.patrol, patrolInterval)
	}
}

// dropGreediest closes the connection that holds the most, once all together
// hold more than maxmemory-clients.
func (s *Server) dropGreediest() {
	limit := s.Settings.Current().MaxMemoryClients
	if limit == 0 || s.held.Load() <= limit {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var greediest *conn
	var most, total int64
	for c := range s.conns {
		held := c.held.Load()
		if total += held; held > most {
			greediest, most = c, held
		}
	}
	if total > limit {
		s.Logger.Warn("closing the client with the largest buffers: all clients together hold more than maxmemory-clients",
			"client", greediest.socket.RemoteAddr(), "bytes", most, "maxmemory-clients", limit)
		greediest.hangUp()
		delete(s.conns, greediest) // what it holds is as good as free
	}
}
