package web

import (
	"io"
	"net/http"

	"seep/cluster"
	"seep/persist"
)

// state says whether a node can serve clients, or why not. Anyone may read it,
// so it is one of a few fixed phrases.
type state string

const (
	ready      state = "ready"
	loading    state = "loading data"
	stopping   state = "shutting down"
	logFailing state = "the log cannot be written"
	founding   state = "founding the cluster"
	joining    state = "joining the cluster"
	noMajority state = "no majority"
)

// condition is a node's state, and what that was judged by.
type condition struct {
	state       state
	node        *node // nil while loading or stopping, and then what follows is empty too
	persistence persist.Status
	cluster     *cluster.Status // nil on a lone node
}

func (s *Server) condition() condition {
	n := s.loaded.Load()
	switch {
	case s.stopping.Load():
		return condition{state: stopping}
	case n == nil:
		return condition{state: loading}
	}
	c := condition{state: ready, node: n, persistence: n.engine.Persistence.Status()}
	if n.cluster != nil {
		c.cluster = new(n.cluster.Status())
		switch c.cluster.State {
		case cluster.Founding:
			c.state = founding
		case cluster.Joining:
			c.state = joining
		case cluster.Down:
			c.state = noMajority
		}
	}
	if c.persistence.LogErr != nil {
		c.state = logFailing
	}
	return c
}

// serveHealth says that the process is alive. It looks no further, because a
// restart would mend nothing of what serveReadiness finds.
func serveHealth(w http.ResponseWriter, _ *http.Request) { say(w, http.StatusOK, "ok") }

func (s *Server) serveReadiness(w http.ResponseWriter, _ *http.Request) {
	code, state := http.StatusOK, s.condition().state
	if state != ready {
		code = http.StatusServiceUnavailable
	}
	say(w, code, string(state))
}

func say(w http.ResponseWriter, code int, phrase string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(code)
	_, _ = io.WriteString(w, phrase+"\n") // fails only if nobody is left to tell
}
