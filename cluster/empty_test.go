package cluster

import (
	"encoding/binary"
	"testing"

	pb "go.etcd.io/raft/v3/raftpb"

	"seep/cluster/roster"
)

func TestAnEmptyReplicaCannotPassForTheReplicaThatItWas(t *testing.T) {
	c := &Cluster{id: 1, roster: &roster.Roster{Placement: [][]roster.ID{{1}, {3}}}}
	givenUp := binary.LittleEndian.AppendUint64(nil, 50)
	back, away := &group{cluster: c, number: 0, extra: givenUp}, &group{cluster: c, number: 1, extra: givenUp}
	snapshot := func(index uint64) *pb.Message {
		return &pb.Message{Type: pb.MsgSnap.Enum(), Snapshot: &pb.Snapshot{Metadata: &pb.SnapshotMetadata{Index: &index}}}
	}
	for m, want := range map[*pb.Message]bool{
		{Type: pb.MsgVote.Enum()}:                              false,
		{Type: pb.MsgPreVote.Enum()}:                           false,
		{Type: pb.MsgHeartbeat.Enum(), Commit: new(uint64(9))}: false,
		{Type: pb.MsgHeartbeat.Enum()}:                         true,
		{Type: pb.MsgApp.Enum()}:                               true,
		snapshot(50):                                           false,
		snapshot(51):                                           true,
	} {
		if back.emptyTakes(m) != want || away.emptyTakes(m) {
			t.Errorf("%v: taken is %v where the group is placed and %v where not, want %v and false", m, back.emptyTakes(m), away.emptyTakes(m), want)
		}
	}
}
