package commands

import (
	"errors"
	"fmt"
	"strings"

	"seep/slot"
)

var clusterFamily = family{title: "Cluster", group: "cluster", category: "connection", commands: []command{
	{name: "cluster", arity: -2, summary: "Describes where the slots are.", subs: []command{
		{name: "slots", arity: 2, run: clusterSlots,
			summary: "Returns the runs of slots and the node that serves each."},
		{name: "nodes", arity: 2, run: clusterNodes,
			summary: "Returns the nodes and their slots, a line each."},
		{name: "myid", arity: 2, run: clusterMyID,
			summary: "Returns the ID of this node."},
		{name: "keyslot", arity: 3, run: clusterKeySlot,
			syntax: "key", summary: "Returns the slot of a key."},
		{name: "shards", arity: 2, run: clusterDisabled,
			summary: "Fails on a lone node, which is how clients tell that it is one."},
		{name: "info", arity: 2, run: clusterDisabled,
			summary: "Fails on a lone node, which is how clients tell that it is one."},
	}},
}}

func (c *Call) slotMap() *slot.Map { return c.session.engine.Topology.Map(c.session.peer.Local) }

func clusterDisabled(*Call) error {
	return errors.New("ERR This instance has cluster support disabled")
}

func clusterKeySlot(c *Call) error { return c.Reply.Int(int64(slot.Of(c.Arg(0)))) }

func clusterMyID(c *Call) error {
	m := c.slotMap()
	return c.Reply.BulkString(m.Nodes[m.Self].ID)
}

func clusterSlots(c *Call) error {
	m, w := c.slotMap(), c.Reply
	w.Array(len(m.Ranges))
	for _, r := range m.Ranges {
		node := m.Nodes[r.Node]
		w.Array(3)
		w.Int(int64(r.First))
		w.Int(int64(r.Last))
		w.Array(4)
		w.BulkString(node.Host)
		w.Int(int64(node.Port))
		w.BulkString(node.ID)
		w.Map(0)
	}
	return nil
}

func clusterNodes(c *Call) error {
	m := c.slotMap()
	var text strings.Builder
	for i, node := range m.Nodes {
		flags := "master"
		if i == m.Self {
			flags = "myself,master"
		}
		fmt.Fprintf(&text, "%s %s:%d@0 %s - 0 0 0 connected", node.ID, node.Host, node.Port, flags)
		for _, r := range m.Ranges {
			if r.Node == i {
				fmt.Fprintf(&text, " %d-%d", r.First, r.Last)
			}
		}
		text.WriteByte('\n')
	}
	return c.Reply.Text(text.String())
}
