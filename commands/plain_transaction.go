package commands

import (
	"errors"
	"slices"

	"seep/cluster/relay"
	"seep/internal/errcode"
	"seep/internal/resp"
)

// watchKeys has the leader of the keys watch them.
func (p *plain) watchKeys(c *Call, args [][]byte) error {
	if err := p.checkWatch(p.slot); err != nil {
		return err
	}
	if p.watched.ID == 0 {
		p.watched.ID = p.engine.lastWatch.Add(1)
	}
	reply := p.ask(p.errand(p.slot, args), true, p.watched)
	if err := reply.Err(); err != nil {
		return err
	}
	p.watchSlot = p.slot
	p.watched.Count++
	const perKey = 200
	for _, key := range c.Args {
		p.watchBytes += perKey + len(key)
	}
	return c.Reply.OK()
}

// endWatch lets the deputies go, if the session has stopped watching.
func (p *plain) endWatch() {
	if p != nil && p.watched.ID != 0 && p.watchSlot == noSlot {
		p.errands.EndWatch(p.watched)
		p.watched, p.watchBytes = relay.Watch{}, 0
	}
}

// exec runs a transaction here if it uses no key, and else on the leader of its slot.
func (p *plain) exec(c *Call) error {
	q := p.multi
	if err := c.run(); !errors.Is(err, errRelay) {
		return err
	}
	requests, reads := []resp.Request{{[]byte("multi")}}, true
	for cmd, args := range q.all() {
		if concernsSession(cmd) {
			return errcode.ExecAbort.Errorf("Transaction discarded because of: on the plain port, "+
				"'%s' cannot share a transaction with a command that uses keys", cmd.fullName)
		}
		requests = append(requests, p.outbound(cmd, slices.Clone(args)))
		reads = reads && cmd.flags&readOnly != 0
	}
	requests = append(requests, resp.Request{[]byte("exec")})

	selects := func(cmd *command) bool { return cmd.fullName == "select" }
	if p.watched.ID == 0 && !slices.ContainsFunc(q.rows, selects) {
		for cmd, args := range q.all() {
			p.show(cmd, args)
		}
		p.forward(reads, requests...)
		return nil
	}
	reply := p.ask(p.errand(p.slot, requests...), reads, p.watched)
	if results := reply; results.Array() > 0 {
		for cmd, args := range q.all() {
			if selects(cmd) {
				_ = p.prepare(cmd, args, new(resp.Writer)).run() // the reply has its error
			}
			p.show(cmd, args)
		}
	}
	return p.pass(reply)
}

// concernsSession reports whether a command is about the connection or the node
// that it is sent to, so that a deputy cannot run it.
func concernsSession(cmd *command) bool {
	return cmd.flags&noScript != 0 && !cmd.keys.any() && cmd.fullName != "unwatch"
}
