package admin

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"seep/commands/exec"
	"seep/commands/parse"
	"seep/commands/session"
	"seep/internal/resp"
)

func (n *Node) clientRows() []exec.Row {
	const reads = exec.NoScript | exec.KeepsCaching
	const changes = reads | exec.External
	own := n.Sessions.Handler
	return []exec.Row{
		{Name: "id", Arity: 2, Flags: reads, Run: clientID,
			Summary: "Returns the ID of the connection."},
		{Name: "setname", Arity: 3, Flags: changes, Run: own(clientSetName),
			Syntax: "connection-name", Summary: "Names the connection."},
		{Name: "getname", Arity: 2, Flags: reads, Run: clientGetName,
			Summary: "Returns the name of the connection."},
		{Name: "setinfo", Arity: 4, Flags: changes, Run: own(clientSetInfo),
			Syntax: "<LIB-NAME libname|LIB-VER libver>", Summary: "Records which library the client is."},
		{Name: "info", Arity: 2, Flags: reads, Run: own(n.clientInfo),
			Summary: "Describes the connection."},
		{Name: "list", Arity: -2, Flags: reads | exec.Admin, Run: own(n.clientList),
			Syntax: "[TYPE type] [ID client-id [client-id ...]]", Summary: "Describes all connections."},
		{Name: "kill", Arity: -3, Flags: changes | exec.Admin, Run: own(n.clientKill),
			Syntax:  "<ip:port|<ID client-id|TYPE type|USER username|ADDR ip:port|LADDR ip:port|SKIPME yes-or-no|MAXAGE seconds> [filter ...]>",
			Summary: "Closes the connections that pass every filter, or the one at an address that is given alone."},
		{Name: "tracking", Arity: -3, Flags: changes, Run: own(clientTracking),
			Syntax: "<ON|OFF> [OPTIN] [OPTOUT]", Summary: "Lets a client-side cache connect. Each key that is read is invalidated at once. Needs RESP3."},
		{Name: "caching", Arity: 3, Flags: changes, Run: own(clientCaching),
			Syntax: "<YES|NO>", Summary: "Says whether the next command or MULTI is tracked."},
	}
}

// maxLabel is the longest name that a client may give itself or its library.
const maxLabel = 1024

var errClientName = errors.New("Client names cannot contain spaces, newlines or special characters.")

// isLabel reports whether text can stand in a line of CLIENT LIST.
func isLabel(text []byte) bool {
	return len(text) <= maxLabel && !slices.ContainsFunc(text, func(c byte) bool { return c < '!' || c > '~' })
}

func clientID(c *exec.Call) error { return c.Reply.Int(c.Caller().ID) }

func clientSetName(s *session.Session, c *exec.Call) error {
	if !isLabel(c.Arg(0)) {
		return errClientName
	}
	s.SetName(string(c.Arg(0)))
	return c.Reply.OK()
}

func clientGetName(c *exec.Call) error {
	if name := c.Caller().Name; name != "" {
		return c.Reply.BulkString(name)
	}
	return c.Reply.Null()
}

func clientSetInfo(s *session.Session, c *exec.Call) error {
	attribute, value := c.Arg(0), c.Arg(1)
	switch {
	case !parse.Is(attribute, "lib-name") && !parse.Is(attribute, "lib-ver"):
		return fmt.Errorf("Unrecognized option '%s'", parse.Quoted(attribute))
	case !isLabel(value):
		return fmt.Errorf("%s cannot contain spaces, newlines or special characters.", attribute)
	case parse.Is(attribute, "lib-name"):
		s.SetLibName(string(value))
	default:
		s.SetLibVersion(string(value))
	}
	return c.Reply.OK()
}

func (n *Node) clientInfo(s *session.Session, c *exec.Call) error {
	s.Touch()
	return n.describeClients(c.Reply, []*session.Session{s})
}

func (n *Node) clientList(s *session.Session, c *exec.Call) error {
	s.Touch()
	sessions := n.Sessions.All()
	switch {
	case len(c.Args) == 0:
	case len(c.Args) == 2 && parse.Is(c.Arg(0), "type"):
		normal, err := parseClientType(c.Arg(1))
		if err != nil {
			return err
		}
		if !normal {
			sessions = nil
		}
	case len(c.Args) >= 2 && parse.Is(c.Arg(0), "id"):
		ids := make(map[int64]bool)
		for _, arg := range c.Args[1:] {
			id, ok := resp.ParseInt(arg)
			if !ok {
				return errors.New("Invalid client ID")
			}
			ids[id] = true
		}
		sessions = slices.DeleteFunc(sessions, func(s *session.Session) bool { return !ids[s.Profile().ID] })
	default:
		return parse.ErrSyntax
	}
	return n.describeClients(c.Reply, sessions)
}

// parseClientType reports whether the type is the normal one, which all clients have.
func parseClientType(arg []byte) (normal bool, err error) {
	if !slices.ContainsFunc([]string{"normal", "master", "replica", "slave", "pubsub"}, func(t string) bool { return parse.Is(arg, t) }) {
		return false, fmt.Errorf("Unknown client type '%s'", parse.Quoted(arg))
	}
	return parse.Is(arg, "normal"), nil
}

func (n *Node) describeClients(w *resp.Writer, sessions []*session.Session) error {
	now := n.Clock.Steady()
	var text strings.Builder
	for _, s := range sessions {
		p, flags, last := s.Profile(), "N", "NULL"
		if p.Monitor {
			flags = "O"
		} else if p.Queued >= 0 {
			flags = "x"
		}
		if p.Last != nil {
			last = p.Last.FullName
		}
		fmt.Fprintf(&text, "id=%d addr=%s laddr=%s name=%s age=%d idle=%d flags=%s db=%d sub=0 psub=0 ssub=0 multi=%d "+
			"cmd=%s user=default resp=%d lib-name=%s lib-ver=%s tot-cmds=%d\n",
			p.ID, p.Address(), p.LocalAddress(), p.Name, (now-p.Opened)/time.Second, (now-p.Active)/time.Second,
			flags, p.DB, p.Queued, last, p.Proto, p.LibName, p.LibVersion, p.Commands)
	}
	return w.Text(text.String())
}

func clientTracking(s *session.Session, c *exec.Call) error {
	var optIn, optOut bool
	for _, option := range c.Args[1:] {
		switch {
		case parse.Is(option, "optin"):
			optIn = true
		case parse.Is(option, "optout"):
			optOut = true
		case parse.Is(option, "bcast"), parse.Is(option, "prefix"), parse.Is(option, "redirect"), parse.Is(option, "noloop"):
			return fmt.Errorf("the %s option of CLIENT TRACKING is not supported; only OPTIN and OPTOUT are", option)
		default:
			return parse.ErrSyntax
		}
	}
	mode := session.TrackAll
	switch {
	case parse.Is(c.Arg(0), "off"):
		s.StopTracking()
		return c.Reply.OK()
	case !parse.Is(c.Arg(0), "on"):
		return parse.ErrSyntax
	case optIn && optOut:
		return errors.New("You can't specify both OPTIN mode and OPTOUT mode")
	case c.Reply.Proto < 3:
		return errors.New("CLIENT TRACKING is not supported in RESP2; send HELLO 3 first")
	case optIn:
		mode = session.OptIn
	case optOut:
		mode = session.OptOut
	}
	if err := s.StartTracking(mode); err != nil {
		return err
	}
	return c.Reply.OK()
}

func clientCaching(s *session.Session, c *exec.Call) error {
	yes := parse.Is(c.Arg(0), "yes")
	switch {
	case !s.Tracking():
		return errors.New("CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	case !yes && !parse.Is(c.Arg(0), "no"):
		return parse.ErrSyntax
	}
	if err := s.Caching(yes); err != nil {
		return err
	}
	return c.Reply.OK()
}
