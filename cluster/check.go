package cluster

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"seep/cluster/raftlog"
	"seep/cluster/roster"
	"seep/persist"
	"seep/persist/disk"
	"seep/persist/snapshot"
	"seep/store"
)

// Check verifies the checksums in the directory of a stopped node: those of
// its log, and of the snapshots that the log rests on. It changes nothing.
func Check(path string) (report persist.Report, err error) {
	dir, err := disk.Open(path)
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, dir.Close()) }()
	recordDamage := func(err error) error {
		if !disk.IsDamage(err) {
			return err
		}
		report.Damage = append(report.Damage, err)
		report.Refusal = fmt.Errorf("%s is damaged; replace this node with one that has an empty directory and cluster-join", path)
		return nil
	}

	self, logs, err := readMember(dir)
	if err != nil {
		err = recordDamage(err)
		return report, err
	}
	if self.Removed {
		report.Notes = append(report.Notes, errors.New("the node was removed from its cluster, and will not start"))
	}
	report.Whole = append(report.Whole, fmt.Sprintf("the log of node %v", self.Node))
	for _, number := range slices.Sorted(maps.Keys(logs)) {
		f, _ := openSnapshotData(logs[number].Base)
		if f == 0 {
			continue
		}
		r, err := snapshot.Open(dir, f.name(), store.Format)
		if err == nil {
			err = r.Each(func(int, int, []byte) error { return nil })
		}
		if err == nil {
			report.Whole = append(report.Whole, fmt.Sprintf("%s, of group %d: %d bytes", f.name(), number, r.Size))
		} else if err := recordDamage(err); err != nil {
			return report, err
		}
	}
	return report, nil
}

// readMember reads a node's identity, and the log that goes with it.
func readMember(dir *disk.Dir) (*identity, map[int]*raftlog.Group, error) {
	self, err := readIdentity(dir)
	if err != nil {
		return nil, nil, err
	}
	logs, err := raftlog.Read(dir, store.Format)
	if err != nil || self.FirstRoster == nil {
		return self, logs, err
	}
	first, err := roster.Decode(self.FirstRoster)
	if err != nil {
		return nil, nil, dir.Damaged(persist.ClusterFile, "%v", err)
	}
	if logs[first.Groups()] == nil && !self.Removed {
		return nil, nil, dir.Damaged("", "the log is missing, or lacks the roster")
	}
	return self, logs, nil
}
