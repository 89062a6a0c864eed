package commands

import (
	"seep/resp"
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
}

// Arg returns the i-th argument after the command's name.
func (c *Call) Arg(i int) []byte { return c.Args[i] }

// Key returns the i-th of the keys that the table names for the command.
func (c *Call) Key(i int) *store.Key { return c.keys[i] }

// prepare sets up a call and declares its keys.
func (s *Session) prepare(cmd *command, args [][]byte, reply *resp.Writer) *Call {
	const keptKeys = 64
	c := &s.calls[s.depth]
	if cap(c.keys) > keptKeys {
		c.keys, c.positions = nil, nil
	}
	c.session, c.command, c.Args, c.Reply, c.Tx = s, cmd, args[cmd.words:], reply, &s.tx
	c.keys, c.positions = c.keys[:0], cmd.keys.positions(c.positions[:0], args)
	for _, i := range c.positions {
		c.keys = append(c.keys, cmd.keys.declare(&s.tx, s.db, args[i]))
	}
	return c
}

func (c *Call) run() error {
	if err := c.command.run(c); err != nil {
		return err
	}
	return c.Reply.Err()
}
