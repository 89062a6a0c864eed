package cluster

import (
	"encoding/json"
	"fmt"
	"os"

	"seep/cluster/roster"
	"seep/persist"
	"seep/persist/disk"
)

// format is the version of the identity file, of the log's records and of the
// entries in them. The effects in those have a version of their own.
const format = 1

// identity is what makes a directory a node's. It is written before any other
// file, and again once the log has the groups that the node was founded with.
type identity struct {
	Format  int
	Node    roster.ID
	Port    int             // for clients, when the directory was made
	Charter json.RawMessage `json:",omitempty"` // the first roster that names the node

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
	case err != nil || self.Node == 0:
		return nil, dir.Damaged(persist.ClusterFile, "it cannot be decoded")
	case self.Format > format:
		return nil, fmt.Errorf("%s: %w", dir.Path(persist.ClusterFile), disk.ErrNewer)
	case self.Recovering:
		return nil, fmt.Errorf("the recovery into %s was cut short: empty it, and run seep cluster recover again", dir.Path(""))
	}
	return self, nil
}

func writeIdentity(dir *disk.Dir, self *identity) error {
	encoded, err := json.Marshal(self)
	if err != nil {
		return err
	}
	return dir.Publish(persist.ClusterFile, func(f *disk.File) error { return f.Put(append(encoded, '\n'), 0) })
}
