package commands

import (
	"errors"
	"fmt"
	"math"

	"seep/internal/errcode"
	"seep/internal/resp"
)

// redisVersion is the Redis whose commands Seep matches. Clients check it.
const redisVersion = "8.8.0"

var connectionFamily = family{title: "Connection", group: "connection", category: "connection", commands: []command{
	{name: "ping", arity: -1, flags: fast | needsData, run: ping,
		syntax: "[message]", summary: "Returns PONG, or the message."},
	{name: "echo", arity: 2, flags: fast, run: echo,
		syntax: "message", summary: "Returns the message."},
	{name: "hello", arity: -1, flags: noScript | fast | noAuth, run: hello, harmless: harmlessInHello,
		syntax: "[protover [AUTH username password] [SETNAME clientname]]", summary: "Chooses RESP2 or RESP3, and describes the server."},
	{name: "auth", arity: -2, flags: noScript | fast | noAuth, run: auth, harmless: noneHarmless,
		syntax: "[username] password", summary: "Gives the password. The only user is `default`."},
	{name: "select", arity: 2, flags: fast, run: selectDB,
		syntax: "index", summary: "Chooses a database."},
	{name: "quit", arity: -1, flags: noScript | fast | noAuth | immediate, run: quit,
		summary: "Closes the connection."},
	{name: "reset", arity: 1, flags: noScript | fast | noAuth | immediate, run: reset,
		summary: "Makes the connection as it was when it was opened."},
	{name: "client", arity: -2, subs: clientCommands,
		summary: "Looks after connections."},
}}

var errWrongPass = errcode.WrongPass.New("invalid username-password pair or user is disabled.")

func ping(c *Call) error {
	switch len(c.Args) {
	case 0:
		return c.Reply.Status("PONG")
	case 1:
		return echo(c)
	default:
		return c.command.errArity()
	}
}

func echo(c *Call) error { return c.Reply.Bulk(c.Arg(0)) }

func auth(c *Call) error {
	s, user := c.session, []byte("default")
	switch {
	case len(c.Args) > 2:
		return errSyntax
	case len(c.Args) == 2:
		user = c.Arg(0)
	case s.engine.Settings.Current().RequirePass == "":
		return errors.New("AUTH <password> called without any password configured for the default user. " +
			"Are you sure your configuration is correct?")
	}
	if err := s.authenticate(user, c.Arg(len(c.Args)-1)); err != nil {
		return err
	}
	return c.Reply.OK()
}

func (s *Session) authenticate(user, password []byte) error {
	settings := s.engine.Settings.Current()
	required, matches := settings.RequirePass, settings.IsPassword(password)
	switch {
	case string(user) != "default" || required != "" && !matches:
		return errWrongPass
	case required == "" && s.Stranger():
		return errProtected
	}
	s.authenticated = true
	// The rest of this batch may outlast the time that a client has to authenticate.
	s.editProfile(func(p *profile) { p.known = true })
	return nil
}

func hello(c *Call) error {
	s, proto := c.session, int64(c.Reply.Proto)
	var credentials [][]byte
	var name []byte
	if len(c.Args) > 0 {
		var ok bool
		if proto, ok = resp.ParseInt(c.Arg(0)); !ok {
			return errors.New("Protocol version is not an integer or out of range")
		}
		if proto != 2 && proto != 3 {
			return errcode.NoProto.New("unsupported protocol version")
		}
	}
	for args := c.Args[min(len(c.Args), 1):]; len(args) > 0; {
		switch {
		case is(args[0], "auth") && len(args) >= 3:
			credentials, args = args[1:3], args[3:]
		case is(args[0], "setname") && len(args) >= 2:
			if name, args = args[1], args[2:]; !isLabel(name) {
				return errClientName
			}
		case credentials != nil:
			return errors.New("Syntax error in HELLO option after AUTH") // it may be part of the password
		default:
			return fmt.Errorf("Syntax error in HELLO option '%s'", quoted(args[0], maxQuoted))
		}
	}
	if credentials != nil {
		if err := s.authenticate(credentials[0], credentials[1]); err != nil {
			return err
		}
	}
	if s.Stranger() {
		return errcode.NoAuth.New("HELLO must be called with the client already authenticated, otherwise the " +
			"HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP " +
			"protocol version at the same time")
	}
	if name != nil {
		s.editProfile(func(p *profile) { p.name = string(name) })
	}
	c.Reply.Proto = int(proto)
	return describeServer(c)
}

func describeServer(c *Call) error {
	w := c.Reply
	w.Map(7)
	w.Pair("server", "redis")
	w.Pair("version", redisVersion)
	w.IntPair("proto", int64(w.Proto))
	w.IntPair("id", c.session.id)
	w.Pair("mode", c.session.mode())
	w.Pair("role", "master")
	w.BulkString("modules")
	return listModules(c)
}

func selectDB(c *Call) error {
	n, err := parseInt(c.Arg(0))
	switch {
	case err != nil:
		return err
	case n < math.MinInt32 || n > math.MaxInt32:
		return fmt.Errorf("value is out of range, value must between %d and %d", math.MinInt32, math.MaxInt32)
	case n < 0 || n >= int64(c.session.engine.Settings.Current().Databases):
		return errors.New("DB index is out of range")
	}
	c.session.db = int(n)
	return c.Reply.OK()
}

func quit(c *Call) error {
	c.session.closing = true
	return c.Reply.OK()
}

func reset(c *Call) error {
	s := c.session
	s.endMulti()
	s.stopMonitor()
	s.tracking = nil
	s.db, c.Reply.Proto = 0, 2
	s.authenticated = s.authenticated && s.engine.Settings.Current().RequirePass == ""
	s.editProfile(func(p *profile) { p.name = "" })
	return c.Reply.Status("RESET")
}
