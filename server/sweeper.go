package server

import "time"

const (
	// authDeadline is how long a client may take to get through TLS and give the password.
	authDeadline = 10 * time.Second
	// sweepInterval is how often connections are checked against their deadlines, and rates are measured.
	sweepInterval = time.Second
	// restingBytes is what an idle connection may go on holding.
	restingBytes = 8 << 10
)

// sweep is what the sweeper does each time that its timer fires.
func (s *Server) sweep() {
	s.inspect()
	s.dropGreediest() // the limit may have been lowered
	s.Engine.Stats.Measure(s.Logger)
	if !s.stopping.Load() {
		s.Wheel.Schedule(&s.sweeper, sweepInterval)
	}
}

// inspect closes the connections that have not authenticated in time, or have
// been idle for longer than the timeout setting allows. Other idle ones are
// roused to give back their buffers.
func (s *Server) inspect() {
	timeout := s.Settings.Current().Timeout
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		turn := c.activity.turn.Load()
		unknown, idle := c.session.Overdue()
		if !c.secured.Load() {
			unknown = idle
		}
		switch {
		case unknown >= authDeadline, timeout > 0 && idle >= timeout && c.activity.expire(turn):
			c.hangUp()
		case idle >= sweepInterval && c.held.Load() > restingBytes && c.secured.Load():
			c.socket.interrupt()
		}
	}
}
