package cluster

import (
	"fmt"
	"strings"

	"seep/cluster/roster"
	"seep/internal/errcode"
	"seep/store"
)

// A cluster has one format, which covers all that its nodes store and send to
// each other. A build reads every format up to store.Format, and writes only the
// cluster's, so that nodes can be upgraded, or go back, one at a time.
//
// The leader of the roster's group raises the format when every member is up
// and reads a newer one. It never falls. A node takes on the new format by
// writing it to its identity file, and does so at the first sign of it: a
// roster, or a peer that says that it writes that format. A peer says so ahead
// of everything that it sends, since the entries of another group may well
// arrive before the roster does.

// firstFormat is the format of a build, a roster or a message that names none.
const firstFormat = 1

// Require returns nil if the cluster has at least the given format, which it
// then has for good. Only then may the caller store, or send to another node,
// what needs that format. The error is a reply that names the members to upgrade.
func (c *Cluster) Require(format int) error {
	if format <= c.format() {
		return nil
	}
	members := c.view.Load().formats
	if members == nil {
		return errUnfounded
	}
	var steps []string
	for _, m := range members {
		if m.reads == 0 {
			steps = append(steps, "start "+m.address+" with a version that reads it")
		} else if m.reads < format {
			steps = append(steps, "upgrade "+m.address)
		}
	}
	if steps == nil {
		return errcode.TryAgain.Errorf("this needs format %d, which the cluster is about to take on; nothing was changed", format)
	}
	return fmt.Errorf("this needs format %d, which the cluster takes on once every member reads it: %s", format, strings.Join(steps, ", "))
}

// format returns the format that this node writes. Any goroutine may call it.
func (c *Cluster) format() int { return c.identity.Load().Format }

// memberFormat is the newest format that the member at a client address reads.
type memberFormat struct {
	address string
	reads   int // 0 if it is down
}

func (c *Cluster) memberFormats() (members []memberFormat) {
	for _, m := range c.roster.Members {
		members = append(members, memberFormat{m.Address(), c.formatReadBy(m.ID)})
	}
	return members
}

// formatReadBy returns the newest format that a member reads, or 0 if it is not
// heard. What it said before does not count: it may be down to go back to an older build.
func (c *Cluster) formatReadBy(id roster.ID) int {
	if id == c.id {
		return store.Format
	}
	if p := c.peers[id]; p != nil && p.heard {
		return p.reads
	}
	return 0
}

// proposeFormat has the roster record a newer format that every member reads.
func (c *Cluster) proposeFormat() {
	common := store.Format
	for _, m := range c.roster.Members {
		common = min(common, c.formatReadBy(m.ID))
	}
	if common > max(c.roster.Format, firstFormat) {
		next := c.roster.Next()
		next.Format = common
		c.proposeRoster(next)
	}
}

// raiseFormat takes on a format that the cluster has, unless the node has it
// already. It holds up the loop until the identity file is on disk, so that
// nothing of that format gets there first. After an error the node is stopping.
func (c *Cluster) raiseFormat(format int) error {
	self := *c.identity.Load()
	if format <= self.Format || self.FirstRoster == nil { // begin writes the first format with the first roster
		return nil
	}
	self.Format = format
	if err := writeIdentity(c.dir, &self); err != nil {
		err = fmt.Errorf("take on the cluster's format %d: %w", format, err)
		c.stop(err)
		return err
	}
	for _, p := range c.peers {
		if p.reads < format {
			p.fallSilent() // it went back to an older build just as the format rose
		}
	}
	c.identity.Store(&self)
	c.opts.Logger.Info("the cluster has a new format; versions that do not read it can no longer run on this directory", "format", format)
	return nil
}

// checkReader refuses a node whose build does not read the cluster's format.
// That node logs the text, so it has to make sense there.
func (c *Cluster) checkReader(reads int) error {
	if reads, format := max(reads, firstFormat), c.format(); reads < format {
		return fmt.Errorf("the cluster has format %d, and this node's version of Seep reads only up to format %d; upgrade this node", format, reads)
	}
	return nil
}
