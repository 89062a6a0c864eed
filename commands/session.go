package commands

import (
	"errors"
	"net"
	"sync"
	"time"

	"seep/commands/captcha"
	"seep/internal/clock"
	"seep/internal/errcode"
	"seep/internal/pace"
	"seep/internal/resp"
	"seep/internal/traffic"
	"seep/store"
)

// Peer is the other end of a session.
type Peer struct {
	Remote, Local net.Addr
	Nearby        bool   // it is on this machine
	HangUp        func() // ends the connection; may be called from any goroutine

	// Send is set on the plain port only. It sends replies ahead of the rest of their batch.
	Send func(replies []byte)
}

// Session is the state of one client's connection. One goroutine drives it:
// [Session.Run] for the requests of a batch, then [Session.Replies].
type Session struct {
	engine *Engine
	peer   Peer
	id     int64
	opened time.Duration

	db            int
	authenticated bool
	closing       bool
	loading       bool      // the engine was loading at the session's last request
	multi         *queue    // nil outside MULTI
	tracking      *tracking // nil unless CLIENT TRACKING is on
	monitor       *monitor  // nil unless the client has sent MONITOR
	watch         store.Watch
	watchSlot     int // of the watched keys
	slot          int // of the transaction

	plain  *plain  // nil unless the client is on the plain port
	deputy *deputy // nil unless the session stands in for such a client

	pacer pace.Pacer
	batch batch
	tx    store.Tx
	calls [maxDepth]Call
	depth int
	host  scriptHost

	ledger  ledger
	view    view
	hits    traffic.Log // of this batch
	rulings []ruling    // room for the rules of a call

	// Pipelines repeat themselves, so the last lookup is remembered.
	lastWord    []byte
	lastLookUp  *command
	lastCommand *command
	terms       captcha.TermsCache

	// One reading of the clock serves a few quick commands of a batch: it was
	// taken after they arrived and before they are answered.
	now      clock.Reading
	nowOf    *store.Store
	nowLasts int

	mu      sync.Mutex
	profile profile // what other sessions may see
}

// profile is a session as CLIENT LIST shows it.
type profile struct {
	name, libName, libVersion string

	// As of the last batch:
	active      time.Duration
	db, proto   int
	queued      int  // -1 outside MULTI
	known       bool // it has been let in at some time
	monitoring  bool
	lastCommand *command
	commands    int64
}

var (
	errMaxClients = errors.New("max number of clients reached")
	errProtected  = errcode.Denied.New("Seep is in protected mode: it has no password, so it serves only clients on its own machine. " +
		"Start it with --requirepass PASSWORD, or with SEEP_REQUIREPASS in its environment. " +
		"If nobody else can reach it, --protected-mode no lets everyone in.")
)

// Open starts a session, or returns the error to turn the client away with.
func (e *Engine) Open(peer Peer) (*Session, error) {
	settings, now := e.Settings.Current(), e.Clock.Steady()
	s := &Session{engine: e, peer: peer, opened: now, watchSlot: noSlot, authenticated: settings.RequirePass == ""}
	s.batch.reply = resp.Writer{Proto: 2}
	e.dataMu.RLock()
	s.loading = e.Loading()
	if peer.Send != nil {
		s.plain = newPlain(s)
	}
	e.dataMu.RUnlock()
	s.publish(now, 0)

	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case settings.ProtectedMode && s.authenticated && !peer.Nearby:
		e.rejected.Add(1)
		return nil, errProtected
	case len(e.sessions) >= settings.MaxClients:
		return nil, e.RejectClient()
	}
	e.lastID++
	e.admitted.Add(1)
	s.id, s.ledger.stripe = e.lastID, &e.stripes[e.lastID%stripes]
	e.sessions[s.id] = s
	return s, nil
}

// RejectClient counts a client for whom there is no room, and returns the error to turn it away with.
func (e *Engine) RejectClient() error {
	e.rejected.Add(1)
	return errMaxClients
}

// Close ends the session.
func (s *Session) Close() {
	s.unwatch()
	s.plain.endWatch()
	s.stopMonitor()
	s.fold()
	s.unlist()
}

func (s *Session) unlist() {
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	delete(s.engine.sessions, s.id)
}

// Closing reports whether the connection should end after the replies so far.
func (s *Session) Closing() bool { return s.closing }

// Stranger reports whether the client has yet to give the password.
func (s *Session) Stranger() bool {
	if s.authenticated {
		return false
	}
	// The password may have been removed since the client connected.
	settings := s.engine.Settings.Current()
	return settings.RequirePass != "" || settings.ProtectedMode && !s.peer.Nearby
}

// Overdue returns how long the client has gone without authenticating, or 0 if
// it has, and how long since its last batch or Touch, or 0 for a monitor. Any goroutine may call it.
func (s *Session) Overdue() (unknown, idle time.Duration) {
	now, p := s.engine.Clock.Steady(), s.readProfile()
	if !p.known {
		unknown = now - s.opened
	}
	if !p.monitoring {
		idle = now - p.active
	}
	return unknown, idle
}

// Touch restarts the time for which the client has been idle.
func (s *Session) Touch() {
	now := s.engine.Clock.Steady()
	s.editProfile(func(p *profile) { p.active = now })
}

// Held returns the bytes that the session holds for its client.
func (s *Session) Held() int {
	return cap(s.batch.reply.Buf) + s.multi.size() + s.watch.Bytes() + s.plain.held()
}

// publish shows other sessions where this one stands after a batch.
func (s *Session) publish(now time.Duration, commands int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := &s.profile
	p.active, p.db, p.proto, p.queued = now, s.db, s.batch.reply.Proto, s.multi.length()
	p.known, p.monitoring, p.lastCommand = p.known || !s.Stranger(), s.Monitoring(), s.lastCommand
	p.commands += int64(commands)
}

func (s *Session) readProfile() profile {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.profile
}

func (s *Session) editProfile(edit func(*profile)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.profile)
}

// Release drops the session's references to the arguments that it was last
// given, and the buffers of its last batch. Call it between batches.
func (s *Session) Release() {
	s.tx, s.calls = store.Tx{}, [maxDepth]Call{}
	s.batch = batch{reply: resp.Writer{Proto: s.batch.reply.Proto}}
	s.plain.release()
}
