package commands

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"seep/internal/words"
)

const (
	// maxMonitorLag is how many bytes of lines a monitor may fall behind before it is dropped.
	maxMonitorLag = 32 << 20
	// maxMonitorWord is the most of one argument that a monitor is shown.
	maxMonitorWord = 64 << 10
	// chunkSize is how many bytes of lines a session gathers, unless its batch ends first.
	chunkSize = 64 << 10
)

var errMonitorKeys = errors.New("Replica can't interact with the keyspace") // Redis takes a monitor for a replica

// feed carries the lines of all sessions to the monitors. They share one list
// of chunks, so together they hold no more than the slowest does, and to add to
// it never waits for any of them.
type feed struct {
	watched atomic.Bool // there is a monitor

	mu       sync.Mutex
	monitors map[*Session]struct{}
	last     *chunk // nil without monitors
}

// chunk is whole lines, as they go over the wire.
type chunk struct {
	lines []byte
	end   int64  // the offset in the feed after them
	next  *chunk // set once, under the feed's lock
}

// monitor is the place of a session in the feed.
type monitor struct {
	at   *chunk       // the last that it was sent
	sent atomic.Int64 // the end of that, for other sessions to see
}

func (f *feed) join(s *Session) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.last == nil {
		f.monitors, f.last = make(map[*Session]struct{}), new(chunk)
	}
	s.monitor = &monitor{at: f.last}
	s.monitor.sent.Store(f.last.end)
	f.monitors[s] = struct{}{}
	f.watched.Store(true)
}

// remove takes out a monitor, with the lock held.
func (f *feed) remove(s *Session) {
	if delete(f.monitors, s); len(f.monitors) == 0 {
		f.last = nil
		f.watched.Store(false)
	}
}

// add takes over some lines. It removes and returns the monitors that are too far behind.
func (f *feed) add(lines []byte) (laggards []*Session) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.last == nil {
		return nil
	}
	added := &chunk{lines: lines, end: f.last.end + int64(len(lines))}
	f.last.next, f.last = added, added
	for s := range f.monitors {
		if added.end-s.monitor.sent.Load() > maxMonitorLag {
			f.remove(s)
			laggards = append(laggards, s)
		}
	}
	return laggards
}

func startMonitor(c *Call) error {
	switch s := c.session; {
	case s.depth > 0:
		return errors.New("MONITOR isn't allowed for DENY BLOCKING client")
	case s.monitor == nil:
		s.postLines() // so that it is not shown what came before
		s.engine.feed.join(s)
	}
	return c.Reply.OK()
}

func (s *Session) stopMonitor() {
	if f := &s.engine.feed; s.monitor != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.remove(s)
		s.monitor = nil
	}
}

// Monitoring reports whether the client has sent MONITOR. If so, call
// [Session.WriteFeed] often between batches.
func (s *Session) Monitoring() bool { return s.monitor != nil }

// WriteFeed sends a monitor the lines that have gathered for it.
func (s *Session) WriteFeed(to io.Writer) error {
	f, m := &s.engine.feed, s.monitor
	f.mu.Lock()
	last := f.last
	_, listed := f.monitors[s]
	f.mu.Unlock()
	if !listed || m.at == last {
		return nil
	}
	s.ledger.bytesOut += int(last.end - m.at.end)
	s.ledger.post(0, 0)
	w := bufio.NewWriterSize(to, chunkSize)
	for m.at != last {
		m.at = m.at.next
		if _, err := w.Write(m.at.lines); err != nil {
			return err
		}
		m.sent.Store(m.at.end)
	}
	return w.Flush()
}

// barredAsMonitor reports whether the session is a monitor and the command uses keys.
func (s *Session) barredAsMonitor(cmd *command) bool {
	return s.monitor != nil && (cmd.flags&(write|readOnly) != 0 || cmd.isScript())
}

// show adds a command's line to those that the session has for the monitors.
// Those of a deputy's own requests come from the node that their client is on.
func (s *Session) show(cmd *command, args [][]byte) {
	v := &s.view
	if !v.monitored || cmd.flags&admin != 0 || s.deputy != nil && !s.inScript() || len(v.lines) > maxMonitorLag {
		return
	}
	wall, _ := s.engine.Clock.Read()
	micros := wall / int64(time.Microsecond)
	v.lines = fmt.Appendf(v.lines, "+%d.%06d [%d %s]", micros/1e6, micros%1e6, s.db, s.origin())
	for _, word := range cmd.public(args) {
		if len(v.lines) > maxMonitorLag {
			break // no monitor will be sent it
		}
		v.lines = words.Quote(append(v.lines, ' '), shortened(word, maxMonitorWord))
	}
	v.lines = append(v.lines, "\r\n"...)
}

// origin returns where a monitor is told that the current command comes from.
func (s *Session) origin() string {
	if s.inScript() {
		return "lua"
	}
	if socket, ok := s.peer.Local.(*net.UnixAddr); ok {
		return "unix:" + lineEnds.Replace(socket.Name)
	}
	return s.remote()
}

// postLines hands the session's lines to the monitors.
func (s *Session) postLines() {
	v := &s.view
	if len(v.lines) == 0 {
		return
	}
	for _, laggard := range s.engine.feed.add(v.lines) {
		s.engine.Logger.Warn("closing a MONITOR client that has fallen too far behind", "client", laggard.remote(), "bytes", maxMonitorLag)
		laggard.peer.HangUp()
	}
	v.lines, v.settled = nil, 0
}
