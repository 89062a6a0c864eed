package cluster

import (
	"math"
	"slices"

	"seep/cluster/roster"
)

// room is what a node tells its peers of its disk space.
type room struct {
	Writes   int64 // bytes of effects that it can take; 0 if its disk is full
	Removals int64 // likewise, of effects that only remove
	Short    bool  `json:",omitempty"` // its disk is full, or has lately made it refuse a write
	Lagging  bool  `json:",omitempty"` // it turns entries away for want of space
}

// roomOf returns what a node last said of its disk. A build that says nothing is taken to have room.
func (c *Cluster) roomOf(id roster.ID) room {
	if id == c.id {
		return c.room
	}
	if p := c.peers[id]; p != nil && p.report.Room != nil {
		return *p.report.Room
	}
	return room{Writes: math.MaxInt64, Removals: math.MaxInt64}
}

// tooFullToLead reports whether a node is short of disk space, while another
// voter of a group is up and is not.
func (c *Cluster) tooFullToLead(id roster.ID, number int) bool {
	g := c.group(number)
	if g == nil || !c.roomOf(id).Short {
		return false
	}
	return slices.ContainsFunc(g.succession(), func(other roster.ID) bool { return c.isUp(other) && !c.roomOf(other).Short })
}
