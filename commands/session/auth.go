package session

import "seep/internal/errcode"

var (
	errWrongPass = errcode.WrongPass.New("invalid username-password pair or user is disabled.")
	errProtected = errcode.Denied.New("Seep is in protected mode: it has no password, so it serves only clients on its own machine. " +
		"Start it with --requirepass PASSWORD, or with SEEP_REQUIREPASS in its environment. " +
		"If nobody else can reach it, --protected-mode no lets everyone in.")
)

// Unauthenticated reports whether the client has yet to give the password.
func (s *Session) Unauthenticated() bool {
	if s.authenticated {
		return false
	}
	// The password may have been removed since the client connected.
	settings := s.registry.engine.Settings.Current()
	return settings.RequirePass != "" || settings.ProtectedMode && !s.peer.Nearby
}

// Authenticate lets the client in, or returns why not.
func (s *Session) Authenticate(user, password []byte) error {
	settings := s.registry.engine.Settings.Current()
	required, matches := settings.RequirePass, settings.IsPassword(password)
	switch {
	case string(user) != "default" || required != "" && !matches:
		return errWrongPass
	case required == "" && s.Unauthenticated():
		return errProtected
	}
	s.authenticated = true
	s.Touch() // the rest of this batch may outlast the time that a client has to authenticate
	return nil
}
