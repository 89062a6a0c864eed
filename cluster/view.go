package cluster

import (
	"fmt"
	"net"
	"slices"
	"time"

	"seep/cluster/roster"
	"seep/internal/errcode"
	"seep/internal/slot"
	"seep/store"
)

// holdTimeouts is how many election timeouts requests wait for a group to get
// a leader. After that they are refused at once, until it has one.
const holdTimeouts = 3

var (
	errNoLeader = errcode.ClusterDown.New("The cluster is down for this slot: this node cannot reach a leader " +
		"with a majority of its replicas; nothing was changed")
	errUnfounded = errcode.ClusterDown.New("Hash slot not served: this node has yet to found or join its cluster")
)

// view is where the slots are at one moment. It is never changed.
type view struct {
	routes  []route // by group; one for all slots until the cluster is founded
	groupOf [store.Shards]uint8
	slots   *slot.Map
	formats []memberFormat // nil until the cluster is founded
	stale   chan struct{}  // closed when there is a newer view
}

// route leads to a store of this node, to another node, or nowhere.
type route struct {
	store     *store.Store
	leader    string
	holdUntil time.Time
}

func (v *view) route(n int) *route { return &v.routes[v.groupOf[n/store.SlotsPerShard]] }

// withoutRoutes returns the view of a node that has stopped.
func (v *view) withoutRoutes() *view {
	return &view{routes: make([]route, len(v.routes)), groupOf: v.groupOf, slots: v.slots, formats: v.formats}
}

// Route returns the store that serves a slot. If another node does, the error
// is a slot.Moved. During an election it waits for the outcome.
func (c *Cluster) Route(n int) (*store.Store, error) {
	for {
		v := c.view.Load()
		r := v.route(n)
		switch {
		case r.store != nil:
			return r.store, nil
		case r.leader != "":
			return nil, slot.Moved{Slot: n, Address: r.leader}
		}
		select {
		case <-v.stale:
			continue
		case <-time.After(time.Until(r.holdUntil)):
		case <-c.ctx.Done():
		}
		if len(v.slots.Ranges) == 0 {
			return nil, errUnfounded
		}
		return nil, errNoLeader
	}
}

// Serving returns the store that serves a slot if this node has it now, or nil.
func (c *Cluster) Serving(n int) *store.Store { return c.view.Load().route(n).store }

// Groups returns the number of groups that hold slots.
func (c *Cluster) Groups() int { return c.opts.Settings.Current().ClusterGroups }

// Map returns the slot map, which the caller must not change.
func (c *Cluster) Map(net.Addr) *slot.Map { return c.view.Load().slots }

// publish makes the view from what the loop knows.
func (c *Cluster) publish() {
	v, old := &view{slots: c.mapNodes(), stale: make(chan struct{})}, c.view.Load()
	unserved := func(first int) route {
		if old != nil && len(old.routes) == len(v.routes) && !old.route(first).holdUntil.IsZero() {
			return *old.route(first)
		}
		return route{holdUntil: time.Now().Add(holdTimeouts * c.timeout)}
	}
	if c.roster == nil {
		v.routes = make([]route, 1)
		v.routes[0] = unserved(0)
	} else {
		v.formats = c.memberFormats()
		v.routes = make([]route, c.roster.Groups())
		for number := range v.routes {
			first, _ := c.roster.Slots(number)
			if v.routes[number] = c.mapGroup(v, number); v.routes[number] == (route{}) {
				v.routes[number] = unserved(first)
			}
		}
	}
	if c.view.Store(v); old != nil {
		close(old.stale)
	}
}

func (c *Cluster) mapNodes() *slot.Map {
	members := []roster.Member{{ID: c.id, Host: "127.0.0.1", Port: c.opts.Settings.Current().ClientPort(), Announced: c.announced}}
	if c.roster != nil {
		members = c.roster.Members
	}
	m := new(slot.Map)
	for i, member := range members {
		if member.ID == c.id {
			m.Self, member.Announced = i, c.announced
		}
		host, port := member.Client()
		p := c.peers[member.ID]
		m.Nodes = append(m.Nodes, slot.Node{ID: member.ID.Long(), Host: host, Port: port, BusPort: member.BusPort, Down: p != nil && !p.up})
	}
	return m
}

// mapGroup adds a group's slots to the view, and returns its route.
//
// Slots without a leader are shown as this node's, which holds or refuses
// their requests. Given a map with a gap, many clients use none of it.
func (c *Cluster) mapGroup(v *view, number int) (r route) {
	m := v.slots
	first, last := c.roster.Slots(number)
	for shard := first / store.SlotsPerShard; shard <= last/store.SlotsPerShard; shard++ {
		v.groupOf[shard] = uint8(number)
	}
	leader, latest := c.leaderOf(number)
	node := slices.IndexFunc(c.roster.Members, func(member roster.Member) bool { return member.ID == leader })
	switch {
	case node < 0:
		node = m.Self
		m.Unserved += last - first + 1
	case node == m.Self:
		r.store = c.group(number).store
	default:
		r.leader = fmt.Sprintf("%s:%d", m.Nodes[node].Host, m.Nodes[node].Port)
	}
	m.Epoch += latest.Term
	if n := len(m.Ranges); n > 0 && m.Ranges[n-1].Node == node {
		m.Ranges[n-1].Last = last
	} else {
		m.Ranges = append(m.Ranges, slot.Range{First: first, Last: last, Node: node})
	}
	return r
}
