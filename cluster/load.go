package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"slices"
	"strconv"

	"seep/cluster/raftlog"
	"seep/cluster/roster"
	"seep/internal/config"
	"seep/persist"
	"seep/persist/disk"
)

// load finds the node's place from its directory.
func (c *Cluster) load(settings *config.Settings) (err error) {
	if c.dir, err = disk.Make(settings.Dir); err != nil {
		return err
	}
	c.dir.Hook = c.opts.Hook
	self, err := c.loadIdentity(settings)
	if err != nil {
		return err
	}
	if self.Removed {
		return c.refuseRemoved()
	}
	c.id = self.Node
	c.identity.Store(self)
	var logs map[int]*raftlog.Group
	if self.FirstRoster != nil && !persist.HoldsData(settings.Dir) {
		return c.lost(c.dir.Damaged("", "the log is missing"))
	}
	if c.log, logs, err = raftlog.Open(c.dir, uint32(self.Format), segmentSize); err != nil {
		c.log = nil
		return c.lost(err)
	}
	c.dir.Watch(c.opts.Logger)
	c.writer.size = c.log.Size()
	if self.FirstRoster == nil {
		if !c.joins() {
			c.opts.Settings.AdoptGroups(settings.FoundingGroups())
		}
		return nil // any groups in the log are from a founding that was cut short
	}
	if err := c.readRoster(self.FirstRoster); err != nil {
		return c.lost(err)
	}
	if err := c.checkSettings(settings, self); err != nil {
		return err
	}
	c.opts.Settings.AdoptGroups(c.roster.Groups())
	c.checkPeers(settings.ClusterPeers)
	return c.lost(c.loadGroups(logs))
}

// checkPeers warns of addresses that the directory's first roster lacks. Either
// the directory is another cluster's, or the setting was edited to no effect.
func (c *Cluster) checkPeers(peers []string) {
	var members []string
	for _, m := range c.roster.Members {
		members = append(members, net.JoinHostPort(m.Host, strconv.Itoa(m.Port)))
	}
	if slices.ContainsFunc(peers, func(address string) bool { return !slices.Contains(members, address) }) {
		c.opts.Logger.Warn("cluster-peers is ignored: the directory belongs to a cluster that was founded with other nodes",
			"cluster", c.roster.Cluster, "nodes", members)
	}
}

// lost adds the advice to replace the node to an error that shows the directory to be damaged.
func (c *Cluster) lost(err error) error {
	if !disk.IsDamage(err) {
		return err
	}
	return fmt.Errorf("the data of node %v is damaged: %w\nthe other replicas have it; replace this node with one that has an empty directory and cluster-join", c.id, err)
}

func (c *Cluster) loadIdentity(settings *config.Settings) (*identity, error) {
	self, err := readIdentity(c.dir)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return self, err
	case persist.HoldsData(settings.Dir):
		return nil, fmt.Errorf("%s holds the data of a lone node, which a cluster would not serve: "+
			"start without cluster-peers and cluster-join, or choose an empty dir", settings.Dir)
	}
	self = &identity{Format: firstFormat, Node: roster.NewID(), Port: settings.ClientPort()}
	return self, writeIdentity(c.dir, self)
}

// checkSettings refuses settings that the founding has decided otherwise.
func (c *Cluster) checkSettings(s *config.Settings, self *identity) error {
	member, _ := c.roster.Member(c.id)
	if port := s.ClientPort(); port != self.Port && port != member.Port && s.ClusterAnnouncePort == 0 {
		return fmt.Errorf("clients are sent to the port that this node was founded with: "+
			"listen on %d again, or give the new one as cluster-announce-port too", self.Port)
	}
	return checkShape(s, c.roster)
}

// checkShape refuses numbers of groups and replicas that are not the cluster's.
func checkShape(s *config.Settings, r *roster.Roster) error {
	if s.ClusterGroups != 0 && s.ClusterGroups != r.Groups() || s.ClusterReplicas != r.Replicas {
		return fmt.Errorf("the cluster was founded with cluster-groups %d and cluster-replicas %d, "+
			"which cannot change: give this node the same", r.Groups(), r.Replicas)
	}
	return nil
}

// loadGroups starts the replicas in the log, and removes the files that none of them uses.
func (c *Cluster) loadGroups(logs map[int]*raftlog.Group) error {
	if logs[c.roster.Groups()] == nil {
		return c.dir.Damaged("", "the log lacks the roster")
	}
	for _, number := range slices.Sorted(maps.Keys(logs)) {
		if err := c.addGroup(number, logs[number]); err != nil {
			return fmt.Errorf("group %d: %w", number, err)
		}
	}
	if g := c.group(c.roster.Groups()); !g.isEmpty() {
		if err := c.readRoster(g.extra); err != nil {
			return err
		}
	}
	c.openEmptyReplicas()
	files, err := c.dir.List(snapshotFiles)
	for _, n := range files {
		c.lastFile.Store(n)
		if !slices.ContainsFunc(c.groups, func(g *group) bool { return g.file == file(n) }) {
			err = errors.Join(err, c.dir.Remove(snapshotFiles.Name(n)))
		}
	}
	c.opts.Logger.Info("member of a cluster", "cluster", c.roster.Cluster, "node", c.id, "nodes", len(c.roster.Members), "groups", c.roster.Groups())
	return errors.Join(err, c.dir.RemoveTemps())
}
