package admin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"seep/commands/exec"
	"seep/commands/parse"
	"seep/internal/errcode"
	"seep/internal/slot"
	"seep/store"
)

const onlyInCluster = " Fails on a lone node."

// errNoMap has a client keep the map that it has, and ask another node. Given an empty map, ioredis would drop every node.
var errNoMap = errcode.ClusterDown.New("this node does not know where the slots are; ask another")

// Cluster returns the family of CLUSTER.
func (n *Node) Cluster() exec.Family {
	return exec.Family{Title: "Cluster", Group: "cluster", Category: "connection", Rows: []exec.Row{
		{Name: "cluster", Arity: -2, Summary: "Describes where the slots are.", Subs: []exec.Row{
			{Name: "slots", Arity: 2, Run: n.clusterSlots,
				Summary: "Returns the runs of slots and the node that serves each."},
			{Name: "nodes", Arity: 2, Run: n.clusterNodes,
				Summary: "Returns the nodes and their slots, a line each."},
			{Name: "myid", Arity: 2, Run: n.clusterMyID,
				Summary: "Returns the ID of this node."},
			{Name: "keyslot", Arity: 3, Run: clusterKeySlot,
				Syntax: "key", Summary: "Returns the slot of a key."},
			{Name: "shards", Arity: 2, Run: clustered(n.clusterShards),
				Summary: "Returns the nodes and the slots of each." + onlyInCluster},
			{Name: "info", Arity: 2, Run: clustered(n.clusterSummary),
				Summary: "Tells whether all slots are served." + onlyInCluster},
			{Name: "countkeysinslot", Arity: 3, Flags: exec.AllShards, Run: clustered(clusterCountKeys),
				Syntax: "slot", Summary: "Counts the keys of a slot that this node serves." + onlyInCluster},
			{Name: "getkeysinslot", Arity: 4, Flags: exec.AllShards, Run: clustered(clusterGetKeys),
				Syntax: "slot count", Summary: "Returns some keys of a slot that this node serves." + onlyInCluster},
			{Name: "status", Arity: 2, Flags: exec.NoScript | exec.NoMulti, Run: clustered(n.clusterStatus),
				Summary: "Returns the nodes, groups, leaders and lag, in JSON." + onlyInCluster},
			{Name: "remove", Arity: 3, Flags: exec.Admin | exec.NoScript | exec.NoMulti, Run: clustered(n.clusterRemove),
				Syntax: "id", Summary: "Starts to take a node out of the cluster, as `seep cluster remove` does." + onlyInCluster},
			{Name: "busport", Arity: 2, Flags: exec.Admin | exec.NoAuth, Run: clustered(n.clusterBusPort),
				Summary: "Returns the port at which other nodes reach this one." + onlyInCluster},
		}},
		{Name: "readonly", Arity: 1, Flags: exec.Fast, Run: clustered(replyOK),
			Summary: "Does nothing: only a slot's leader serves it, so no read is stale." + onlyInCluster},
		{Name: "readwrite", Arity: 1, Flags: exec.Fast, Run: clustered(replyOK),
			Summary: "Does nothing, as READONLY." + onlyInCluster},
		{Name: "asking", Arity: 1, Flags: exec.Fast, Run: clustered(replyOK),
			Summary: "Does nothing: slots move whole, so there is no ASK." + onlyInCluster},
	}}
}

// clustered makes a handler fail on a lone node, which is how clients tell that it is one.
func clustered(run exec.Handler) exec.Handler {
	return func(c *exec.Call) error {
		if !seesCluster(c) {
			return errors.New("This instance has cluster support disabled")
		}
		return run(c)
	}
}

func replyOK(c *exec.Call) error { return c.Reply.OK() }

// seesCluster reports whether the client is told that the node is part of a cluster.
func seesCluster(c *exec.Call) bool { return c.Routing() == exec.Redirecting }

// mode is what INFO and HELLO call the kind of server.
func mode(c *exec.Call) string {
	if seesCluster(c) {
		return "cluster"
	}
	return "standalone"
}

func (n *Node) slotMap(c *exec.Call) *slot.Map {
	data := n.data.Load()
	if data.Members != nil && !seesCluster(c) {
		return data.Members.LoneMap(c.Caller().Local)
	}
	return data.Topology.Map(c.Caller().Local)
}

func clusterKeySlot(c *exec.Call) error { return c.Reply.Int(int64(slot.Of(c.Arg(0)))) }

func (n *Node) clusterMyID(c *exec.Call) error {
	m := n.slotMap(c)
	return c.Reply.BulkString(m.Nodes[m.Self].ID)
}

// clusterBusPort answers while the node loads, since other nodes ask before they dial it.
func (n *Node) clusterBusPort(c *exec.Call) error {
	settings := n.Settings.Current()
	return c.Reply.Int(int64(cmp.Or(settings.ClusterAnnounceBusPort, settings.ClusterPort)))
}

func (n *Node) clusterStatus(c *exec.Call) error {
	encoded, err := json.Marshal(n.data.Load().Members.Describe())
	if err != nil {
		return errcode.Generic.Errorf("%w", err)
	}
	return c.Reply.Bulk(encoded)
}

func (n *Node) clusterRemove(c *exec.Call) error {
	if err := n.data.Load().Members.Remove(string(c.Arg(0))); err != nil {
		return err
	}
	return c.Reply.OK()
}

// replicasOf returns the nodes that clients are shown as the replicas of a node.
//
// Clients forget a node that CLUSTER SLOTS does not name, and with one group
// they would be left with only its leader. So the nodes that lead nothing are
// shown as replicas of the node that has the first slot.
func replicasOf(m *slot.Map, primary int) (replicas []int) {
	if len(m.Ranges) == 0 || primary != m.Ranges[0].Node {
		return nil
	}
	for node := range m.Nodes {
		if len(m.RangesOf(node)) == 0 {
			replicas = append(replicas, node)
		}
	}
	return replicas
}

func (n *Node) clusterSlots(c *exec.Call) error {
	m, w := n.slotMap(c), c.Reply
	if len(m.Ranges) == 0 {
		return errNoMap
	}
	// As in Redis, a replica that is down is left out. To a node in a minority, those that run look down too.
	isGone := func(node int) bool { return m.Nodes[node].Down && !m.InMinority() }
	w.Array(len(m.Ranges))
	for _, r := range m.Ranges {
		replicas := slices.DeleteFunc(replicasOf(m, r.Node), isGone)
		w.Array(3 + len(replicas))
		w.Int(int64(r.First))
		w.Int(int64(r.Last))
		for _, i := range slices.Concat([]int{r.Node}, replicas) {
			node := m.Nodes[i]
			w.Array(4)
			w.BulkString(node.Host)
			w.Int(int64(node.Port))
			w.BulkString(node.ID)
			w.Map(0)
		}
	}
	return nil
}

func (n *Node) clusterNodes(c *exec.Call) error {
	m := n.slotMap(c)
	var text strings.Builder
	for i, node := range m.Nodes {
		ranges := m.RangesOf(i)
		flags, primary := "master", "-"
		if len(ranges) == 0 && len(m.Ranges) > 0 {
			flags, primary = "slave", m.Nodes[m.Ranges[0].Node].ID
		}
		link := "connected"
		if i == m.Self {
			flags = "myself," + flags
		} else if node.Down {
			flags += ",fail"
			link = "disconnected"
		}
		fmt.Fprintf(&text, "%s %s:%d@%d %s %s 0 0 %d %s", node.ID, node.Host, node.Port, node.BusPort, flags, primary, m.Epoch, link)
		for _, r := range ranges {
			fmt.Fprintf(&text, " %d-%d", r.First, r.Last)
		}
		text.WriteByte('\n')
	}
	return c.Reply.Text(text.String())
}

func (n *Node) clusterShards(c *exec.Call) error {
	m, w := n.slotMap(c), c.Reply
	if len(m.Ranges) == 0 {
		return errNoMap
	}
	var primaries []int
	for node := range m.Nodes {
		if len(m.RangesOf(node)) > 0 {
			primaries = append(primaries, node)
		}
	}
	w.Array(len(primaries))
	for _, primary := range primaries {
		ranges := m.RangesOf(primary)
		w.Map(2)
		w.BulkString("slots")
		w.Array(2 * len(ranges))
		for _, r := range ranges {
			w.Int(int64(r.First))
			w.Int(int64(r.Last))
		}
		replicas := replicasOf(m, primary)
		w.BulkString("nodes")
		w.Array(1 + len(replicas))
		n.writeShardNode(c, m.Nodes[primary], "master")
		for _, replica := range replicas {
			n.writeShardNode(c, m.Nodes[replica], "replica")
		}
	}
	return nil
}

// writeShardNode writes one node of the reply to CLUSTER SHARDS.
func (n *Node) writeShardNode(c *exec.Call, node slot.Node, role string) {
	portName := "port"
	if n.Settings.Current().TLSCluster {
		portName = "tls-port"
	}
	health := "online"
	if node.Down {
		health = "fail"
	}
	w := c.Reply
	w.Map(7)
	w.Pair("id", node.ID)
	w.IntPair(portName, int64(node.Port))
	w.Pair("ip", node.Host)
	w.Pair("endpoint", node.Host)
	w.Pair("role", role)
	w.IntPair("replication-offset", 0)
	w.Pair("health", health)
}

func (n *Node) clusterSummary(c *exec.Call) error {
	m := n.slotMap(c)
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
	t.field("cluster_slots_ok", max(assigned-m.Unserved, 0))
	t.field("cluster_slots_pfail", 0)
	t.field("cluster_slots_fail", m.Unserved)
	t.field("cluster_known_nodes", len(m.Nodes))
	t.field("cluster_size", size)
	t.field("cluster_current_epoch", m.Epoch)
	t.field("cluster_my_epoch", m.Epoch)
	return c.Reply.Text(t.String())
}

// visitSlot calls visit with the name of each key in a slot.
func visitSlot(c *exec.Call, n int, visit func(name []byte)) (err error) {
	const perVisit = 1024
	shard := n / store.SlotsPerShard
	for cursor := store.ShardStart(shard); cursor.Shard() == shard && err == nil; {
		var names [][]byte
		from := cursor
		cursor = from.NextShard()
		err = c.InShard(shard, func() {
			names = nil
			cursor = c.Tx.Scan(c.DB(), from, perVisit, func(name []byte, _ store.Kind) {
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

func clusterCountKeys(c *exec.Call) error {
	n, err := parse.Int(c.Arg(0))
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

func clusterGetKeys(c *exec.Call) error {
	n, err := parse.Int(c.Arg(0))
	most, errCount := parse.Int(c.Arg(1))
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
