package cluster

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"

	pb "go.etcd.io/raft/v3/raftpb"

	"seep/cluster/raftlog"
	"seep/cluster/roster"
	"seep/store"
)

// found waits until every node in cluster-peers has told its ID. All of them
// then compute the same first roster, and start Raft from it.
//
// A node that was wiped comes here too, with a new ID. It finds the others with
// a first roster that does not name it, and stops: it has forgotten its votes and
// the entries that it acknowledged, so it must not pass for its former self.
//
// A node with cluster-join gets its first roster from a member instead.
func (c *Cluster) found() {
	seek, aim := c.discover, "found the cluster"
	if c.joins() {
		seek, aim = c.join, "join the cluster"
	}
	told := complaints{}
	for {
		first, err := seek()
		if err == nil {
			c.post(func() {
				if err := c.begin(first); err != nil {
					c.stop(fmt.Errorf("%s: %w", aim, err))
				}
			})
			return
		}
		c.post(func() { c.waiting = err.Error() })
		if c.ctx.Err() == nil && told.isNew(err) {
			c.opts.Logger.Info("waiting to "+aim, "for", err)
		}
		if !c.pause(c.tickInterval()) {
			return
		}
	}
}

func (c *Cluster) joins() bool { return c.opts.Settings.Current().ClusterJoin != "" }

// discover greets every founder, this node included, which is how it learns
// its own address. It returns the first roster, or what stands in the way.
func (c *Cluster) discover() (*roster.Roster, error) {
	settings := c.opts.Settings.Current()
	terms := c.greeting().Terms
	addresses := settings.ClusterPeers
	greetings, errs := make([]greeting, len(addresses)), make([]error, len(addresses))
	var asking sync.WaitGroup
	for i, address := range addresses {
		asking.Go(func() { greetings[i], errs[i] = c.greet(address) })
	}
	asking.Wait()

	var members []roster.Member
	format := store.Format // the newest that all of them read
	for i, g := range greetings {
		if g.FirstRoster != nil {
			return c.checkFirstRoster(addresses[i], g.FirstRoster)
		}
		if errs[i] == nil && g.Terms != terms {
			errs[i] = disagreement(g, terms)
		} else if errs[i] == nil && slices.ContainsFunc(members, func(m roster.Member) bool { return m.ID == g.ID }) {
			errs[i] = errors.New("it is a node that cluster-peers has named before, or has a copy of its directory")
		}
		if errs[i] != nil {
			errs[i] = fmt.Errorf("%s: %w", addresses[i], errs[i])
		}
		members = append(members, founder(g.ID, addresses[i], g.Announced))
		format = min(format, g.Reads)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	first := roster.Found(members, settings.ClusterGroups, settings.ClusterReplicas)
	first.Format = format
	return c.checkFirstRoster(addresses[0], first.Encode())
}

// disagreement describes a founder whose settings differ from this node's terms.
func disagreement(theirs greeting, terms string) error {
	advice := "give every founder the same"
	if theirs.Reads <= firstFormat {
		advice += "; it is an older Seep, whose default is 16 groups, so name cluster-groups on every node"
	}
	return fmt.Errorf("it has %s, and this node has %s: %s", theirs.Terms, terms, advice)
}

// checkFirstRoster stops the node if the first roster of the cluster at an address does not name it.
func (c *Cluster) checkFirstRoster(address string, encoded []byte) (*roster.Roster, error) {
	first, err := roster.Decode(encoded)
	if err != nil {
		return nil, err
	}
	if _, ok := first.Member(c.id); !ok {
		err = fmt.Errorf("the cluster at %s is founded without this node, %v: either cluster-peers does not name it, "+
			"or its directory %s is not the one that it had, and it cannot take its former place; "+
			"to add it as a new node, give it cluster-join instead", address, c.id, c.dir.Path(""))
		c.stop(err)
	}
	return first, err
}

// founder returns the member at an address from cluster-peers.
func founder(id roster.ID, address string, announced roster.Announced) roster.Member {
	host, port, _ := net.SplitHostPort(address)
	number, _ := strconv.Atoi(port) // package config has checked both
	return roster.Member{ID: id, Host: host, Port: number, Announced: announced}
}

// firstUpdates returns the start of a node's log. Each group of a founder starts
// from an empty snapshot that all of its replicas have, which is how Raft learns
// who they are. A node that comes later has only an empty replica for the roster.
func firstUpdates(first *roster.Roster, self roster.ID) (updates []raftlog.Update) {
	if first.Version > 1 {
		return []raftlog.Update{{Group: first.Groups(), Reset: true, Base: pb.EnsureSnapshot(nil)}}
	}
	for number, nodes := range first.Placement {
		if !slices.Contains(nodes, self) {
			continue
		}
		members, extra := new(pb.ConfState), []byte(nil)
		for _, id := range slices.Sorted(slices.Values(nodes)) {
			members.Voters = append(members.Voters, uint64(id))
		}
		if number == first.Groups() {
			extra = first.Encode()
		}
		meta := &pb.SnapshotMetadata{Index: new(uint64(1)), Term: new(uint64(1)), ConfState: members}
		updates = append(updates, raftlog.Update{
			Group: number, Reset: true, State: raftlog.State{Term: 1, Commit: 1},
			Base: &pb.Snapshot{Data: snapshotData(0, extra), Metadata: meta},
		})
	}
	return updates
}

// begin makes the node a member, on disk too.
func (c *Cluster) begin(first *roster.Roster) error {
	self := *c.identity.Load()
	self.FirstRoster = first.Encode()
	self.Format = max(first.Format, firstFormat)
	updates := firstUpdates(first, c.id)
	logs := make(map[int]*raftlog.Group)
	for _, u := range updates {
		logs[u.Group] = raftlog.NewGroup()
		logs[u.Group].Apply(u)
	}
	if err := c.readRoster(self.FirstRoster); err != nil {
		return err
	}
	if err := c.checkSettings(c.opts.Settings.Current(), &self); err != nil {
		return err
	}
	// Writing from the loop is safe here only: with no groups yet, the log's goroutine is idle.
	if err := c.log.Write(updates); err != nil {
		return err
	}
	if err := writeIdentity(c.dir, &self); err != nil {
		return err
	}
	c.identity.Store(&self)
	return c.loadGroups(logs)
}
