package cluster

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"

	pb "go.etcd.io/raft/v3/raftpb"

	"seep/cluster/raftlog"
	"seep/cluster/roster"
	"seep/cluster/transport"
)

// greeting is what a node tells anyone who knows the secret.
type greeting struct {
	ID        roster.ID
	Announced roster.Announced
	Terms     string          // the settings on which founders have to agree
	Charter   json.RawMessage `json:",omitempty"`
}

func (c *Cluster) greeting() greeting {
	s := c.opts.Settings.Current()
	terms := fmt.Sprintf("cluster-peers %s, cluster-groups %d, cluster-replicas %d",
		strings.Join(slices.Sorted(slices.Values(s.ClusterPeers)), ","), s.ClusterGroups, s.ClusterReplicas)
	return greeting{ID: c.id, Announced: c.announced, Terms: terms, Charter: c.identity.Load().Charter}
}

// found waits until every node in cluster-peers has told its ID. All of them
// then compute the same first roster, the charter, and start Raft from it.
//
// A node that was wiped comes here too, with a new ID. It finds the others with
// a charter that does not name it, and stops: it has forgotten its votes and
// the entries that it acknowledged, so it must not pass for its former self.
func (c *Cluster) found() {
	for told := (complaints{}); ; {
		charter, err := c.canvass()
		if err == nil {
			c.post(func() {
				if err := c.begin(charter); err != nil {
					c.stop(fmt.Errorf("found the cluster: %w", err))
				}
			})
			return
		}
		c.post(func() { c.waiting = err.Error() })
		if c.ctx.Err() == nil && told.isNew(err) {
			c.opts.Logger.Info("waiting to found the cluster", "for", err)
		}
		if !c.pause(c.tickInterval()) {
			return
		}
	}
}

// canvass greets every founder, this node included, which is how it learns
// its own address. It returns the charter, or what stands in the way.
func (c *Cluster) canvass() (*roster.Roster, error) {
	settings, terms := c.opts.Settings.Current(), c.greeting().Terms
	addresses := settings.ClusterPeers
	greetings, errs := make([]greeting, len(addresses)), make([]error, len(addresses))
	var asking sync.WaitGroup
	for i, address := range addresses {
		asking.Go(func() { greetings[i], errs[i] = c.greet(address) })
	}
	asking.Wait()

	var members []roster.Member
	for i, g := range greetings {
		if g.Charter != nil {
			return c.checkCharter(addresses[i], g.Charter)
		}
		if errs[i] == nil && g.Terms != terms {
			errs[i] = fmt.Errorf("it has %s, and this node has %s", g.Terms, terms)
		} else if errs[i] == nil && slices.ContainsFunc(members, func(m roster.Member) bool { return m.ID == g.ID }) {
			errs[i] = errors.New("it is a node that cluster-peers has named before, or has a copy of its directory")
		}
		if errs[i] != nil {
			errs[i] = fmt.Errorf("%s: %w", addresses[i], errs[i])
		}
		host, port, _ := net.SplitHostPort(addresses[i])
		number, _ := strconv.Atoi(port) // package config has checked both
		members = append(members, roster.Member{ID: g.ID, Host: host, Port: number, Announced: g.Announced})
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return c.checkCharter(addresses[0], roster.Found(members, settings.ClusterGroups, settings.ClusterReplicas).Encode())
}

// checkCharter stops the node if the charter of the cluster at an address does not name it.
func (c *Cluster) checkCharter(address string, encoded []byte) (*roster.Roster, error) {
	charter, err := roster.Decode(encoded)
	if err != nil {
		return nil, err
	}
	if _, ok := charter.Member(c.id); !ok {
		err = fmt.Errorf("the cluster at %s is founded without this node, %v: either cluster-peers does not name it, "+
			"or its directory %s is not the one that it had, and it cannot take its former place", address, c.id, c.dir.Path(""))
		c.stop(err)
	}
	return charter, err
}

func (c *Cluster) greet(address string) (g greeting, err error) {
	bus, err := c.findBus(address)
	if err != nil {
		return g, err
	}
	err = c.network.Dial(c.ctx, bus, transport.Hello{Purpose: purposeGreeting}, func(conn *transport.Conn) error { return conn.ReadJSON(&g) })
	if err != nil {
		return greeting{}, err
	}
	return g, nil
}

// findBus asks the node at a client address for the address of its cluster port.
func (c *Cluster) findBus(address string) (string, error) {
	const longestReply = 512
	conn, hangUp, err := c.network.Connect(c.ctx, address)
	if err != nil {
		return "", err
	}
	defer hangUp()
	if _, err := io.WriteString(conn, "CLUSTER BUSPORT\r\n"); err != nil {
		return "", err
	}
	reply, err := bufio.NewReader(io.LimitReader(conn, longestReply)).ReadString('\n')
	if err != nil {
		return "", fmt.Errorf("it did not answer, as when nodes differ in tls-cluster or in their certificates: %w", err)
	}
	port, ok := strings.CutPrefix(strings.TrimSpace(reply), ":")
	if !ok {
		return "", fmt.Errorf("it is not a Seep with cluster-peers, and answered %q", strings.TrimSpace(reply))
	}
	host, _, _ := net.SplitHostPort(address)
	return net.JoinHostPort(host, port), nil
}

// begin gives the node its groups. Each starts from an empty snapshot that all
// of its replicas have, which is how Raft learns who they are.
func (c *Cluster) begin(charter *roster.Roster) error {
	self := *c.identity.Load()
	self.Charter = charter.Encode()
	var updates []raftlog.Update
	logs := make(map[int]*raftlog.Group)
	for number, nodes := range charter.Placement {
		if !slices.Contains(nodes, c.id) {
			continue
		}
		members, note := new(pb.ConfState), []byte(nil)
		for _, id := range slices.Sorted(slices.Values(nodes)) {
			members.Voters = append(members.Voters, uint64(id))
		}
		if number == charter.Groups() {
			note = self.Charter
		}
		meta := &pb.SnapshotMetadata{Index: new(uint64(1)), Term: new(uint64(1)), ConfState: members}
		u := raftlog.Update{
			Group: number, Reset: true, State: raftlog.State{Term: 1, Commit: 1},
			Base: &pb.Snapshot{Data: snapshotData(0, note), Metadata: meta},
		}
		updates, logs[number] = append(updates, u), raftlog.NewGroup()
		logs[number].Apply(u)
	}
	if err := c.readRoster(self.Charter); err != nil {
		return err
	}
	if err := c.checkSettings(c.opts.Settings.Current(), &self); err != nil {
		return err
	}
	// The log's goroutine has had nothing to do so far.
	if err := c.log.Write(updates); err != nil {
		return err
	}
	if err := c.writeIdentity(&self); err != nil {
		return err
	}
	c.identity.Store(&self)
	return c.loadGroups(logs)
}
