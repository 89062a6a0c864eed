package commands

import (
	"seep/commands/budget"
	"seep/internal/resp"
	"seep/store"
)

// Call is one command as its handler sees it.
type Call struct {
	Args  [][]byte // those after the command's name
	Reply *resp.Writer
	Tx    *store.Tx // running if the command has keys or is nested in one that has

	session   *Session
	command   *command
	keys      []*store.Key
	positions []int
	digits    [20]byte // room to format an integer

	refusal error                    // why the command may not run, if its keys take too much memory
	rest    func(*resp.Writer) error // what afterUnlock has put off
}

// keyBytes is about the memory that a command takes for each key that it names.
const keyBytes = 256

// Arg returns the i-th argument after the command's name.
func (c *Call) Arg(i int) []byte { return c.Args[i] }

// Key returns the i-th of the keys that the table names for the command.
func (c *Call) Key(i int) *store.Key { return c.keys[i] }

// prepare sets up a call and declares its keys.
func (s *Session) prepare(cmd *command, args [][]byte, reply *resp.Writer) *Call {
	const keptKeys = 64
	c := &s.calls[s.depth]
	if cap(c.positions) > keptKeys {
		c.keys, c.positions, c.refusal = nil, nil, nil
	}
	c.session, c.command, c.Args, c.Reply, c.Tx = s, cmd, args[cmd.words:], reply, &s.tx
	c.keys, c.positions = c.keys[:0], cmd.keys.positions(c.positions[:0], args)
	if len(c.positions) > keptKeys {
		// A key can be seven bytes of a request, so its handle multiplies the memory.
		if c.refusal = c.memory().Hold(budget.Keys, len(c.positions)*keyBytes); c.refusal != nil {
			c.positions = c.positions[:1] // enough to route by
		}
	}
	for _, i := range c.positions {
		c.keys = append(c.keys, cmd.keys.declare(&s.tx, s.db, args[i]))
	}
	return c
}

func (c *Call) run() error {
	if c.refusal != nil {
		return c.refusal
	}
	if err := c.command.run(c); err != nil {
		return err
	}
	return c.Reply.Err()
}

// afterUnlock has the reply written once the command's shards are free, so that
// slow work on what it has read delays nobody else. The command must not be
// quick, nor write. A nested command keeps its shards, and replies at once.
func (c *Call) afterUnlock(reply func(*resp.Writer) error) error {
	if c.session.depth > 0 {
		return reply(c.Reply)
	}
	c.rest = reply
	return nil
}

// finish ends a request that is not quick, once its transaction is over: it
// writes the reply that was put off, and gives back the request's memory.
func (s *Session) finish(err error) {
	c, w := &s.calls[0], &s.batch.reply
	rest, start := c.rest, len(w.Buf)
	c.rest = nil
	if rest != nil && err == nil {
		if err := rest(w); err != nil {
			w.Rewind(start)
			w.Error(err)
		}
	}
	s.host.allowance.memory.Release()
}
