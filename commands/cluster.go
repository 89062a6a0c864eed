package commands

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"seep/internal/errcode"
	"seep/internal/slot"
	"seep/store"
)

const onlyInCluster = " Fails on a lone node."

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
		{name: "shards", arity: 2, run: clustered(clusterShards),
			summary: "Returns the nodes and the slots of each." + onlyInCluster},
		{name: "info", arity: 2, run: clustered(clusterSummary),
			summary: "Tells whether all slots are served." + onlyInCluster},
		{name: "countkeysinslot", arity: 3, flags: allShards, run: clustered(clusterCountKeys),
			syntax: "slot", summary: "Counts the keys of a slot that this node serves." + onlyInCluster},
		{name: "getkeysinslot", arity: 4, flags: allShards, run: clustered(clusterGetKeys),
			syntax: "slot count", summary: "Returns some keys of a slot that this node serves." + onlyInCluster},
		{name: "status", arity: 2, flags: noScript | noMulti, run: clustered(clusterStatus),
			summary: "Returns the nodes, groups, leaders and lag, in JSON." + onlyInCluster},
		{name: "remove", arity: 3, flags: admin | noScript | noMulti, run: clustered(clusterRemove),
			syntax: "id", summary: "Starts to take a node out of the cluster, as `seep cluster remove` does." + onlyInCluster},
		{name: "busport", arity: 2, flags: admin | noAuth, run: clustered(clusterBusPort),
			summary: "Returns the port at which other nodes reach this one." + onlyInCluster},
	}},
	{name: "readonly", arity: 1, flags: fast, run: clustered(replyOK),
		summary: "Does nothing: every node is a primary, and no read is stale." + onlyInCluster},
	{name: "readwrite", arity: 1, flags: fast, run: clustered(replyOK),
		summary: "Does nothing, as READONLY." + onlyInCluster},
	{name: "asking", arity: 1, flags: fast, run: clustered(replyOK),
		summary: "Does nothing: slots move whole, so there is no ASK." + onlyInCluster},
}}

// clustered makes a handler fail on a lone node, which is how clients tell that it is one.
func clustered(run func(*Call) error) func(*Call) error {
	return func(c *Call) error {
		if !c.session.seesCluster() {
			return errors.New("This instance has cluster support disabled")
		}
		return run(c)
	}
}

func replyOK(c *Call) error { return c.Reply.OK() }

// seesCluster reports whether the client is told that the node is part of a cluster.
func (s *Session) seesCluster() bool { return s.engine.groups > 0 && s.plain == nil && s.deputy == nil }

// mode is what INFO and HELLO call the kind of server.
func (s *Session) mode() string {
	if !s.seesCluster() {
		return "standalone"
	}
	return "cluster"
}

func (c *Call) slotMap() *slot.Map {
	s := c.session
	if s.engine.groups > 0 && !s.seesCluster() {
		return s.engine.Network.LoneMap(s.peer.Local)
	}
	return s.engine.Topology.Map(s.peer.Local)
}

func clusterKeySlot(c *Call) error { return c.Reply.Int(int64(slot.Of(c.Arg(0)))) }

func clusterMyID(c *Call) error {
	m := c.slotMap()
	return c.Reply.BulkString(m.Nodes[m.Self].ID)
}

func clusterBusPort(c *Call) error {
	m := c.slotMap()
	return c.Reply.Int(int64(m.Nodes[m.Self].BusPort))
}

func clusterStatus(c *Call) error {
	encoded, err := json.Marshal(c.session.engine.ClusterStatus())
	if err != nil {
		return errcode.Generic.Errorf("%w", err)
	}
	return c.Reply.Bulk(encoded)
}

func clusterRemove(c *Call) error {
	if err := c.session.engine.ClusterRemove(string(c.Arg(0))); err != nil {
		return err
	}
	return c.Reply.OK()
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
		flags, link := "master", "connected"
		if i == m.Self {
			flags = "myself,master"
		} else if node.Down {
			flags, link = "master,fail", "disconnected"
		}
		fmt.Fprintf(&text, "%s %s:%d@%d %s - 0 0 %d %s", node.ID, node.Host, node.Port, node.BusPort, flags, m.Epoch, link)
		for _, r := range m.RangesOf(i) {
			fmt.Fprintf(&text, " %d-%d", r.First, r.Last)
		}
		text.WriteByte('\n')
	}
	return c.Reply.Text(text.String())
}

func clusterShards(c *Call) error {
	m, w, portName := c.slotMap(), c.Reply, "port"
	if c.session.engine.Settings.Current().TLSCluster {
		portName = "tls-port"
	}
	w.Array(len(m.Nodes))
	for i, node := range m.Nodes {
		ranges, health := m.RangesOf(i), "online"
		if node.Down {
			health = "fail"
		}
		w.Map(2)
		w.BulkString("slots")
		w.Array(2 * len(ranges))
		for _, r := range ranges {
			w.Int(int64(r.First))
			w.Int(int64(r.Last))
		}
		w.BulkString("nodes")
		w.Array(1)
		w.Map(7)
		w.Pair("id", node.ID)
		w.IntPair(portName, int64(node.Port))
		w.Pair("ip", node.Host)
		w.Pair("endpoint", node.Host)
		w.Pair("role", "master")
		w.IntPair("replication-offset", 0)
		w.Pair("health", health)
	}
	return nil
}

func clusterSummary(c *Call) error {
	m := c.slotMap()
	assigned, size, state := 0, 0, "ok"
	for i := range m.Nodes {
		ranges := m.RangesOf(i)
		size += min(len(ranges), 1)
		for _, r := range ranges {
			assigned += r.Last - r.First + 1
		}
	}
	if assigned-m.Unserved < slot.Count {
		state = "fail"
	}
	var t infoText
	t.field("cluster_state", state)
	t.field("cluster_slots_assigned", assigned)
	t.field("cluster_slots_ok", assigned-m.Unserved)
	t.field("cluster_slots_pfail", 0)
	t.field("cluster_slots_fail", m.Unserved)
	t.field("cluster_known_nodes", len(m.Nodes))
	t.field("cluster_size", size)
	t.field("cluster_current_epoch", m.Epoch)
	t.field("cluster_my_epoch", m.Epoch)
	return c.Reply.Text(t.String())
}

// visitSlot calls visit with the name of each key in a slot.
func visitSlot(c *Call, n int, visit func(name []byte)) (err error) {
	const perVisit = 1024
	shard := n / store.SlotsPerShard
	for cursor := store.ShardStart(shard); cursor.Shard() == shard && err == nil; {
		var names [][]byte
		from := cursor
		cursor = from.NextShard()
		err = c.inShard(shard, func() {
			names = nil
			cursor = c.Tx.Scan(c.session.db, from, perVisit, func(name []byte, _ store.Kind) {
				if slot.Of(name) == n {
					names = append(names, bytes.Clone(name))
				}
			})
		})
		for _, name := range names {
			visit(name)
		}
	}
	return err
}

func clusterCountKeys(c *Call) error {
	n, err := parseInt(c.Arg(0))
	if err != nil {
		return err
	}
	if n < 0 || n >= slot.Count {
		return errors.New("Invalid slot")
	}
	var count int64
	if err := visitSlot(c, int(n), func([]byte) { count++ }); err != nil {
		return err
	}
	return c.Reply.Int(count)
}

func clusterGetKeys(c *Call) error {
	n, err := parseInt(c.Arg(0))
	most, errCount := parseInt(c.Arg(1))
	if err := cmp.Or(err, errCount); err != nil {
		return err
	}
	if n < 0 || n >= slot.Count || most < 0 {
		return errors.New("Invalid slot or number of keys")
	}
	var names []string
	err = visitSlot(c, int(n), func(name []byte) {
		if int64(len(names)) < most {
			names = append(names, string(name))
		}
	})
	if err != nil {
		return err
	}
	return c.Reply.Strings(names...)
}
