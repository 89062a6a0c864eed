package cluster

import (
	"encoding/json"
	"fmt"
	"os"

	"seep/cluster/roster"
	"seep/persist"
	"seep/persist/disk"
	"seep/store"
)

// identity is what makes a directory a node's. It is written before any other
// file, again once the log has the groups that the node was founded with, and
// whenever the cluster's format rises.
type identity struct {
	Format      int // no file in the directory holds anything newer
	Node        roster.ID
	Port        int             // for clients, when the directory was made
	FirstRoster json.RawMessage `json:"Charter,omitempty"` // the first roster that names the node

	Removed    bool `json:",omitempty"` // from the cluster, for good
	Recovering bool `json:",omitempty"` // Recover has yet to finish the directory
}

func readIdentity(dir *disk.Dir) (*identity, error) {
	encoded, err := os.ReadFile(dir.Path(persist.ClusterFile))
	if err != nil {
		return nil, err
	}
	self := new(identity)
	switch err := json.Unmarshal(encoded, self); {
	case err != nil || self.Node == 0 || self.Format < firstFormat:
		return nil, dir.Damaged(persist.ClusterFile, "it cannot be decoded")
	case self.Format > store.Format:
		return nil, newerFormat(dir.Path(persist.ClusterFile), self.Format)
	case self.Recovering:
		return nil, fmt.Errorf("the recovery into %s was cut short: empty it, and run seep cluster recover again", dir.Path(""))
	}
	return self, nil
}

func newerFormat(what string, format int) error {
	return fmt.Errorf("%s has format %d, and this build reads up to %d: %w", what, format, store.Format, disk.ErrNewer)
}

// writeIdentity refuses a format that this build does not read, so that a node
// in a newer cluster stops before it stores anything from there.
func writeIdentity(dir *disk.Dir, self *identity) error {
	if self.Format > store.Format {
		return newerFormat("the cluster", self.Format)
	}
	encoded, err := json.Marshal(self)
	if err != nil {
		return err
	}
	return dir.Publish(persist.ClusterFile, func(f *disk.File) error { return f.Put(append(encoded, '\n'), 0) })
}
