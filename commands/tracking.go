package commands

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"seep/internal/resp"
)

// tracking is the state of a connection that caches what it reads.
//
// The server remembers nothing for it. Each key that a request read is
// invalidated right after the reply, so the client keeps no value that could go
// stale. The order matters: rueidis ignores an invalidation of a value that it
// is still waiting for.
type tracking struct {
	optIn, optOut bool
	asked         bool // CLIENT CACHING applies to the request, or to the MULTI

	read      map[string]struct{} // the keys to invalidate
	readBytes int
}

// maxTrackedBytes bounds the keys that are named. Past it, everything is invalidated.
const maxTrackedBytes = 64 << 10

func clientTracking(c *Call) error {
	var next tracking
	for _, option := range c.Args[1:] {
		switch {
		case is(option, "optin"):
			next.optIn = true
		case is(option, "optout"):
			next.optOut = true
		case is(option, "bcast"), is(option, "prefix"), is(option, "redirect"), is(option, "noloop"):
			return fmt.Errorf("the %s option of CLIENT TRACKING is not supported; only OPTIN and OPTOUT are", option)
		default:
			return errSyntax
		}
	}
	switch t := c.session.tracking; {
	case is(c.Arg(0), "off"):
		c.session.tracking = nil
	case !is(c.Arg(0), "on"):
		return errSyntax
	case next.optIn && next.optOut:
		return errors.New("You can't specify both OPTIN mode and OPTOUT mode")
	case c.Reply.Proto < 3:
		return errors.New("CLIENT TRACKING is not supported in RESP2; send HELLO 3 first")
	case t == nil:
		next.read = make(map[string]struct{})
		c.session.tracking = &next
	case t.optIn && next.optOut || t.optOut && next.optIn:
		return errors.New("You can't switch OPTIN/OPTOUT mode before disabling tracking for this client, " +
			"and then re-enabling it with a different mode.")
	default:
		t.optIn, t.optOut = next.optIn, next.optOut
	}
	return c.Reply.OK()
}

func clientCaching(c *Call) error {
	t, yes := c.session.tracking, is(c.Arg(0), "yes")
	switch {
	case t == nil:
		return errors.New("CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	case !yes && !is(c.Arg(0), "no"):
		return errSyntax
	case yes && !t.optIn:
		return errors.New("CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case !yes && !t.optOut:
		return errors.New("CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
	}
	t.asked = true
	return c.Reply.OK()
}

// caches reports whether the client may cache the reply to the request.
func (t *tracking) caches() bool { return (!t.optIn || t.asked) && (!t.optOut || !t.asked) }

// note remembers the keys that a command reads, if the client may cache them.
func (t *tracking) note(cmd *command, args [][]byte) {
	if cmd.flags&readOnly == 0 || !t.caches() {
		return
	}
	const perKey = 16
	for _, i := range cmd.keys.positions(nil, args) {
		if _, known := t.read[string(args[i])]; known {
			continue
		}
		if t.readBytes += perKey + len(args[i]); t.readBytes > maxTrackedBytes {
			return
		}
		t.read[string(args[i])] = struct{}{}
	}
}

// invalidate follows the reply to a request of a tracking connection.
func (s *Session) invalidate(args [][]byte) {
	if s.multi != nil {
		return
	}
	t, reply := s.tracking, &s.batch.reply
	cmd, err := resolve(s.lookUp(args[0]), args)
	if err == nil {
		t.note(cmd, args)
	}
	t.asked = t.asked && is(args[0], "client")
	// A client that went back to RESP2 could not tell a push from a reply.
	if t.readBytes > 0 && reply.Proto == 3 {
		reply.Buf = append(reply.Buf, t.push()...)
	}
	clear(t.read)
	t.readBytes = 0
}

// push returns the invalidation. It has a writer of its own, so that a full one cannot cut it short.
func (t *tracking) push() []byte {
	w := resp.Writer{Proto: 3}
	w.Push(2)
	w.BulkString("invalidate")
	if t.readBytes > maxTrackedBytes {
		w.Null()
	} else {
		w.Strings(slices.Sorted(maps.Keys(t.read))...)
	}
	return w.Buf
}
