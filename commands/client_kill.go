package commands

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"seep/internal/resp"
)

func clientKill(c *Call) error {
	if len(c.Args) == 1 {
		if kill(c, func(s *Session) bool { return s.remote() == string(c.Arg(0)) }) == 0 {
			return errors.New("No such client")
		}
		return c.Reply.OK()
	}
	var filters []func(*Session) bool
	skipMe := true
	for args := c.Args; len(args) > 0; args = args[2:] {
		if len(args) < 2 {
			return errSyntax
		}
		if is(args[0], "skipme") && (is(args[1], "yes") || is(args[1], "no")) {
			skipMe = is(args[1], "yes")
			continue
		}
		filter, err := parseClientFilter(args[0], args[1])
		if err != nil {
			return err
		}
		filters = append(filters, filter)
	}
	return c.Reply.Int(kill(c, func(s *Session) bool {
		fails := func(filter func(*Session) bool) bool { return !filter(s) }
		return (s != c.session || !skipMe) && !slices.ContainsFunc(filters, fails)
	}))
}

func parseClientFilter(name, arg []byte) (func(*Session) bool, error) {
	n, isNumber := resp.ParseInt(arg)
	switch {
	case is(name, "id") && (!isNumber || n <= 0):
		return nil, errors.New("client-id should be greater than 0")
	case is(name, "id"):
		return func(s *Session) bool { return s.id == n }, nil
	case is(name, "maxage") && !isNumber:
		return nil, errors.New("maxage is not an integer or out of range")
	case is(name, "maxage") && n <= 0:
		return nil, errors.New("maxage should be greater than 0")
	case is(name, "maxage"):
		return func(s *Session) bool { return int64((s.engine.Clock.Steady()-s.opened)/time.Second) >= n }, nil
	case is(name, "addr"):
		return func(s *Session) bool { return s.remote() == string(arg) }, nil
	case is(name, "laddr"):
		return func(s *Session) bool { return address(s.peer.Local) == string(arg) }, nil
	case is(name, "user") && string(arg) != "default":
		return nil, fmt.Errorf("No such user '%s'", quoted(arg, maxQuoted))
	case is(name, "user"):
		return func(*Session) bool { return true }, nil
	case is(name, "type"):
		normal, err := parseClientType(arg)
		return func(*Session) bool { return normal }, err
	default:
		return nil, errSyntax
	}
}

func kill(c *Call, chosen func(*Session) bool) (killed int64) {
	for _, s := range c.session.engine.allSessions() {
		if !chosen(s) {
			continue
		}
		if killed++; s == c.session {
			s.closing = true // after its reply
		} else {
			s.peer.HangUp()
			s.unlist()
		}
	}
	return killed
}
