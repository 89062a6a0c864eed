package commands

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"seep/commands/budget"
	"seep/internal/errcode"
	"seep/internal/resp"
)

var transactionFamily = family{title: "Transactions", group: "transactions", category: "transaction", commands: []command{
	{name: "multi", arity: 1, flags: noScript | fast | immediate, run: multi,
		summary: "Starts queueing commands for EXEC."},
	{name: "exec", arity: 1, flags: noScript | immediate, run: exec,
		summary: "Runs the queued commands as one, unless a watched key has changed."},
	{name: "discard", arity: 1, flags: noScript | fast | immediate, run: discard,
		summary: "Drops the queued commands."},
	{name: "watch", arity: -2, flags: noScript | fast | immediate, keys: allKeys, run: watch,
		syntax: "key [key ...]", summary: "Makes the next EXEC fail if one of the keys changes before it."},
	{name: "unwatch", arity: 1, flags: noScript | fast, run: unwatch,
		summary: "Stops watching keys."},
}}

// reject returns the reason why a request is not run, and spoils the MULTI that it is in.
// The command is nil if there is none of that name.
func (s *Session) reject(cmd *command, reason error) error {
	if cmd != nil {
		s.ledger.of(cmd).rejected++
	}
	if s.multi != nil {
		*s.multi = queue{spoiled: true}
	}
	return reason
}

// rejectExec is reject for EXEC itself. The client takes its transaction to be over, so it has to be.
func (s *Session) rejectExec(cmd *command, reason error) error {
	s.endMulti()
	return s.reject(cmd, errcode.ExecAbort.New("Transaction discarded because of: "+strings.TrimPrefix(resp.ErrorText(reason), "ERR ")))
}

func (s *Session) enqueue(cmd *command, args [][]byte) error {
	if cmd.flags&noMulti != 0 {
		return s.reject(cmd, errors.New("Command not allowed inside a transaction"))
	}
	if s.barredAsMonitor(cmd) {
		return s.reject(cmd, errMonitorKeys)
	}
	if err := s.checkRoute(cmd, args); err != nil {
		return s.reject(cmd, err)
	}
	q := s.multi
	if q.spoiled {
		return s.batch.reply.Status("QUEUED")
	}
	if limit := s.engine.Settings.Current().ClientQueryBufferLimit; int64(q.used+packedSize(args)) > limit {
		return s.reject(cmd, fmt.Errorf("the transaction is larger than client-query-buffer-limit, %d bytes", limit))
	}
	q.add(cmd, args)
	return s.batch.reply.Status("QUEUED")
}

func (s *Session) endMulti() {
	s.multi = nil
	s.unwatch()
}

func (s *Session) unwatch() {
	s.watch.Clear()
	s.watchSlot = noSlot
}

func multi(c *Call) error {
	if c.session.multi != nil {
		return errors.New("MULTI calls can not be nested")
	}
	c.session.multi = new(queue)
	return c.Reply.OK()
}

func exec(c *Call) error {
	s, q := c.session, c.session.multi
	if q == nil {
		return errors.New("EXEC without MULTI")
	}
	defer s.endMulti()
	if q.spoiled {
		return errcode.ExecAbort.New("Transaction discarded because of previous errors.")
	}
	reply, memory := c.Reply, c.memory()
	declare := func() error {
		s.watch.Declare(&s.tx)
		for cmd, args := range q.all() {
			if err := s.claimShards(cmd, args); err != nil {
				return err
			}
		}
		return nil
	}
	return s.transactKeys(s.watchSlot, declare, func() error {
		s.restartNested()
		if s.watch.Broken(&s.tx) {
			return reply.NullArray()
		}
		reply.Array(q.length())
		for cmd, args := range q.all() {
			if _, err := s.nest(cmd, args, reply); err != nil {
				return err
			}
			_, pending := s.tx.Pending()
			if err := cmp.Or(memory.Hold(budget.Writes, pending), memory.Hold(budget.Replies, len(reply.Buf))); err != nil {
				return err
			}
		}
		return nil
	})
}

func discard(c *Call) error {
	if c.session.multi == nil {
		return errors.New("DISCARD without MULTI")
	}
	c.session.endMulti()
	return c.Reply.OK()
}

// checkWatch returns why the session cannot watch keys of a slot, if it cannot.
func (s *Session) checkWatch(slot int) error {
	switch {
	case s.multi != nil:
		return errors.New("WATCH inside MULTI is not allowed")
	case s.watchSlot != noSlot && s.watchSlot != slot && s.engine.groups > 1:
		return errCrossSlot // EXEC will have to hold the watched keys, so they count as its own
	}
	return nil
}

func watch(c *Call) error {
	s := c.session
	if err := s.checkWatch(c.Key(0).Slot()); err != nil {
		return err
	}
	s.watchSlot = c.Key(0).Slot()
	for _, key := range c.keys {
		s.watch.Add(key)
	}
	return c.Reply.OK()
}

func unwatch(c *Call) error {
	// Inside EXEC, shards are held, and the watch ends afterwards anyway.
	if c.session.multi == nil {
		c.session.unwatch()
	}
	return c.Reply.OK()
}
