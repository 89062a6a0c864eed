package session

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"seep/commands/exec"
)

var (
	errMaxClients = errors.New("max number of clients reached")
	errNoClient   = errors.New("this command needs a client's connection")
)

// Registry is the sessions of a node. It is safe for concurrent use.
type Registry struct {
	engine   *exec.Engine
	monitors monitors

	byID   sync.Map     // to *Session, until that is closed
	listed atomic.Int64 // those of them that have not been killed
	lastID atomic.Int64
}

// NewRegistry returns a registry with no sessions, whose monitors the engine will serve.
func NewRegistry(e *exec.Engine) *Registry {
	r := &Registry{engine: e}
	r.monitors.logger = e.Logger
	e.Monitors = &r.monitors
	return r
}

// Open starts a session, or returns the error to turn the client away with.
func (r *Registry) Open(peer Peer, routing exec.Routing) (*Session, error) {
	e := r.engine
	settings := e.Settings.Current()
	if settings.ProtectedMode && settings.RequirePass == "" && !peer.Nearby {
		e.Stats.Rejected.Add(1)
		return nil, errProtected
	}
	if r.listed.Add(1) > int64(settings.MaxClients) {
		r.listed.Add(-1)
		return nil, r.Reject()
	}
	e.Stats.Admitted.Add(1)
	s := &Session{registry: r, peer: peer, x: e.NewExecutor(routing), authenticated: settings.RequirePass == ""}
	s.x.Caller = exec.Caller{ID: r.lastID.Add(1), Remote: peer.Remote, Local: peer.Local}
	s.profile.Opened = s.now()
	s.publish(s.profile.Opened, 0)
	r.byID.Store(s.x.Caller.ID, s)
	return s, nil
}

// Reject counts a client for whom there is no room, and returns the error to turn it away with.
func (r *Registry) Reject() error {
	r.engine.Stats.Rejected.Add(1)
	return errMaxClients
}

// Len returns how many sessions are open.
func (r *Registry) Len() int64 { return r.listed.Load() }

// All returns the open sessions, oldest first.
func (r *Registry) All() (all []*Session) {
	for _, value := range r.byID.Range {
		if s := value.(*Session); !s.Profile().unlisted {
			all = append(all, s)
		}
	}
	slices.SortFunc(all, func(a, b *Session) int { return cmp.Compare(a.x.Caller.ID, b.x.Caller.ID) })
	return all
}

// Handler returns the handler of a command that concerns the client who sends it.
func (r *Registry) Handler(run func(*Session, *exec.Call) error) exec.Handler {
	return func(c *exec.Call) error {
		s, ok := r.byID.Load(c.Caller().ID)
		if !ok {
			return errNoClient
		}
		return run(s.(*Session), c)
	}
}

// Kill ends the session's connection. Any goroutine may call it.
func (s *Session) Kill() {
	s.peer.HangUp()
	s.unlist()
}

func (s *Session) unlist() {
	s.editProfile(func(p *Profile) {
		if !p.unlisted {
			s.registry.listed.Add(-1)
		}
		p.unlisted = true
	})
}
