package session

import (
	"errors"

	"seep/commands/exec"
	"seep/internal/resp"
)

// TrackingMode says which replies a client caches.
type TrackingMode uint8

// The modes of CLIENT TRACKING.
const (
	TrackAll TrackingMode = iota
	OptIn                 // those that follow CLIENT CACHING YES
	OptOut                // all but those that follow CLIENT CACHING NO
)

// tracking is the state of a connection that caches what it reads.
//
// The server remembers nothing for it. Each key that a request read is
// invalidated right after the reply, so the client keeps no value that could go
// stale. The order matters: rueidis ignores an invalidation of a value that it
// is still waiting for.
type tracking struct {
	mode  TrackingMode
	asked bool // CLIENT CACHING applies to the request, or to the MULTI
	read  exec.KeySet
}

// StartTracking turns CLIENT TRACKING on.
func (s *Session) StartTracking(mode TrackingMode) error {
	switch t := s.tracking; {
	case t == nil:
		s.tracking = new(tracking)
	case t.mode != mode && t.mode != TrackAll && mode != TrackAll:
		return errors.New("You can't switch OPTIN/OPTOUT mode before disabling tracking for this client, " +
			"and then re-enabling it with a different mode.")
	}
	s.tracking.mode = mode
	s.track()
	return nil
}

// StopTracking turns CLIENT TRACKING off.
func (s *Session) StopTracking() { s.tracking, s.x.Reads = nil, nil }

// Caching says whether the client caches the reply to its next request.
func (s *Session) Caching(yes bool) error {
	switch t := s.tracking; {
	case yes && t.mode != OptIn:
		return errors.New("CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case !yes && t.mode != OptOut:
		return errors.New("CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
	}
	s.tracking.asked = true
	s.track()
	return nil
}

// Tracking reports whether CLIENT TRACKING is on.
func (s *Session) Tracking() bool { return s.tracking != nil }

// track has the executor collect the keys that it reads, if the client may cache them.
func (s *Session) track() {
	s.x.Reads = nil
	if t := s.tracking; t.mode == TrackAll || t.asked == (t.mode == OptIn) {
		s.x.Reads = &t.read
	}
}

// invalidate follows the reply to a request of a tracking connection. The row is nil for an unknown command.
func (s *Session) invalidate(row *exec.Row) {
	t := s.tracking
	t.asked = t.asked && row != nil && row.Is(exec.KeepsCaching)
	s.track()
	names, all := t.read.Take()
	// A client that went back to RESP2 could not tell a push from a reply.
	if len(names) == 0 && !all || s.x.Reply.Proto < 3 {
		return
	}
	push := resp.Writer{Proto: 3}
	push.Push(2)
	push.BulkString("invalidate")
	if all {
		push.Null()
	} else {
		push.Strings(names...)
	}
	if ok, _ := s.mailbox.put(push.Buf); !ok {
		s.peer.HangUp()
	}
	s.appendMail()
}
