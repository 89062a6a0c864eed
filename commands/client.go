package commands

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"seep/internal/resp"
)

var clientCommands = []command{
	{name: "id", arity: 2, flags: noScript, run: clientID,
		summary: "Returns the ID of the connection."},
	{name: "setname", arity: 3, flags: noScript, run: clientSetName,
		syntax: "connection-name", summary: "Names the connection."},
	{name: "getname", arity: 2, flags: noScript, run: clientGetName,
		summary: "Returns the name of the connection."},
	{name: "setinfo", arity: 4, flags: noScript, run: clientSetInfo,
		syntax: "<LIB-NAME libname|LIB-VER libver>", summary: "Notes which library the client is."},
	{name: "info", arity: 2, flags: noScript, run: clientInfo,
		summary: "Describes the connection."},
	{name: "list", arity: -2, flags: admin | noScript, run: clientList,
		syntax: "[TYPE type] [ID client-id [client-id ...]]", summary: "Describes all connections."},
	{name: "kill", arity: -3, flags: admin | noScript, run: clientKill,
		syntax:  "<ip:port|<ID client-id|TYPE type|USER username|ADDR ip:port|LADDR ip:port|SKIPME yes-or-no|MAXAGE seconds> [filter ...]>",
		summary: "Closes the connections that pass every filter, or the one at an address that is given alone."},
	{name: "tracking", arity: -3, flags: noScript, run: clientTracking,
		syntax: "<ON|OFF> [OPTIN] [OPTOUT]", summary: "Lets a client-side cache connect. Each key that is read is invalidated at once. Needs RESP3."},
	{name: "caching", arity: 3, flags: noScript, run: clientCaching,
		syntax: "<YES|NO>", summary: "Says whether the next command or MULTI is tracked."},
}

// maxLabel is the longest name that a client may give itself or its library.
const maxLabel = 1024

var errClientName = errors.New("Client names cannot contain spaces, newlines or special characters.")

// isLabel reports whether text can stand in a line of CLIENT LIST.
func isLabel(text []byte) bool {
	return len(text) <= maxLabel && !slices.ContainsFunc(text, func(c byte) bool { return c < '!' || c > '~' })
}

func clientID(c *Call) error { return c.Reply.Int(c.session.id) }

func clientSetName(c *Call) error {
	if !isLabel(c.Arg(0)) {
		return errClientName
	}
	c.session.editProfile(func(p *profile) { p.name = string(c.Arg(0)) })
	return c.Reply.OK()
}

func clientGetName(c *Call) error {
	if name := c.session.readProfile().name; name != "" {
		return c.Reply.BulkString(name)
	}
	return c.Reply.Null()
}

func clientSetInfo(c *Call) error {
	attribute, value := c.Arg(0), c.Arg(1)
	switch {
	case !is(attribute, "lib-name") && !is(attribute, "lib-ver"):
		return fmt.Errorf("Unrecognized option '%s'", quoted(attribute, maxQuoted))
	case !isLabel(value):
		return fmt.Errorf("%s cannot contain spaces, newlines or special characters.", attribute)
	case is(attribute, "lib-name"):
		c.session.editProfile(func(p *profile) { p.libName = string(value) })
	default:
		c.session.editProfile(func(p *profile) { p.libVersion = string(value) })
	}
	return c.Reply.OK()
}

func clientInfo(c *Call) error { return describeClients(c, []*Session{c.session}) }

func clientList(c *Call) error {
	sessions := c.session.engine.allSessions()
	switch {
	case len(c.Args) == 0:
	case len(c.Args) == 2 && is(c.Arg(0), "type"):
		normal, err := parseClientType(c.Arg(1))
		if err != nil {
			return err
		}
		if !normal {
			sessions = nil
		}
	case len(c.Args) >= 2 && is(c.Arg(0), "id"):
		ids := make(map[int64]bool)
		for _, arg := range c.Args[1:] {
			id, ok := resp.ParseInt(arg)
			if !ok {
				return errors.New("Invalid client ID")
			}
			ids[id] = true
		}
		sessions = slices.DeleteFunc(sessions, func(s *Session) bool { return !ids[s.id] })
	default:
		return errSyntax
	}
	return describeClients(c, sessions)
}

// parseClientType reports whether the type is the normal one, which all clients have.
func parseClientType(arg []byte) (normal bool, err error) {
	if !slices.ContainsFunc([]string{"normal", "master", "replica", "slave", "pubsub"}, func(t string) bool { return is(arg, t) }) {
		return false, fmt.Errorf("Unknown client type '%s'", quoted(arg, maxQuoted))
	}
	return is(arg, "normal"), nil
}

func describeClients(c *Call, sessions []*Session) error {
	now := c.session.engine.Clock.Steady()
	c.session.publish(now, 0)
	var text strings.Builder
	for _, s := range sessions {
		p, flags, last := s.readProfile(), "N", "NULL"
		if p.monitoring {
			flags = "O"
		} else if p.queued >= 0 {
			flags = "x"
		}
		if p.lastCommand != nil {
			last = p.lastCommand.fullName
		}
		fmt.Fprintf(&text, "id=%d addr=%s laddr=%s name=%s age=%d idle=%d flags=%s db=%d sub=0 psub=0 ssub=0 multi=%d "+
			"cmd=%s user=default resp=%d lib-name=%s lib-ver=%s tot-cmds=%d\n",
			s.id, s.remote(), address(s.peer.Local), p.name, (now-s.opened)/time.Second, (now-p.active)/time.Second,
			flags, p.db, p.queued, last, p.proto, p.libName, p.libVersion, p.commands)
	}
	return c.Reply.Text(text.String())
}

// remote returns the client's address. That of a Unix socket is the server's own.
func (s *Session) remote() string {
	if _, ok := s.peer.Local.(*net.UnixAddr); ok {
		return address(s.peer.Local)
	}
	return address(s.peer.Remote)
}

func address(addr net.Addr) string {
	if _, ok := addr.(*net.UnixAddr); ok {
		return addr.String() + ":0"
	}
	return addr.String()
}
