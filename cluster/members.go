package cluster

import (
	"seep/cluster/replica"
	"seep/cluster/roster"
)

// readRoster takes in a roster that is committed, and dials its members.
func (c *Cluster) readRoster(encoded []byte) error {
	r, err := roster.Decode(encoded)
	if err != nil || c.roster != nil && r.Version <= c.roster.Version {
		return err
	}
	c.roster, c.changed = r, true
	for _, member := range r.Members {
		if member.ID == c.id {
			continue
		}
		if c.peers[member.ID] == nil {
			c.peers[member.ID] = &peer{cluster: c, id: member.ID}
		}
		if p := c.peers[member.ID]; p.bus != member.Bus() {
			p.connect(member.Bus())
		}
	}
	return nil
}

// proposeRoster offers the successor of the current roster to the group that
// keeps it, and reports whether it could. Only that group's leader can, and only
// with nothing under way, so each version is made from the one before.
func (c *Cluster) proposeRoster(next *roster.Roster) bool {
	g := c.group(c.roster.Groups())
	g.advance()
	last, _ := g.log.LastIndex()
	return g.store != nil && g.handed == last && g.raft.Propose(replica.Note(next.Encode())) == nil
}

// amendRoster records the new ports and announced addresses of nodes that were
// started with other settings.
func (c *Cluster) amendRoster() {
	for i, member := range c.roster.Members {
		announced := c.announced
		if p := c.peers[member.ID]; p != nil {
			announced = p.report.Announced
		}
		if announced != member.Announced && announced != (roster.Announced{}) {
			next := c.roster.Next()
			next.Members[i].Announced = announced
			c.proposeRoster(next)
			return
		}
	}
}
