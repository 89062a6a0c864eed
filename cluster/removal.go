package cluster

import (
	"errors"
	"fmt"
	"io/fs"

	"seep/cluster/roster"
	"seep/persist"
	"seep/persist/disk"
	"seep/persist/wal"
)

var errRemoved = errors.New("the node has been removed from its cluster")

// finishRemovals has the roster forget a node that is being removed, once no group needs it.
func (c *Cluster) finishRemovals() {
	for _, member := range c.roster.Members {
		if member.Removing && c.doneWith(member.ID) {
			c.proposeRoster(c.roster.Without(member.ID))
			return
		}
	}
}

// doneWith reports whether every group has stable members without a node, under a
// leader that knows of its removal.
func (c *Cluster) doneWith(id roster.ID) bool {
	for number := range c.roster.Placement {
		leader, latest := c.leaderOf(number)
		if p := c.peers[leader]; latest.StableAt == 0 || latest.includes(id) || p != nil && p.report.Version < c.roster.Version {
			return false
		}
	}
	return true
}

// retire frees the disk of a node that has been removed. The identity stays, so
// that a supervisor that starts the node again does not have it join again.
func (c *Cluster) retire() error {
	self := *c.identity.Load()
	self.Removed = true
	if err := writeIdentity(c.dir, &self); err != nil {
		return err
	}
	c.opts.Logger.Info("removed from the cluster; deleting this node's data")
	return deleteData(c.dir)
}

// refuseRemoved deletes what a crash has kept retire from deleting, and says why the node cannot start.
func (c *Cluster) refuseRemoved() error {
	return errors.Join(
		fmt.Errorf("%w; to have it join as a new node, delete %s", errRemoved, c.dir.Path(persist.ClusterFile)),
		deleteData(c.dir))
}

// deleteData removes a node's log, snapshots and reserve, and no file that is not Seep's.
func deleteData(dir *disk.Dir) error {
	errs := []error{dir.RemoveTemps()}
	for _, series := range []disk.Series{snapshotFiles, wal.Segments} {
		numbers, err := dir.List(series)
		errs = append(errs, err)
		for _, n := range numbers {
			errs = append(errs, dir.Remove(series.Name(n)))
		}
	}
	if persist.HoldsData(dir.Path("")) {
		errs = append(errs, dir.Remove(wal.HeadName))
	}
	if err := dir.Remove(disk.ReserveName); !errors.Is(err, fs.ErrNotExist) {
		errs = append(errs, err)
	}
	return errors.Join(append(errs, dir.Sync())...)
}
